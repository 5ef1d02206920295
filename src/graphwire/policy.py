"""What the user may see and what a client may set."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from graphwire.errors import SetupError

_NAME_LISTS = ("answer_tags", "answer_nodes", "input_keys", "state_keys")
_SELECTORS = ("subtask_text", "tool_details")


@dataclass(frozen=True, kw_only=True, slots=True)
class Policy:
    """By default no prompt, state, reasoning, tool argument, tool result or exception text is sent."""

    answer_tags: Collection[str] = ("final-answer",)
    """A model call with one of these tags streams as the answer."""
    answer_nodes: Collection[str] = ()
    """Model calls in these nodes stream as the answer."""
    answer_key: str | None = None
    """Where the graph puts its answer: `messages`, or `answer` in a state without it."""
    message_key: str | None = None
    """Where the user's text goes: `messages`, or the only one of `question`, `query` and `input`."""
    input_keys: Collection[str] = ()
    """State keys that a client may set."""
    approval_values: tuple[Any, Any] | None = None
    """The resume values that Approve and Reject send."""
    subtask_text: bool | Collection[str] = False
    """Show the text of all sub-tasks, or of those named."""
    tool_details: bool | Collection[str] = False
    """Send the model-written arguments and committed results of all tools, or of those named."""
    reasoning: bool = False
    """Send the reasoning of shown model calls."""
    state_keys: Collection[str] = ()
    """State keys that are sent when they change."""
    committed_only: bool = False
    """Stream no text; send only the answer that the graph finally commits."""
    redact: Callable[[str], str] | None = None
    """Rewrites every string of an event's content before it is stored or sent."""

    def __post_init__(self) -> None:
        for field in (*_NAME_LISTS, *_SELECTORS):
            names = getattr(self, field)
            if field in _SELECTORS and isinstance(names, bool):
                continue
            object.__setattr__(self, field, name_list(names, f"Policy.{field}"))
        pair = self.approval_values
        if pair is not None and not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise SetupError('Policy.approval_values takes a pair, such as ("approve", "reject").')

    def shows_subtask(self, names: Collection[str]) -> bool:
        selected = self.subtask_text
        return selected if isinstance(selected, bool) else any(name in selected for name in names)

    def shows_tool(self, name: str) -> bool:
        selected = self.tool_details
        return selected if isinstance(selected, bool) else name in selected


def name_list(names: Any, setting: str) -> tuple[str, ...]:
    # A bare string would otherwise select by substring.
    names = (names,) if isinstance(names, str) else names
    if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise SetupError(f"{setting} takes a list of names, not {names!r}.")
    return tuple(names)
