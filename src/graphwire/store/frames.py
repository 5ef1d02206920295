"""The log's bytes are SSE frames with their positions, so serving them encodes nothing."""

from collections.abc import Iterable

from graphwire.events import Event, from_json, to_sse

_ENDINGS = (b"\nevent: done\n", b"\nevent: paused\n", b"\nevent: error\n")


def encode(events: Iterable[Event], after: int) -> bytes:
    return b"".join([to_sse(event, position) for position, event in enumerate(events, after + 1)])


def decode(frames: bytes) -> list[Event]:
    return [from_json(line[6:]) for line in frames.split(b"\n") if line.startswith(b"data: ")]


def count(frames: bytes) -> int:
    # JSON escapes its line breaks, so a blank line is always the end of a frame.
    return frames.count(b"\n\n")


def ends_run(frames: bytes) -> bool:
    return frames.startswith(_ENDINGS, max(frames.rfind(b"\nevent: "), 0))


def skip(frames: bytes, after: int) -> bytes:
    """Drops the frames up to position `after`."""
    head = b"id: %d\n" % (after + 1)
    if frames.startswith(head):
        return frames
    found = frames.find(b"\n\n" + head)
    return b"" if found < 0 else frames[found + 2 :]


def page(appends: Iterable[bytes], size: int) -> bytes:
    """Joins appends until they reach `size`, and reads no further."""
    taken = []
    for frames in appends:
        taken.append(frames)
        size -= len(frames)
        if size <= 0:
            break
    return b"".join(taken)
