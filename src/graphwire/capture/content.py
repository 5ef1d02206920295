"""Reads messages in every form that LangChain accepts."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.types import Command, Overwrite
from pydantic import BaseModel

from graphwire.capture.signals import Said, ToolCall, ToolResult


def as_message(value: Any) -> BaseMessage | None:
    if isinstance(value, BaseMessage):
        return value
    try:
        return convert_to_messages([value])[0]
    except Exception:  # any value may sit under a key named `messages`
        return None


def as_list(value: Any) -> Sequence[Any]:
    """A write to a message key may be one message, a list of them, or an `Overwrite` of the list."""
    if isinstance(value, Overwrite):
        value = value.value
    if isinstance(value, list) or (isinstance(value, tuple) and not (value and isinstance(value[0], str))):
        return value
    return () if value is None else (value,)


def as_fields(state: Any) -> Mapping[str, Any]:
    """A state's keys. What a bare list, message or string holds is put under its usual key."""
    match state:
        case dict() | Mapping():  # the first is the quicker test
            return state
        case None:
            return {}
        case str():
            return {"answer": state}
        case list() | BaseMessage():
            return {"messages": as_list(state)}
    if isinstance(state, BaseModel) or dataclasses.is_dataclass(state):
        names = type(state).model_fields if isinstance(state, BaseModel) else state.__dataclass_fields__
        return {name: getattr(state, name, None) for name in names}
    return {}


def written(update: Any, key: str) -> list[Any]:
    """What a node's return value writes under a key."""
    if type(update) is dict:
        return list(as_list(update.get(key)))
    if isinstance(update, Command):
        pairs = isinstance(update.update, list | tuple) and all(type(p) is tuple for p in update.update)
        return written(dict(update.update) if pairs and update.update else update.update, key)
    if isinstance(update, list | tuple) and any(isinstance(each, Command) for each in update):
        return [value for each in update for value in written(each, key)]
    return list(as_list(as_fields(update).get(key)))


def text_and_reasoning(message: BaseMessage) -> tuple[str, str]:
    if isinstance(message.content, str) and not message.additional_kwargs:
        return message.content, ""
    # Text is read directly, since a provider's translator drops bare strings that stand among blocks.
    text = str(message.text)
    if isinstance(reasoning := message.additional_kwargs.get("reasoning_content"), str):
        return text, reasoning
    parts = [] if isinstance(message.content, str) else message.content
    only_text = all(isinstance(part, str) or part.get("type") == "text" for part in parts)
    if only_text and "reasoning" not in message.additional_kwargs:
        return text, ""
    blocks: Sequence[Mapping[str, Any]] = message.content_blocks
    return text, "".join(block.get("reasoning") or "" for block in blocks if block["type"] == "reasoning")


def said(message: BaseMessage, *, new: bool = True) -> Said:
    calls = [ToolCall(call["id"], call["name"], call["args"]) for call in getattr(message, "tool_calls", ())]
    return Said(message.id, *text_and_reasoning(message), calls, new)


def identities(messages: Iterable[Any]) -> set[object]:
    """Message ids, and object identities for the messages that have none."""
    return {identity(message) for message in messages}


def identity(message: Any) -> object:
    return (message.get("id") if isinstance(message, dict) else getattr(message, "id", None)) or id(message)


def read_update(messages: Sequence[Any], given: Sequence[Any]) -> tuple[list[Said], list[ToolResult]]:
    """A node's AI messages and the tool results after them. A node may return its whole history."""
    known = identities(given)
    replies: list[Said] = []
    results: list[ToolResult] = []
    for value in reversed(messages):
        message, new = as_message(value), identity(value) not in known
        if isinstance(message, ToolMessage) and new and not replies:
            results.append(ToolResult(message.tool_call_id, message.content, message.status == "error"))
        elif isinstance(message, AIMessage):
            replies.append(said(message, new=new))
        if not new and isinstance(message, AIMessage | HumanMessage):
            break
    return replies[::-1], results[::-1]


def removals(messages: Iterable[Any]) -> list[str]:
    return [each.id for each in messages if isinstance(each, RemoveMessage) and each.id]


def call_ids(prompt: Iterable[Any]) -> set[str]:
    """The ids of the tool calls that a prompt already holds."""
    return {call["id"] for message in prompt for call in getattr(message, "tool_calls", ())}


def prompt_text(prompt: Iterable[Any]) -> list[str]:
    return [str(each.text) if isinstance(each, BaseMessage) else str(each) for each in prompt]
