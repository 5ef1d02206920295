"""Runs that belong to the loop which reads them: leaving that loop ends the run."""

import _thread
import asyncio
import contextvars
import sys
import time
from collections.abc import AsyncGenerator, Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from graphwire.capture import checkpoints
from graphwire.errors import StoreUnavailable, ThreadBusy
from graphwire.events import Event, Terminal
from graphwire.runs import collector
from graphwire.runs.claims import Admission, admit
from graphwire.runs.feed import PrivateFeed
from graphwire.runs.pool import ElasticPool
from graphwire.runs.pump import Live
from graphwire.runs.recording import DELAY, Recording, write
from graphwire.runs.runner import Order, Runner

_LOOP_TURNS_TO_CLOSE = 3
# A new thread costs a fifth of what a short run adds, so a busy process hands one from run to run.
_graph_threads = ElasticPool(sys.maxsize, "graphwire-run", linger=0.05)


def stream(runner: Runner, order: Order) -> Generator[Event, None, None]:
    """The graph has a thread of its own, so events arrive while a node works. The reader does the storing."""
    collector.watch()
    urgent: SimpleQueue[None] = SimpleQueue()
    admission = admit(runner.store, runner.claim_for(order), order.request)
    assert isinstance(admission, Admission)
    recording, first, running = _begin(runner, order, admission, urgent)
    left_early = True
    try:
        yield from first
        while not recording.over:
            with suppress(Empty):
                urgent.get(timeout=DELAY)
            yield from _read(runner, recording)
        left_early = False
    finally:
        if collector.is_running():
            # It may have cut into the graph's own thread, or into any lock. `Thread.start` takes one too.
            _thread.start_new_thread(_end, (runner, recording, running, left_early))
        elif not sys.is_finalizing():  # or the graph's thread will never run again
            _end(runner, recording, running, left_early)


def _run(runner: Runner, recording: Recording) -> None:
    runner.guard_writes(recording.id)
    recording.execution.run()


def _let_go(runner: Runner, run: str) -> None:
    runner.forget(run)
    if runner.keeper:
        runner.keeper.retire()


def _begin(
    runner: Runner, order: Order, admission: Admission, urgent: SimpleQueue[None]
) -> tuple[Recording, Sequence[Event], Future[None]]:
    try:
        checkpoints.perform(runner.take_up(admission))
        recording = runner.record(order, admission, lambda now: urgent.put(None) if now else None)
        recording.execution.prepare()
        first = runner.open(runner.store, recording).events
        return (
            recording,
            first,
            _graph_threads.submit(contextvars.copy_context().run, _run, runner, recording),
        )
    except BaseException:
        _let_go(runner, admission.claim.run)
        with suppress(StoreUnavailable):
            runner.store.release(admission.claim.run)
        raise


def _read(runner: Runner, recording: Recording) -> Sequence[Event]:
    """Nobody else reads a private log, so one write at the end will do, unless writes are being measured."""
    if runner.keeper or recording.is_measured:
        return _flush(runner, recording)
    events = recording.read_ahead()
    if events and isinstance(events[-1], Terminal):
        _flush(runner, recording)
    return events


def _flush(runner: Runner, recording: Recording) -> Sequence[Event]:
    append = recording.take()
    chunk = append and recording.settle(write(runner.store, [append])[0])
    return chunk.events if chunk else ()


def _end(runner: Runner, recording: Recording, running: Future[None], left_early: bool) -> None:
    if not recording.over:
        recording.stop()
    try:
        running.result()
        while not recording.over:
            if not _flush(runner, recording):
                time.sleep(DELAY)
    finally:
        _let_go(runner, recording.id)
    if left_early:
        _graph_threads.retire()


async def astream(runner: Runner, order: Order) -> AsyncGenerator[Event, None]:
    for patient in (True, False):
        feed = PrivateFeed()
        live, started = runner.launch(order, feed)
        try:
            await started
            while feed.unread or not feed.over:
                if not feed.unread:
                    await feed.changed()
                while feed.unread:
                    for event in feed.unread.popleft().events:
                        yield event
            if feed.error:
                raise feed.error
            return
        except ThreadBusy:
            if not patient or not await _left_run_ended(runner, order.thread):
                raise
        finally:
            await _aend(runner, live)


async def _aend(runner: Runner, live: Live) -> None:
    if not live.task.done():
        if not live.feed.over:
            live.stop()
        # Unlike `await task`, a second cancellation here leaves the run to finish by itself.
        await asyncio.wait([live.task])
    if runner.keeper:
        runner.keeper.retire()


async def _left_run_ended(runner: Runner, thread: str) -> bool:
    """After a `break`, Python closes an async generator a little later. The next turn waits for that."""
    for _ in range(_LOOP_TURNS_TO_CLOSE):
        await asyncio.sleep(0)
    loop = asyncio.get_running_loop()
    here = [live for live in list(runner.live.values()) if live.stored and live.task.get_loop() is loop]
    holders = [live for live in here if live.recording.thread == thread]
    if holders and holders[0].stop_with:
        await asyncio.wait([holders[0].task])
    return not holders or bool(holders[0].stop_with)
