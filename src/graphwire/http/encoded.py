"""Sends a run in another protocol."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

from starlette.responses import Response

from graphwire.dialects.encoder import Encoder
from graphwire.errors import Refusal
from graphwire.http.api import Call
from graphwire.http.sse import EventStream
from graphwire.runs import log
from graphwire.runs.feed import Chunk
from graphwire.store import Run


def stream_as(
    call: Call, run: Run, encoder: Encoder, after: int = 0, headers: Mapping[str, str] | None = None
) -> Response:
    """What the encoder has ready, then the run's events past position `after`."""
    return EventStream(_chunks(call, run, encoder, after), call.limits.heartbeat, headers)


async def _chunks(call: Call, run: Run, encoder: Encoder, after: int) -> AsyncGenerator[Chunk, None]:
    if ready := encoder.encode(()):
        yield Chunk(0, 0, ready, encoder.over)
    try:
        async with aclosing(call.runs.follow(run, after)) as chunks:
            async for chunk in chunks:
                frames = encoder.encode(chunk.events)
                yield Chunk(0, 0, frames, encoder.over)
    except Refusal as refusal:
        encoder.fail(log.failure(refusal.code, str(refusal), run.id, run.thread, call.user))
        yield Chunk(0, 0, encoder.encode(()), True)
