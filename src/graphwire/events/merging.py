"""Joins pieces of text into fewer events without changing what they fold to."""

from collections.abc import Iterable

from msgspec.structs import replace

from graphwire.events.types import Event, Reasoning, Token, Tool


def merge_text(events: Iterable[Event]) -> list[Event]:
    """Joins each message's text, and each call's arguments, across a stretch that holds nothing else."""
    merged: list[Event] = []
    growing: dict[str, tuple[int, list[str]]] = {}
    joins: list[tuple[int, list[str]]] = []
    for event in events:
        if type(event) is Token or type(event) is Reasoning:
            owner, piece = event.message, event.text
        elif type(event) is Tool and event.args_delta is not None:
            owner, piece = event.id, event.args_delta
        else:
            growing.clear()
            merged.append(event)
            continue
        join = growing.get(owner)
        if join is not None and type(merged[join[0]]) is type(event):
            join[1].append(piece)
        else:
            growing[owner] = join = (len(merged), [piece])
            joins.append(join)
            merged.append(event)
    for index, pieces in joins:
        if len(pieces) > 1:
            field = "args_delta" if type(merged[index]) is Tool else "text"
            merged[index] = replace(merged[index], **{field: "".join(pieces)})
    return merged
