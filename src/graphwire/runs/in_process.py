"""Runs that belong to the loop which reads them: leaving that loop ends the run."""

import asyncio
import contextvars
import threading
import time
from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from graphwire.capture import checkpoints
from graphwire.errors import StoreUnavailable, ThreadBusy
from graphwire.events import Event
from graphwire.runs.claims import Admission, admit
from graphwire.runs.feed import PrivateFeed
from graphwire.runs.pump import Live
from graphwire.runs.recording import DELAY, Recording, write
from graphwire.runs.runner import Order, Runner

_LOOP_TURNS_TO_CLOSE = 3


def stream(runner: Runner, order: Order) -> Generator[Event, None, None]:
    """The graph has a thread of its own, so events arrive while a node works. The reader does the storing."""
    urgent: SimpleQueue[None] = SimpleQueue()
    admission = admit(runner.store, runner.claim_for(order), order.request)
    assert isinstance(admission, Admission)
    try:
        recording, first = _begin(runner, order, admission, urgent)
        context = contextvars.copy_context()
        context.run(runner.guard_writes, recording.id)
        worker = threading.Thread(
            target=context.run, args=(recording.execution.run,), name=f"graphwire-{recording.id}", daemon=True
        )
        worker.start()
        try:
            yield from first
            while not recording.over:
                with suppress(Empty):
                    urgent.get(timeout=DELAY)
                yield from _flush(runner, recording)
        finally:
            _end(runner, recording, worker)
    finally:
        runner.forget(admission.claim.run)
        if runner.keeper:
            runner.keeper.retire()


def _begin(
    runner: Runner, order: Order, admission: Admission, urgent: SimpleQueue[None]
) -> tuple[Recording, Sequence[Event]]:
    try:
        checkpoints.perform(runner.take_up(admission))
        recording = runner.record(order, admission, lambda now: urgent.put(None) if now else None)
        recording.execution.prepare()
        return recording, runner.open(runner.store, recording).events
    except BaseException:
        with suppress(StoreUnavailable):
            runner.store.release(admission.claim.run)
        raise


def _flush(runner: Runner, recording: Recording) -> Sequence[Event]:
    append = recording.take()
    chunk = append and recording.settle(write(runner.store, [append])[0])
    return chunk.events if chunk else ()


def _end(runner: Runner, recording: Recording, worker: threading.Thread) -> None:
    if not recording.over:
        recording.stop()
    worker.join()
    while not recording.over:
        if not _flush(runner, recording):
            time.sleep(DELAY)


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
