"""What a server does with runs, on behalf of a user. To anyone else, that user's threads look absent."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext, suppress
from dataclasses import dataclass

from graphwire.errors import NotFound, Refusal, StoreUnavailable, ThreadBusy, TooManyRuns
from graphwire.runs import log
from graphwire.runs.claims import hold, new_id, recover
from graphwire.runs.feed import Chunk, Feed
from graphwire.runs.history import History, owned_run, owned_thread, read_history
from graphwire.runs.mirror import Mirror
from graphwire.runs.runner import SHUTDOWN, Order, Runner
from graphwire.store import Claim, Run, Store, Thread

_STOP_WAIT = 5.0
_LAST_LOOK = 0.1
"""Time for readers elsewhere to fetch a run's ending. One that misses it is told that the run is gone."""
_SWEEP_PAGE = 100


class ShuttingDown(Refusal):
    code = "shutting_down"


@dataclass(frozen=True, slots=True)
class Started:
    run: Run
    joined: bool
    """The order repeated a key, so this is the first run with that key."""


class Runs:
    """Use it from one event loop."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.limits = runner, runner.limits
        self.closing = False
        self._call = runner.gateway.call
        self._mirror = Mirror(runner.gateway, runner.limits)

    async def start(self, order: Order) -> Started:
        """Returns once `start` is stored. The run goes on whatever becomes of the caller."""
        assert order.user is not None
        while True:
            self._check_room()
            live, started = self.runner.launch(order, Feed(0, self.limits.heartbeat / 2))
            id = await started
            if live.stored:
                return Started(Run(id, order.thread, length=1), joined=False)
            with suppress(NotFound):
                return Started(await self.find(order.user, id), joined=True)
            await asyncio.sleep(0.02)  # the first run is still starting, and may yet be refused

    def _check_room(self) -> None:
        if self.closing:
            raise ShuttingDown("This server is shutting down. Try again.")
        if len(self.runner.live) >= self.limits.runs_per_worker:
            raise TooManyRuns(
                f"This server has {self.limits.runs_per_worker} active runs, which is the limit."
            )

    async def find(self, user: str, run: str) -> Run:
        return await self._call(owned_run, user, run)

    async def follow(self, run: Run, after: int = 0) -> AsyncGenerator[Chunk, None]:
        """The events past `after`, then live ones, with an empty chunk now and then while it waits.

        Raises a `Refusal` if the run is deleted, the store stays down or this server stops.
        """
        live = self.runner.live.get(run.id)
        with nullcontext(live.feed) if live and live.stored else self._mirror.watch(run) as feed:
            while after < feed.length or not feed.over:
                if after < feed.length:
                    chunk = feed.following(after) or await self._read(run.id, after)
                    after = chunk.last
                    yield chunk
                    if chunk.final:
                        return
                else:
                    await feed.changed()
                    if after >= feed.length and not feed.over:
                        yield Chunk(after, after, b"", False, ())
            if feed.error:
                raise feed.error
            if feed.farewell:
                yield feed.farewell

    async def _read(self, run: str, after: int) -> Chunk:
        await asyncio.sleep(0)  # a long replay to a fast reader must not hold the loop
        (page,) = await self._call(lambda store: store.read([(run, after)]))
        chunk = Chunk.read(page, after)
        if not chunk.frames:
            raise NotFound("There is no such run.")
        return chunk

    async def thread(self, user: str, thread: str) -> Thread:
        return await self._call(_current_thread, user, thread)

    async def threads(self, user: str, before: tuple[int, str] | None, limit: int) -> list[Thread]:
        return list(await self._call(lambda store: store.threads(user, before, limit)))

    async def history(self, user: str, thread: str, before: int | None = None, limit: int = 20) -> History:
        """The newest `limit` turns before turn number `before`."""
        await self.thread(user, thread)
        return await self._call(read_history, user, thread, before, limit)

    async def cancel(self, user: str, thread: str, only: str | None = None) -> str | None:
        """Stops the active run, or `only` that one, waits a little for its end, and gives its id."""
        active = (await self.thread(user, thread)).active
        if active is None or only not in (None, active):
            return None
        log.note(logging.INFO, "cancel requested", active, thread, user)
        if live := self.runner.live.get(active):
            live.stop()
        else:
            await self._call(lambda store: store.cancel(active))
        with suppress(TimeoutError, NotFound):
            async with asyncio.timeout(_STOP_WAIT):
                await self._ended(active)
        return active

    async def _ended(self, id: str) -> None:
        (run,) = await self._call(lambda store: store.runs([id]))
        if run is not None:
            async with aclosing(self.follow(run, run.length)) as chunks:
                async for _ in chunks:
                    pass

    async def delete(self, user: str, thread: str) -> None:
        """Stops the active run, then removes the thread's checkpoints and events."""
        if await self.cancel(user, thread):
            await asyncio.sleep(_LAST_LOOK)
        await self._remove(thread, user, None)

    async def _remove(self, thread: str, user: str | None, unless_since: int | None) -> None:
        # The claim keeps a new run from starting between the two deletions.
        claim = Claim(new_id("delete"), thread, user, self.limits.lease, deletes=True)
        held = (await self._call(hold, claim)).thread
        saver, keeper = self.runner.graph.checkpointer, self.runner.keeper
        assert saver and saver is not True and keeper
        keeper.keep(claim.run)
        try:
            if held.updated and (unless_since is None or held.updated < unless_since):
                # Checkpoints go first: if that fails, the thread still has an owner who can try again.
                await saver.adelete_thread(thread)
                await self._call(_delete, held, claim.run)
                log.note(logging.INFO, "thread deleted", claim.run, thread, held.user)
        finally:
            keeper.drop(claim.run)
            await self._call(lambda store: store.release(claim.run))

    async def sweep(self, retention: float) -> None:
        """Deletes the threads that have been idle for `retention` seconds."""
        cutoff = int((time.time() - retention) * 1e6)
        cursor = cutoff, ""
        while idle := await self._call(lambda store, at: store.threads(None, at, _SWEEP_PAGE), cursor):
            for thread in idle:
                with suppress(ThreadBusy):
                    await self._remove(thread.id, None, cutoff)
            cursor = idle[-1].updated, idle[-1].id

    async def check_health(self) -> None:
        """Raises a `Refusal` unless the store takes writes and this server takes new runs."""
        if self.closing:
            raise ShuttingDown("This server is shutting down.")
        await self._call(_try_a_write)

    async def drain(self, grace: float) -> None:
        """Takes no new run, gives the active ones `grace` seconds, then ends them with an `error`."""
        self.closing = True
        await self._all_ended(grace)
        for live in list(self.runner.live.values()):
            live.stop(*SHUTDOWN)
        await self._all_ended(_STOP_WAIT)
        self._mirror.close(ShuttingDown("This server is shutting down. Connect again."))

    async def _all_ended(self, timeout: float) -> None:
        if tasks := [live.task for live in self.runner.live.values()]:
            await asyncio.wait(tasks, timeout=timeout)


def _delete(store: Store, thread: Thread, holder: str) -> None:
    store.delete(thread.id, holder)
    if thread.last and store.runs([thread.last])[0]:
        raise StoreUnavailable("The claim on this thread ran out before it was deleted. Try again.")


def _try_a_write(store: Store) -> None:
    """A full store still answers reads. No client can name this thread, and the claim leaves nothing."""
    store.release(store.claim(Claim(new_id("probe"), "/healthz", None, 0)).run)


def _current_thread(store: Store, user: str, id: str) -> Thread:
    thread = owned_thread(store, user, id)
    if thread.active and recover(store, store.runs([thread.active])[0]):
        return owned_thread(store, user, id)
    return thread
