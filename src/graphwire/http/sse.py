"""Sends a run as Server-Sent Events: one write for each chunk, and a comment when there is nothing to say."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from graphwire.errors import NotFound, Refusal
from graphwire.runs.feed import Chunk

_HEADERS = {"cache-control": "no-cache, no-store, no-transform", "x-accel-buffering": "no"}
_HEARTBEAT = b": ping\n\n"


class EventStream(Response):
    """It pulls a chunk only when the socket has taken the last one, so a stalled reader holds one chunk."""

    media_type = "text/event-stream"

    def __init__(
        self,
        chunks: AsyncGenerator[Chunk, None],
        heartbeat: float,
        headers: Mapping[str, str] | None = None,
        if_deleted: Callable[[], bytes] = bytes,
    ) -> None:
        self.status_code, self.background = 200, None
        self.init_headers({**_HEADERS, **(headers or {})})
        self._chunks, self._if_deleted = chunks, if_deleted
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
        sent, last = time.monotonic(), b""
        try:
            async for chunk in self._chunks:
                now = time.monotonic()
                if chunk.frames or chunk.final or now - sent >= self._quiet:
                    body = chunk.frames if chunk.frames or chunk.final else _HEARTBEAT
                    await send({"type": "http.response.body", "body": body, "more_body": not chunk.final})
                    if chunk.final:
                        return
                    sent = now
        except NotFound:
            last = self._if_deleted()
        except Refusal:
            pass  # the run may go on, so the stream just ends and the client comes back
        await send({"type": "http.response.body", "body": last})


async def _end_on_disconnect(receive: Receive, connection: asyncio.Timeout) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    connection.reschedule(0)
