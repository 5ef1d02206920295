"""Makes events fit the size limit."""

from typing import Any

from msgspec.structs import replace

from graphwire.events import Event, Reasoning, Token, Tool, to_json

_CONTENT: dict[str, Any] = {
    "text": "",
    "docs": [],
    "values": {},
    **dict.fromkeys(("value", "data", "args", "result", "options")),
}
_WIDEST_CHARACTER = len("\\u0000")


def fit(event: Event, limit: int) -> tuple[list[Event], bool]:
    """The events to store in its place, and whether content was lost."""
    if len(to_json(event)) <= limit:
        return [event], False
    if isinstance(event, Token | Reasoning):
        return _split(event, "text", limit), False
    if isinstance(event, Tool) and event.args_delta is not None:
        return _split(event, "args_delta", limit), False
    emptied = {name: empty for name, empty in _CONTENT.items() if getattr(event, name, None) is not None}
    return [replace(event, **emptied)], bool(emptied)


def _split(event: Event, field: str, limit: int) -> list[Event]:
    text = getattr(event, field)
    step = max((limit - len(to_json(replace(event, **{field: ""})))) // _WIDEST_CHARACTER, 1)
    return [replace(event, **{field: text[at : at + step]}) for at in range(0, len(text), step)]
