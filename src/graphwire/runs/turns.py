"""Looks back over a thread's turns, for clients that name a turn by its user message."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.constants import START

from graphwire.capture import checkpoints
from graphwire.errors import NotFound
from graphwire.events import Event, Start
from graphwire.runs.claims import made_at
from graphwire.runs.history import read_events
from graphwire.runs.service import Runs
from graphwire.store import Run, Store, Thread, frames

_PAGE = 20


@dataclass(frozen=True, slots=True)
class StoredTurn:
    runs: list[Run]
    """Oldest first. The last may be active."""
    start: Start
    until: float
    """When the turn after it began."""


async def newest_first(runs: Runs, user: str, id: str) -> AsyncIterator[StoredTurn]:
    """The active turn included. A thread that is absent, or another user's, has none."""
    call, until = runs.runner.gateway.call, float("inf")
    with suppress(NotFound):
        thread = await runs.thread(user, id)
        page = await call(_newest, thread)
        while page:
            for group, start in reversed(page):
                yield StoredTurn(group, start, until)
                until = group[0].branch_at
            await asyncio.sleep(0)  # a long thread must not hold the loop
            page = await call(_before, id, page[0][0][0].turn)


async def newest(runs: Runs, user: str, thread: str) -> StoredTurn | None:
    return await anext(newest_first(runs, user, thread), None)


async def events_of(runs: Runs, turn: StoredTurn, before: Run | None = None) -> list[Event]:
    """All that is stored so far, or that of the runs before one."""
    ids = [run.id for run in turn.runs]
    ids = ids[: ids.index(before.id)] if before else ids
    events = await runs.runner.gateway.call(read_events, ids) if ids else []
    if ids and not events:
        raise NotFound("There is no such thread.")
    return events


async def first_input(runs: Runs, turn: StoredTurn) -> Any:
    """What the graph was given, files included. None if the turn ended before its first checkpoint."""
    graph = runs.runner.graph
    config: RunnableConfig = {"configurable": {"thread_id": turn.start.thread}}
    found = await checkpoints.aperform(checkpoints.turn_input(graph, config, made_at(turn.start.run)))
    if found is None or datetime.fromisoformat(found.checkpoint["ts"]).timestamp() >= turn.until:
        return None
    return found.checkpoint["channel_values"].get(START)


def _newest(store: Store, thread: Thread) -> list[tuple[list[Run], Start]]:
    active = store.runs([thread.active])[0] if thread.active else None
    if active is None or not active.length:
        return _read(store, store.turns(thread.id, thread.turn, thread.turn))
    earlier = store.turns(thread.id, active.turn, active.turn) if active.continues else []
    return _read(store, list(dict.fromkeys([*earlier, active.id])))


def _before(store: Store, thread: str, turn: int) -> list[tuple[list[Run], Start]]:
    return _read(store, store.turns(thread, max(turn - _PAGE, 1), turn - 1)) if turn > 1 else []


def _read(store: Store, ids: list[str]) -> list[tuple[list[Run], Start]]:
    found = filter(None, store.runs(ids) if ids else ())
    groups = [list(group) for _, group in groupby(found, lambda run: run.turn)]
    pages = store.read([(group[0].id, 0) for group in groups]) if groups else []
    starts = [_first_event(page) if page else None for page in pages]
    return [(group, start) for group, start in zip(groups, starts, strict=True) if isinstance(start, Start)]


def _first_event(page: bytes) -> Event:
    return frames.decode(page[: page.index(b"\n\n")])[0]
