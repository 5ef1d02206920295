"""Feeds for runs that other workers drive. One poll serves every reader of every such run."""

import asyncio
import contextvars
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from graphwire.errors import GraphwireError, NotFound, StoreUnavailable
from graphwire.runs.claims import recover
from graphwire.runs.feed import Chunk, Feed
from graphwire.runs.gateway import Gateway
from graphwire.runs.limits import Limits
from graphwire.store import Run, Store

_INTERVAL = 0.005
_INTERVAL_PER_RUN = 50e-6
_News = dict[str, tuple[Run | None, bytes]]


class Mirror:
    def __init__(self, gateway: Gateway, limits: Limits) -> None:
        self._gateway, self._limits = gateway, limits
        self._feeds: dict[str, Feed] = {}
        self._readers: Counter[Feed] = Counter()
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def watch(self, run: Run) -> Iterator[Feed]:
        feed = self._feeds.get(run.id)
        if feed is None or feed.error:
            feed = self._feeds[run.id] = Feed(run.length, self._limits.heartbeat / 2)
        if run.ending and not feed.over:
            feed.advance(run.length, True)
        if not feed.over and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._poll(), context=contextvars.Context())
        self._readers[feed] += 1
        try:
            yield feed
        finally:
            self._readers[feed] -= 1
            if not self._readers[feed]:
                del self._readers[feed]
                feed.close()
                if self._feeds.get(run.id) is feed:
                    del self._feeds[run.id]

    def close(self, error: GraphwireError) -> None:
        for feed in self._feeds.values():
            if not feed.over:
                feed.close(error)

    async def _poll(self) -> None:
        answered = time.monotonic()
        while feeds := {run: feed for run, feed in self._feeds.items() if not feed.over}:
            try:
                news = await self._gateway.call(_look, {run: feed.length for run, feed in feeds.items()})
            except Exception:
                if time.monotonic() - answered > self._limits.lease:
                    self.close(StoreUnavailable("The store is not answering."))
                await asyncio.sleep(20 * _INTERVAL)
                continue
            answered = time.monotonic()
            for id, (run, page) in news.items():
                _deliver(feeds[id], run, page)
            # A poll of very many runs takes longer, and should still leave the loop mostly free.
            await asyncio.sleep(max(_INTERVAL, len(feeds) * _INTERVAL_PER_RUN))


def _look(store: Store, lengths: dict[str, int]) -> _News:
    runs = dict(zip(lengths, store.runs(list(lengths)), strict=True))
    for run in runs.values():
        recover(store, run)
    grown = [(id, lengths[id]) for id, run in runs.items() if run and run.length > lengths[id]]
    pages = dict(zip(dict(grown), store.read(grown) if grown else (), strict=True))
    return {id: (run, pages.get(id, b"")) for id, run in runs.items() if id in pages or not run or run.ending}


def _deliver(feed: Feed, run: Run | None, page: bytes) -> None:
    if feed.over:
        return
    if run is None or not page:
        feed.close(NotFound("There is no such run."))
        return
    chunk = Chunk.read(page, feed.length)
    feed.publish(chunk)
    if chunk.last < run.length:
        feed.advance(run.length, run.ending is not None)
