"""Runs the store's synchronous steps for an event loop, without ever blocking it."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from graphwire.errors import StoreUnavailable
from graphwire.runs.pool import ElasticPool
from graphwire.store import Store, WouldBlock

_T = TypeVar("_T")
_THREADS = 32
_DEADLINE = 5.0


class Gateway:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._quick = store.without_waiting()
        # Not the loop's own executor, which sync nodes can fill.
        self._pool = ElasticPool(_THREADS, "graphwire-store", linger=1)

    def try_at_once(self, step: Callable[..., _T], *args: Any) -> tuple[_T] | None:
        """A local store that is not locked answers sooner than a thread could be woken."""
        try:
            return None if self._quick is None else (step(self._quick, *args),)
        except WouldBlock:
            return None

    async def call(self, step: Callable[..., _T], *args: Any) -> _T:
        """Gives `step(store, *args)`. The step may be cut short and started again."""
        if done := self.try_at_once(step, *args):
            return done[0]
        job = self._pool.submit(step, self.store, *args)
        # Behind a store that hangs, the queue would grow for ever. A step that has begun ends by itself.
        timer = asyncio.get_running_loop().call_later(_DEADLINE, job.cancel)
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise StoreUnavailable("The store is not answering.") from None
        finally:
            timer.cancel()
