"""Events as JSON and as Server-Sent Events."""

import msgspec

from graphwire.events.types import Event

_encode = msgspec.json.Encoder().encode
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)

# Legal in SSE, but common clients split lines on them.
_LINE_BREAKS = tuple((char.encode(), b"\\u%04x" % ord(char)) for char in "\u2028\u2029\u0085")


def to_json(value: object) -> bytes:
    """One line of UTF-8 JSON, for an event or any plain value."""
    line = _encode(value)
    if not line.isascii():
        for raw, escaped in _LINE_BREAKS:
            line = line.replace(raw, escaped)
    return line


def from_json(line: bytes | str) -> Event:
    return _decoder.decode(line)


def to_sse(event: Event, id: int | None = None) -> bytes:
    """One SSE frame. `id` is the event's position in its run, which a client sends back to reconnect."""
    frame = b"event: %b\ndata: %b\n\n" % (event.type.encode(), to_json(event))
    return frame if id is None else b"id: %d\n%b" % (id, frame)
