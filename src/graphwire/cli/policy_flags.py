"""The `Policy` fields as flags, declared once for every command."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import typer

from graphwire.errors import SetupError

PolicyFlags = dict[str, Any]
"""The `Policy` fields that the user set. They are JSON values, so a worker process can be handed them."""


def json_or_text(text: str) -> Any:
    """`true` is a boolean and `yes` is a string. To mean the string, write `"true"`."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text


def _flag(name: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Policy", show_default=False)


_Names = list[str] | None


def _read_flags(
    answer_tags: Annotated[_Names, _flag("--answer-tag", "Stream model calls with this tag.", "TAG")] = None,
    answer_nodes: Annotated[
        _Names, _flag("--answer-node", "Stream model calls in this node.", "NODE")
    ] = None,
    answer_key: Annotated[
        str | None, _flag("--answer-key", "Where the graph puts its answer.", "KEY")
    ] = None,
    message_key: Annotated[str | None, _flag("--message-key", "Where the user's text goes.", "KEY")] = None,
    input_keys: Annotated[_Names, _flag("--input-key", "Let clients set this state key.", "KEY")] = None,
    approval_values: Annotated[
        tuple[str, str] | None,
        _flag("--approval-values", "What Approve and Reject send, as JSON or text.", "YES NO"),
    ] = None,
    subtask_text: Annotated[
        bool | None, _flag("--subtask-text/--no-subtask-text", "Show the text of all sub-tasks.")
    ] = None,
    subtask_text_for: Annotated[
        _Names, _flag("--subtask-text-for", "Show the text of this sub-task.", "NAME")
    ] = None,
    tool_details: Annotated[
        bool | None, _flag("--tool-details/--no-tool-details", "Send all tools' arguments and results.")
    ] = None,
    tool_details_for: Annotated[
        _Names, _flag("--tool-details-for", "Send this tool's arguments and results.", "TOOL")
    ] = None,
    reasoning: Annotated[bool | None, _flag("--reasoning/--no-reasoning", "Send reasoning.")] = None,
    state_keys: Annotated[_Names, _flag("--state-key", "Send this state key when it changes.", "KEY")] = None,
    committed_only: Annotated[
        bool | None, _flag("--committed-only/--no-committed-only", "Send only the committed answer.")
    ] = None,
) -> PolicyFlags:
    fields = {
        "answer_tags": answer_tags or None,
        "answer_nodes": answer_nodes or None,
        "answer_key": answer_key,
        "message_key": message_key,
        "input_keys": input_keys or None,
        "approval_values": [json_or_text(value) for value in approval_values] if approval_values else None,
        "subtask_text": _all_or_named("subtask-text", subtask_text, subtask_text_for),
        "tool_details": _all_or_named("tool-details", tool_details, tool_details_for),
        "reasoning": reasoning,
        "state_keys": state_keys or None,
        "committed_only": committed_only,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _all_or_named(flag: str, everything: bool | None, names: _Names) -> bool | _Names:
    if names and everything is not None:
        raise SetupError(f"Give either --{'' if everything else 'no-'}{flag} or --{flag}-for, not both.")
    return names or everything


def with_policy_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a command, which gets them as its keyword parameter `policy_flags: PolicyFlags`."""
    flags = inspect.signature(_read_flags).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "policy_flags"]

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        policy_flags = _read_flags(**{name: given.pop(name) for name in flags})
        command(**given, policy_flags=policy_flags)

    # Typer reads a command's options from its signature.
    parameters = [*own, *(flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags.values())]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_flags
