"""Sends a run as Server-Sent Events: one write for each chunk, and a comment when there is nothing to say."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing, suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from graphwire.errors import Refusal
from graphwire.events import Event, OpenParts, Token
from graphwire.runs import log
from graphwire.runs.feed import Chunk
from graphwire.runs.service import Runs
from graphwire.store import Run

Encoder = Callable[[Sequence[Event]], bytes]
"""Gives the frames for the next events, or nothing. It sees a terminal event at the end of every run."""

_HEADERS = {"cache-control": "no-cache, no-store, no-transform", "x-accel-buffering": "no"}
_HEARTBEAT = b": ping\n\n"


class EventStream(Response):
    """It pulls a chunk only when the socket has taken the last one, so a stalled reader holds one chunk."""

    media_type = "text/event-stream"

    def __init__(
        self, chunks: AsyncGenerator[Chunk, None], heartbeat: float, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status_code, self.background = 200, None
        self.init_headers({**_HEADERS, **(headers or {})})
        self._chunks = chunks
        # A feed wakes its readers twice in each heartbeat, at times of its own.
        self._quiet = heartbeat * 0.45

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        if scope["method"] == "HEAD":
            await send({"type": "http.response.body"})
            return
        # A server reports a closed connection by OSError, or only through `receive`.
        with suppress(OSError):
            async with aclosing(self._chunks), asyncio.timeout(None) as connection:
                watcher = asyncio.create_task(_end_on_disconnect(receive, connection))
                try:
                    await self._send_chunks(send)
                finally:
                    watcher.cancel()

    async def _send_chunks(self, send: Send) -> None:
        sent = time.monotonic()
        # If the log cannot be followed, the stream just ends. The client comes back and is told why.
        with suppress(Refusal):
            async for chunk in self._chunks:
                now = time.monotonic()
                if chunk.frames or chunk.final or now - sent >= self._quiet:
                    body = chunk.frames if chunk.frames or chunk.final else _HEARTBEAT
                    await send({"type": "http.response.body", "body": body, "more_body": not chunk.final})
                    if chunk.final:
                        return
                    sent = now
        await send({"type": "http.response.body"})


async def _end_on_disconnect(receive: Receive, connection: asyncio.Timeout) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    connection.reschedule(0)


async def encoded(
    runs: Runs, chain: Sequence[Run], encode: Encoder, user: str
) -> AsyncGenerator[Chunk, None]:
    """Whole runs, one after another, in another protocol.

    Such clients read a bare end as success, so a run that cannot be followed ends in an `error`.
    """
    parts = OpenParts()
    for run in chain:
        try:
            async with aclosing(runs.follow(run)) as chunks:
                async for chunk in chunks:
                    events = chunk.events
                    for event in events:
                        if type(event) is not Token:
                            parts.see(event)
                    body = encode(events) if events else b""
                    yield Chunk(chunk.after, chunk.last, body, chunk.final and run is chain[-1])
        except Refusal as refusal:
            error = log.failure(refusal.code, str(refusal), run.id, run.thread, user)
            yield Chunk(0, 0, encode([*parts.closing("failed"), error]), True)
            return
