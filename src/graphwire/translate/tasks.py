"""The task tree: stable ids, and announcements that wait for something to show.

A failure or an interrupt is held back, since a retry or a parent may yet recover it.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Literal

from graphwire.capture.signals import Outcome, Scope
from graphwire.events import Task
from graphwire.events.types import TaskStatus
from graphwire.events.values import clean_text
from graphwire.translate.diagnostics import TaskRecord
from graphwire.translate.ids import digest
from graphwire.translate.memory import Memory, TaskNote
from graphwire.translate.outbox import Outbox

Closings = Mapping[Outcome | None, TaskStatus]

ENDED: Closings = {
    "done": "done",
    "failed": "failed",
    "interrupted": "cancelled",
    "cancelled": "cancelled",
    None: "cancelled",
}
PAUSED: Closings = {**ENDED, "interrupted": "waiting", "cancelled": "waiting", None: "waiting"}


class Work:
    """One task, through all of its attempts in this run."""

    def __init__(self, id: str, scope: Scope, parent: "Work | None", tool: str | None) -> None:
        self.id, self.scope, self.parent, self.tool = id, scope, parent, tool
        self.announced = False
        self.outcome: Outcome | None = None
        self.children: dict[str, Work] = {}
        self.running_children = 0
        self.unsettled: list[Work] = []
        """Children that failed or were cancelled, and may be retried."""
        self.counts: defaultdict[object, int] = defaultdict(int)
        """How often this attempt has done each thing, which numbers the repeats."""

    def event(self, status: TaskStatus) -> Task:
        scope, parent = self.scope, self.parent
        key = scope.key if scope.parent and scope.key != scope.parent.key else None
        kind: Literal["node", "graph"] = "graph" if scope.kind == "graph" else "node"
        outer = (parent.id or None) if parent else None
        return Task(self.id, clean_text(scope.name), kind, status, outer, self.tool, key and clean_text(key))


class Tasks:
    def __init__(self, outbox: Outbox, memory: Memory, closing: Callable[[str, TaskStatus], None]) -> None:
        self._outbox, self._closing = outbox, closing
        self._root: Work | None = None
        self._by_scope: dict[Scope, Work] = {}
        self._unfinished: dict[str, str] = {}
        self._announced: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        self._orphans: dict[str, list[str]] = {}
        self._hints: dict[str, str] = {}
        self._may_defer = not (memory.events or outbox.observer)
        self._deferred: dict[str, Scope] = {}
        if memory.events:
            self._restore(memory)

    def _restore(self, memory: Memory) -> None:
        self._hints = {note.hint: note.task for note in memory.notes(TaskNote)}
        for task in memory.turn.tasks:
            self._announced[task.task][task.id] = None
            if task.status != "done":
                self._unfinished[task.id] = task.status

    def at(self, scope: Scope) -> Work | None:
        """The task that is working in a scope. None once it has ended, as after a timeout."""
        while scope.kind == "tool" and scope.parent:
            scope = scope.parent
        if self._deferred and self.drop_deferred(scope):
            self.enter(scope, None)
        work = self._by_scope.get(scope)
        return work if work and work.parent and work.scope is scope else None

    def defer(self, node: Scope) -> bool:
        """Most nodes show nothing. One that repeats no earlier work is entered when first asked for."""
        root = self._root
        if not (self._may_defer and root and node.parent is root.scope):
            return False
        if root.children:
            self._deferred.pop(node.slot, None)  # an attempt that timed out
            return False
        self._deferred[node.slot] = node
        return True

    def drop_deferred(self, scope: Scope) -> bool:
        return self._deferred.get(scope.slot) is scope and bool(self._deferred.pop(scope.slot))

    def enter(self, scope: Scope, tool: str | None) -> tuple[Work, bool] | None:
        """The task, and whether its last attempt broke off."""
        if scope.parent is None:
            self._root = self._by_scope[scope] = Work("", scope, None, None)
            return None
        parent = self._root if scope.parent.parent is None else self.at(scope.parent)
        if parent is None:
            return None
        id = (
            self._child_id(parent, scope, tool)
            if scope.kind == "graph"
            else self._node_id(parent, scope, tool)
        )
        work = parent.children.get(id) or Work(id, scope, parent, tool)
        is_new = id not in parent.children or work.outcome is not None
        earlier = self._unfinished.pop(id, None)
        broke_off = work.outcome in ("failed", "cancelled") or earlier in ("failed", "cancelled")
        work.scope, work.outcome = scope, None
        work.counts.clear()
        parent.children[id] = self._by_scope[scope] = work
        parent.running_children += is_new
        self._settle_before(parent, scope.step)
        self._record(work, "start")
        if earlier:
            self.announce(work)
        return work, broke_off

    def expect_new_ids(self, memory: Memory) -> None:
        """After `update_state`, a node that was left unfinished runs again under a new LangGraph id."""
        for task in memory.turn.tasks:
            if task.task is None and task.status != "done":
                self._orphans.setdefault(task.name, []).append(task.id)

    def _node_id(self, parent: Work, scope: Scope, tool: str | None) -> str:
        if parent is not self._root:
            return digest(parent.id, tool, scope.slot)
        if (slot := clean_text(scope.slot)) not in self._hints:
            orphans = self._orphans.get(scope.name)
            self._remember(slot, orphans.pop(0) if orphans else digest(scope.hint))
        return self._hints[slot]

    def _remember(self, hint: str, id: str) -> None:
        self._hints[hint] = id
        self._outbox.note(TaskNote(hint, id))

    def _child_id(self, parent: Work, scope: Scope, tool: str | None) -> str:
        """Like-named children are numbered as they start, unless their threads tell them apart."""
        if scope.retries and (failed := self._by_scope.get(scope.retries)):
            return failed.id
        slot = (parent.id, tool, scope.slot)
        hint = digest(*slot, scope.hint) if scope.hint else ""
        id = self._hints.get(hint)
        while id is None or parent.counts[id]:
            parent.counts[slot] += 1
            id = digest(*slot, parent.counts[slot])
        parent.counts[id] += 1
        if hint and hint not in self._hints:
            self._remember(hint, id)
        return id

    def _settle_before(self, parent: Work, step: int) -> None:
        """Once a later step starts, an earlier one's failure is final."""
        if parent.unsettled and parent.unsettled[0].scope.step < step:
            for work in parent.unsettled:
                if work.outcome is not None and work.id in parent.children:
                    self._close(work, ENDED, recovered=True)
            parent.unsettled = []

    def leave(self, scope: Scope, outcome: Outcome) -> None:
        work = self.at(scope)
        if work is None or work.parent is None or work.outcome is not None:
            return
        work.outcome = outcome
        work.parent.running_children -= 1
        self._record(work, outcome)
        if outcome in ("failed", "cancelled"):
            work.parent.unsettled.append(work)
        # A node may return before the `@task`s that it started.
        while work.parent and work.outcome == "done" and not work.running_children:
            self._close(work, ENDED, recovered=True)
            work = work.parent

    def subtree(self, work: Work) -> list[str]:
        """Its id, and those of the tasks below it that this turn has announced."""
        ids = [work.id]
        for id in ids:
            ids += self._announced.get(id, ())
        return ids

    def announce(self, work: Work) -> None:
        if not work.announced and work.parent:
            self.announce(work.parent)
            work.announced = True
            self._announced[work.parent.id][work.id] = None
            self._outbox.emit(work.event("start"))

    def settle_failures(self) -> None:
        """The run did not fail, so whatever failed in its last step was recovered."""
        if self._root and self._root.unsettled:
            self._root.unsettled = [work for work in self._root.unsettled if work.outcome == "failed"]
            self._settle_before(self._root, sys.maxsize)

    def close_all(self, closings: Closings) -> None:
        for work in list(self._root.children.values()) if self._root else ():
            self._close(work, closings, recovered=False)

    def forget(self) -> None:
        self._root = None

    def _close(self, work: Work, closings: Closings, *, recovered: bool) -> None:
        for child in list(work.children.values()):
            self._close(child, closings, recovered=recovered)
        status = closings[work.outcome]
        if recovered:
            self._closing(work.id, status)
        if work.announced:
            self._outbox.emit(work.event(status))
            if status != "done":
                self._unfinished[work.id] = "failed"
        self._by_scope.pop(work.scope, None)
        if work.parent:
            work.parent.children.pop(work.id, None)

    def _record(self, work: Work, status: Outcome | Literal["start"]) -> None:
        if observer := self._outbox.observer:
            task, scope = work.event("start"), work.scope
            place = task.parent, scope.step, scope.hint, scope.shape.forgets
            observer(TaskRecord(task.id, task.name, task.kind, status, *place))
