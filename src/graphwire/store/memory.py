"""A store that lives and dies with the process."""

import heapq
import threading
import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from graphwire.store import frames
from graphwire.store.base import (
    PAGE_BYTES,
    Append,
    Claim,
    Ending,
    Opening,
    Run,
    Store,
    Thread,
    Verdict,
    judge,
)

_UNOPENED = Opening(0, False, 0, "")


@dataclass(slots=True)
class _Thread:
    record: Thread
    runs: set[str] = field(default_factory=set)
    keys: dict[str | None, str] = field(default_factory=dict)
    turns: dict[int, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Run:
    claim: Claim
    expires: float
    opening: Opening = _UNOPENED
    ending: Ending | None = None
    cancelled: bool = False
    bounds: list[int] = field(default_factory=lambda: [0])
    appends: list[bytes] = field(default_factory=list)


class MemoryStore(Store):
    """With `recent`, it keeps only what resuming needs: the open turn of that many idle threads."""

    def __init__(self, *, recent: int | None = None) -> None:
        self._recent = recent
        self._lock = threading.RLock()
        self._threads: dict[str, _Thread] = {}
        self._runs: dict[str, _Run] = {}
        self._active: dict[str, _Run] = {}
        # Apart, so that a flood of finished threads cannot push out one that waits for its user.
        self._finished: OrderedDict[str, None] = OrderedDict()
        self._waiting: OrderedDict[str, None] = OrderedDict()

    def without_waiting(self) -> Store:
        return self

    def claim(self, claim: Claim) -> Verdict:
        with self._lock:
            thread = self._threads.get(claim.thread) or _Thread(Thread(claim.thread, claim.user))
            running = self._running(claim.user) if len(self._active) >= (claim.max_runs or 1 << 62) else 0
            verdict = judge(claim, thread.record, thread.keys.get(claim.key), running)
            if verdict.outcome == "claimed" and claim.run not in self._runs:
                self._runs[claim.run] = self._active[claim.run] = _Run(claim, time.monotonic() + claim.lease)
                self._threads[claim.thread] = thread
                thread.record = replace(thread.record, active=claim.run)
                thread.runs.add(claim.run)
                if claim.key is not None:
                    thread.keys[claim.key] = claim.run
            return verdict

    def _running(self, user: str | None) -> int:
        now = time.monotonic()
        return sum(run.claim.user == user and run.expires > now for run in self._active.values())

    def release(self, run: str) -> None:
        with self._lock:
            held = self._active.get(run)
            if held is None or held.appends:
                return
            thread = self._threads[held.claim.thread]
            self._drop_run(thread, run)
            thread.record = replace(thread.record, active=None)
            if not thread.record.updated:
                self._drop_thread(thread)

    def append(self, appends: Sequence[Append]) -> list[bool]:
        with self._lock:
            return [self._append(append) for append in appends]

    def _append(self, append: Append) -> bool:
        run = self._runs.get(append.run)
        if run is None:
            return False
        if run.ending or run.bounds[-1] != append.after:
            index = bisect_right(run.bounds, append.after) - 1
            return run.appends[index : index + 1] == [append.frames]
        run.bounds.append(append.last)
        run.appends.append(append.frames)
        thread = self._threads[run.claim.thread]
        if opening := append.opening:
            run.opening = opening
            thread.record = replace(thread.record, title=thread.record.title or opening.title, updated=_now())
            if not opening.continues:
                thread.notes.clear()
        thread.notes += append.notes
        if append.ending:
            self._end(thread, run, append.ending)
        return True

    def _end(self, thread: _Thread, run: _Run, ending: Ending) -> None:
        id, turn = run.claim.run, run.opening.turn
        run.ending = ending
        del self._active[id]
        if not run.opening.continues:
            for replaced in range(turn, thread.record.turn + 1):
                thread.turns.pop(replaced, None)
        thread.turns.setdefault(turn, []).append(id)
        thread.record = replace(thread.record, updated=_now(), turn=turn, last=id, ending=ending, active=None)
        if ending == "complete":
            thread.notes.clear()
        if self._recent is not None:
            self._forget(thread, self._recent)

    def _forget(self, thread: _Thread, recent: int) -> None:
        id, turn, finished = thread.record.id, thread.record.turn, thread.record.ending == "complete"
        thread.turns = {turn: [] if finished else thread.turns[turn]}
        for run in thread.runs.difference(thread.turns[turn]):
            self._drop_run(thread, run)
        self._finished.pop(id, None)
        self._waiting.pop(id, None)
        idle = self._finished if finished else self._waiting
        idle[id] = None
        if len(idle) > recent:
            oldest = self._threads[idle.popitem(last=False)[0]]
            if oldest.record.active is None:
                self._drop_thread(oldest)

    def _drop_run(self, thread: _Thread, run: str) -> None:
        thread.runs.remove(run)
        thread.keys.pop(self._runs.pop(run).claim.key, None)
        self._active.pop(run, None)

    def _drop_thread(self, thread: _Thread) -> None:
        for run in list(thread.runs):
            self._drop_run(thread, run)
        del self._threads[thread.record.id]
        self._finished.pop(thread.record.id, None)
        self._waiting.pop(thread.record.id, None)

    def renew(self, runs: Sequence[str], lease: float) -> None:
        for run in filter(None, map(self._active.get, runs)):
            run.expires = time.monotonic() + lease

    def cancel(self, run: str) -> None:
        if held := self._active.get(run):
            held.cancelled = True

    def halted(self, runs: Sequence[str]) -> list[str]:
        return [id for id in runs if (run := self._active.get(id)) is None or run.cancelled]

    def read(self, cursors: Sequence[tuple[str, int]]) -> list[bytes]:
        with self._lock:
            return [_page(self._runs[id], after) if id in self._runs else b"" for id, after in cursors]

    def runs(self, runs: Sequence[str]) -> list[Run | None]:
        with self._lock:
            return [_record(self._runs[id]) if id in self._runs else None for id in runs]

    def thread(self, thread: str) -> Thread | None:
        found = self._threads.get(thread)
        return found.record if found else None

    def turns(self, thread: str, first: int, last: int) -> list[str]:
        with self._lock:
            turns = self._threads[thread].turns if thread in self._threads else {}
            return [run for turn in range(first, last + 1) for run in turns.get(turn, ())]

    def notes(self, thread: str) -> list[str]:
        found = self._threads.get(thread)
        return list(found.notes) if found else []

    def threads(self, user: str | None, before: tuple[int, str] | None, limit: int) -> list[Thread]:
        with self._lock:
            records = (thread.record for thread in self._threads.values())
            listed = (each for each in records if each.updated and user in (None, each.user))
            older = (each for each in listed if before is None or (each.updated, each.id) < before)
            return heapq.nlargest(limit, older, key=lambda each: (each.updated, each.id))

    def assign(self, thread: str, user: str) -> None:
        with self._lock:
            found = self._threads.setdefault(thread, _Thread(Thread(thread, user)))
            found.record = replace(found.record, user=user, updated=found.record.updated or _now())

    def delete(self, thread: str, holder: str) -> None:
        with self._lock:
            found = self._threads.get(thread)
            if found and found.record.active == holder:
                self._drop_thread(found)

    def close(self) -> None:
        """There is nothing to let go of."""


def _now() -> int:
    return time.time_ns() // 1000


def _page(run: _Run, after: int) -> bytes:
    rest = range(bisect_right(run.bounds, after) - 1, len(run.appends))
    return frames.page((run.appends[index] for index in rest), PAGE_BYTES)


def _record(run: _Run) -> Run:
    expired = run.ending is None and run.expires < time.monotonic()
    place = run.opening.turn, run.opening.continues, run.opening.branch_at
    return Run(run.claim.run, run.claim.thread, *place, run.bounds[-1], run.ending, expired)
