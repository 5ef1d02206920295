"""Hands a run's stored events to all of its readers on one event loop."""

import asyncio
from collections import deque
from collections.abc import Sequence

from graphwire.errors import GraphwireError
from graphwire.events import Event
from graphwire.store import frames

_RECENT_CHUNKS = 16
_CHUNK_BYTES = 64 * 1024


class Chunk:
    """The events at positions `after + 1` to `last`. With none, it is a heartbeat."""

    __slots__ = ("_events", "after", "final", "frames", "last")

    def __init__(
        self, after: int, last: int, frames: bytes, final: bool, events: Sequence[Event] | None = None
    ) -> None:
        self.after, self.last, self.frames, self.final, self._events = after, last, frames, final, events

    @classmethod
    def read(cls, page: bytes, after: int) -> "Chunk":
        """From a page of the store. Only it can say if it is the last: the run's record may be older."""
        rest = frames.skip(page, after)
        return cls(after, after + frames.count(rest), rest, frames.ends_run(rest))

    @property
    def events(self) -> Sequence[Event]:
        if self._events is None:
            self._events = frames.decode(self.frames)
        return self._events


class Feed:
    """Keeps only the newest chunks. A reader that falls behind them goes back to the store."""

    def __init__(self, length: int, heartbeat: float | None) -> None:
        self.length = length
        self.over = False
        self.farewell: Chunk | None = None
        """An ending that the store could not take."""
        self.error: GraphwireError | None = None
        self._loop = asyncio.get_running_loop()
        self._recent: deque[Chunk] = deque(maxlen=_RECENT_CHUNKS)
        self._waiters: list[asyncio.Future[None]] = []
        self._timer: asyncio.TimerHandle | None = None
        if heartbeat is not None:
            self._beat(heartbeat)

    def _beat(self, interval: float) -> None:
        self._wake()
        self._timer = self._loop.call_later(interval, self._beat, interval)

    def publish(self, chunk: Chunk) -> None:
        if chunk.last == chunk.after:
            self.farewell = chunk
        else:
            if self._recent and self._recent[-1].last != chunk.after:
                self._recent.clear()
            if len(chunk.frames) <= _CHUNK_BYTES:
                self._recent.append(chunk)
        self.advance(chunk.last, chunk.final)

    def advance(self, length: int, over: bool) -> None:
        self.length = length
        if over:
            self.close()
        self._wake()

    def close(self, error: GraphwireError | None = None) -> None:
        self.over, self.error = True, error
        if self._timer:
            self._timer.cancel()
        self._wake()

    def following(self, after: int) -> Chunk | None:
        """All that is new to a reader at this position, if that is still here."""
        recent = self._recent
        if not recent or not recent[0].after <= after < recent[-1].last:
            return None
        newest = recent[-1]
        if newest.after == after:
            return newest
        unread = b"".join(chunk.frames for chunk in recent if chunk.last > after)
        return Chunk(after, newest.last, frames.skip(unread, after), newest.final)

    def changed(self) -> "asyncio.Future[None]":
        """Done at the next chunk, heartbeat or end."""
        waiter = self._loop.create_future()
        self._waiters.append(waiter)
        return waiter

    def _wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)


class PrivateFeed(Feed):
    """For the one reader that owns its run: it keeps each chunk until that reader takes it."""

    def __init__(self) -> None:
        super().__init__(0, None)
        self.unread: deque[Chunk] = deque()

    def publish(self, chunk: Chunk) -> None:
        self.unread.append(chunk)
        self.advance(chunk.last, chunk.final)
