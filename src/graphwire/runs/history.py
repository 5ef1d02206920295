"""Reads finished runs back from the store."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from graphwire.errors import NotFound
from graphwire.events import Event, Interrupt, Start, merge_text
from graphwire.store import Run, Store, Thread, frames


class History(Struct, omit_defaults=True):
    """A page of a thread's turns, and where the thread stands now."""

    thread: str
    events: list[Event]
    """The finished runs of whole turns, oldest first, with their text merged."""
    interrupts: list[Interrupt]
    """The questions that wait for an answer."""
    turns: int
    """How many turns the whole thread has."""
    next: str | None = None
    """Pass it as `before` to get older turns."""
    active: str | None = None
    """The run in progress. None of its events are in `events`."""


def owned_thread(store: Store, user: str, thread: str) -> Thread:
    found = store.thread(thread)
    if found is None or found.user != user or not found.updated:
        raise NotFound("There is no such thread.")
    return found


def owned_run(store: Store, user: str, run: str) -> Run:
    (found,) = store.runs([run])
    thread = store.thread(found.thread) if found and found.length else None
    if found is None or thread is None or thread.user != user:
        raise NotFound("There is no such run.")
    return found


def read_events(store: Store, runs: Sequence[str]) -> list[Event]:
    """Every stored event of these runs, in order."""
    logs: dict[str, list[Event]] = {run: [] for run in runs}
    lengths = {run.id: run.length for run in store.runs(runs) if run}
    while unread := [(run, len(logs[run])) for run, length in lengths.items() if len(logs[run]) < length]:
        for (run, _), page in zip(unread, store.read(unread), strict=True):
            logs[run] += frames.decode(page)
            if not page:  # deleted meanwhile
                del lengths[run]
    return [event for log in logs.values() for event in log]


def open_turn(store: Store, thread: Thread) -> list[str]:
    """The finished runs of the latest turn."""
    return store.turns(thread.id, thread.turn, thread.turn)


def read_history(store: Store, user: str, id: str, before: int | None, limit: int) -> History:
    while True:
        thread = owned_thread(store, user, id)
        history = _page(store, thread, before, limit)
        # A run that ended meanwhile would be both listed and active.
        if owned_thread(store, user, id).last == thread.last:
            return history


def _page(store: Store, thread: Thread, before: int | None, limit: int) -> History:
    last = thread.turn if before is None else min(before - 1, thread.turn)
    first = max(last - limit + 1, 1)
    events = read_events(store, store.turns(thread.id, first, last))
    active = store.runs([thread.active])[0] if thread.active else None
    running = active.id if active and active.length else None
    questions: list[Interrupt] = []
    if thread.ending == "paused" and thread.last and not running:
        questions = _questions(events if last == thread.turn else read_events(store, [thread.last]))
    # What a run replaced is no longer listed, and a fold that cannot find it would drop every earlier turn.
    listed = [replace(e, replaces=None) if isinstance(e, Start) else e for e in merge_text(events)]
    return History(thread.id, listed, questions, thread.turn, str(first) if first > 1 else None, running)


def _questions(events: Sequence[Event]) -> list[Interrupt]:
    start = max((index for index, event in enumerate(events) if isinstance(event, Start)), default=0)
    return [event for event in events[start:] if isinstance(event, Interrupt)]
