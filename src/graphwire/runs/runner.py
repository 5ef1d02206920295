"""Starts runs of one graph on one store, and sees each to its stored end."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from graphwire.capture import checkpoints
from graphwire.capture.internals import Graph
from graphwire.errors import NotFound, StoreUnavailable
from graphwire.policy import Policy
from graphwire.runs import retries, telemetry
from graphwire.runs.claims import Admission, admit, made_at, new_id
from graphwire.runs.execution import Execution, Observer, Request
from graphwire.runs.feed import Chunk, Feed
from graphwire.runs.gateway import Gateway
from graphwire.runs.keeper import Keeper
from graphwire.runs.limits import Limits
from graphwire.runs.pump import Live, Pump
from graphwire.runs.recording import Recording, write
from graphwire.store import Claim, Store
from graphwire.store.saver_twins import WRITE_GUARD

SHUTDOWN = "shutdown", "The server is shutting down."

ObserverFactory = Callable[[str, str], Observer | None]
"""Given the ids of a run and its thread, makes that run's observer, or None."""


@dataclass(slots=True)
class Order:
    """A request for a run."""

    thread: str
    request: Request
    user: str | None = None
    key: str | None = None
    observer: ObserverFactory | None = None


class Runner:
    """`served` applies the limits. A `private` store needs no leases."""

    def __init__(
        self,
        graph: Graph,
        policy: Policy,
        store: Store,
        limits: Limits,
        *,
        served: bool,
        private: bool = False,
    ) -> None:
        store = store if private else telemetry.timed(store)
        self.graph, self.policy, self.store, self.limits = graph, policy, store, limits
        self.gateway = Gateway(store)
        self.keeper = None if private else Keeper(store, limits.lease)
        self.live: dict[str, Live] = {}
        self.execute: Callable[..., Any] = Execution
        """Makes what a run's events come from. A replay puts its own in."""
        self._served = served
        self._pumps: dict[asyncio.AbstractEventLoop, Pump] = {}

    def claim_for(self, order: Order) -> Claim:
        lease = self.limits.lease if self.keeper else float("inf")
        most = self.limits.runs_per_user if self._served else None
        return Claim(new_id("run"), order.thread, order.user, lease, order.key, most)

    def take_up(self, admission: Admission) -> checkpoints.Steps[None]:
        """Keeps the claim alive. Refuses a user a thread that has checkpoints, but no record in the store."""
        claim = admission.claim
        if self.keeper:
            self.keeper.keep(claim.run)
        if self._served and admission.request.input is None and admission.thread.updated:
            yield from retries.check_retry(self.graph, admission)
        if admission.thread.updated or not checkpoints.has_saver(self.graph):
            return
        if not (
            yield self.graph.checkpointer, "get_tuple", ({"configurable": {"thread_id": claim.thread}},), {}
        ):
            admission.know_blank()
        elif claim.user is not None:
            raise NotFound("There is no such thread.")

    def record(self, order: Order, admission: Admission, wake: Callable[[bool], None]) -> Recording:
        run, meters = admission.claim.run, telemetry.meters()
        meter = telemetry.RunMeter(meters, made_at(run)) if meters else None
        execution = self.execute(
            self.graph,
            self.policy,
            admission.request,
            run=run,
            thread=order.thread,
            past=admission.past,
            wake=meter.watching(wake) if meter else wake,
            observer=order.observer(run, order.thread) if order.observer else None,
        )
        # Past its lease, a run would be ended by others anyway.
        patience = self.limits.lease * 0.6
        event_bytes = self.limits.event_bytes if self._served else None
        return Recording(execution, admission, patience, event_bytes, meter)

    def open(self, store: Store, recording: Recording) -> Chunk:
        """Stores `start`. Nothing runs that has no record."""
        append = recording.take()
        assert append is not None
        chunk = recording.settle(write(store, [append])[0])
        assert chunk is not None
        if self.keeper:
            self.keeper.leases[recording.id].stop = recording.stop
        return chunk

    def guard_writes(self, run: str) -> None:
        """Call it in the context that will run the graph."""
        WRITE_GUARD.set(self.keeper.leases[run].confirm if self.keeper else lambda: None)

    def forget(self, run: str) -> None:
        if self.keeper:
            self.keeper.drop(run)

    def launch(self, order: Order, feed: Feed) -> tuple[Live, "asyncio.Future[str]"]:
        """The run has its own task from the first step, so no caller's cancellation can strand a claim.

        The future gives the run's id once `start` is stored, or the id of the run that it joins.
        """
        loop = asyncio.get_running_loop()
        pump = self._pumps.get(loop) or self._pumps.setdefault(loop, Pump(self.gateway))
        live, claim, started = Live(pump, feed), self.claim_for(order), loop.create_future()
        pump.users += 1
        self.live[claim.run] = live
        live.task = loop.create_task(self._drive(order, claim, live, started), name=claim.run)
        return live, started

    async def _drive(self, order: Order, claim: Claim, live: Live, started: "asyncio.Future[str]") -> None:
        try:
            run = await self._begin(order, claim, live)
            if not started.done():
                started.set_result(run)
            if live.stored:
                await asyncio.sleep(0)  # lets `start` go out before the first node can block
                await self._finish(live)
        except Exception as error:
            if not started.done():
                started.set_exception(error)
            elif live.stored:
                raise
        finally:
            started.cancel()
            self._leave(claim.run, live)

    def _leave(self, run: str, live: Live) -> None:
        del self.live[run]
        self.forget(run)
        if not live.feed.over:
            live.feed.close(StoreUnavailable("The run's ending could not be saved."))
        live.pump.users -= 1
        if not live.pump.users:
            del self._pumps[asyncio.get_running_loop()]

    async def _begin(self, order: Order, claim: Claim, live: Live) -> str:
        admission = await self.gateway.call(admit, claim, order.request)
        if isinstance(admission, str):
            return admission
        try:
            await checkpoints.aperform(self.take_up(admission))
            live.recording = self.record(order, admission, live.wake)
            await live.recording.execution.aprepare()
            live.feed.publish(await self.gateway.call(self.open, live.recording))
        except BaseException:
            with suppress(StoreUnavailable):
                await self.gateway.call(lambda store: store.release(claim.run))
            raise
        live.stored = True
        return claim.run

    async def _finish(self, live: Live) -> None:
        self.guard_writes(live.recording.id)
        if live.stop_with is not None:
            live.recording.stop(*live.stop_with)
        try:
            await live.recording.execution.arun()
        except asyncio.CancelledError:
            if self._served:  # the event loop is closing, and no user asked for that
                live.recording.fail(*SHUTDOWN)
            raise
        finally:
            while not live.feed.over:
                await live.feed.changed()
