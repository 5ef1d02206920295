"""Turns what a client sends into a graph's input, and reads the user's text back out of one."""

import typing
from collections.abc import Collection, Mapping
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.channels import LastValue
from langgraph.constants import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from graphwire.capture import content
from graphwire.capture.internals import Graph
from graphwire.errors import BadInput, SetupError
from graphwire.policy import Policy

_TEXT_KEYS = ("question", "query", "input")
_ROOT = "__root__"

UserMessage = str | list[dict[str, Any]]
"""Text, or LangChain content blocks."""


class TextOnly(BadInput):
    """Content blocks were sent to a graph whose input is a string."""


class Answers(dict[str, Any]):
    """Resume values by interrupt id. Unlike a plain dict, it is never taken for one answer."""


def build_resume(answers: Mapping[str, Any]) -> Command[Any]:
    return Command(resume=Answers(answers))


def build_input(
    graph: Graph, policy: Policy, message: UserMessage | None, values: Mapping[str, Any] | None
) -> Any:
    state = dict(values or {})
    if refused := sorted(state.keys() - set(policy.input_keys)):
        raise BadInput(
            f"A client may not set {refused[0]!r}. The server lists such keys in Policy.input_keys."
        )
    if message is None:
        return state
    fields = _input_fields(graph)
    key = _message_key(fields, policy)
    if key is None:
        raise SetupError(
            f"Cannot tell where the user's text goes among the input keys {sorted(fields)}. "
            "Set Policy(message_key=...) or pass --message-key."
        )
    value: Any = message
    if _holds_messages(graph, key, fields.get(key)):
        value = [HumanMessage(content=message if isinstance(message, str) else [*message])]
    elif not isinstance(message, str):
        raise TextOnly("This graph takes text only, so it cannot be sent an image or a file.")
    return value if key == _ROOT else {**state, key: value}


def typed_text(graph: Graph, policy: Policy, input: Any) -> str | None:
    """What the user typed, if the input holds it."""
    key = _message_key(_input_fields(graph), policy)
    value = input if key == _ROOT else content.as_fields(input).get(key or "")
    last = next(reversed(content.as_list(value)), None)
    match last:
        # The usual forms, for which building a message would be most of the cost.
        case str(text) | ("user", str(text)) | {"role": "user", "content": str(text)}:
            return text
    message = content.as_message(last)
    return str(message.text) if isinstance(message, HumanMessage) else None


def answer_key(graph: Graph, policy: Policy) -> str | None:
    """None for an `@entrypoint`, which shows its keys only when it returns."""
    if policy.answer_key or not isinstance(graph, CompiledStateGraph):
        return policy.answer_key
    return "messages" if "messages" in graph.channels or _ROOT in graph.channels else "answer"


def declared_keys(graph: Graph) -> list[str]:
    """The input keys outside which LangGraph drops a value. Empty for an `@entrypoint`, which takes any."""
    fields = _input_fields(graph) if isinstance(graph, CompiledStateGraph) else {}
    return [key for key in fields if key != _ROOT]


def _input_fields(graph: Graph) -> Mapping[str, Any]:
    """The input's keys with their types. An input that is a bare string or list has the one key `_ROOT`."""
    if isinstance(graph, CompiledStateGraph):
        channels = graph.builder.schemas[graph.builder.input_schema]
        return {key: getattr(channel, "ValueType", None) for key, channel in channels.items()}
    kind = getattr(graph.channels.get(START), "ValueType", Any)
    if kind is dict or typing.get_origin(kind) is dict:
        return {}
    return (getattr(kind, "__annotations__", None) if kind is not Any else None) or {_ROOT: kind}


def _message_key(keys: Collection[str], policy: Policy) -> str | None:
    if policy.message_key:
        # A key that the graph does not have would be dropped without a word.
        return policy.message_key if policy.message_key in keys or set(keys) <= {_ROOT} else None
    found = [key for key in ("messages", _ROOT) if key in keys] or [key for key in _TEXT_KEYS if key in keys]
    return found[0] if len(found) == 1 else None


def _holds_messages(graph: Graph, key: str, kind: Any) -> bool:
    if key == "messages":
        return True
    container = typing.get_origin(kind) or kind
    is_list = isinstance(container, type) and issubclass(list, container) and container is not object
    return is_list or (kind is not str and not isinstance(graph.channels.get(key), LastValue | None))
