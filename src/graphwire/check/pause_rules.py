"""Rules on pauses: that they happen, that they can be resumed, and that a resume repeats nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from graphwire.check.findings import Finding, quote
from graphwire.check.trace import Trace
from graphwire.events import Citation, Data, Interrupt, Stage, to_json
from graphwire.translate.diagnostics import ProgressRecord, SwallowedRecord, TaskRecord

_Progress = Stage | Citation | Data
_VOLATILE = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{6,}\b|[A-Za-z]*\d[\w.+-]*", re.A
)


def interrupt_swallowed(trace: Trace) -> Iterator[Finding]:
    for position, record in trace.of(SwallowedRecord):
        if not _is_handled(trace, position, trace.tasks.get(record.task or "")):
            yield Finding(
                "interrupt-swallowed",
                f"The child graph {record.graph} asked a question, but {record.node} ran on without it.",
                "Call the child with the node's own config, or with none, so that it pauses the run.",
                record.node,
            )


def _is_handled(trace: Trace, position: int, child: TaskRecord | None) -> bool:
    """A node may put the child's question to the user itself, or resume the child with its own answer."""
    for later, task in trace.of(TaskRecord):
        if child is None or later < position:
            continue
        if task.id == child.parent:
            return task.status == "interrupted"
        if task.status == "start" and (task.parent, task.thread) == (child.parent, child.thread):
            return True
    return False


def no_checkpointer(trace: Trace) -> Iterator[Finding]:
    for _, question in trace.of(Interrupt):
        task = trace.tasks.get(question.task or "")
        if not trace.has_checkpointer:
            cause = "the graph has no checkpointer"
            fix = "Compile it with checkpointer=..., or pass one to Wire. (graphwire serve attaches its own.)"
        elif child := _forgetful_graph(trace, task):
            cause = f"the child graph {child.name} has checkpointer=False, so it asks again each time"
            fix = f"Compile {child.name} without checkpointer=False, so that it uses its parent's."
        else:
            continue
        asked = question.value if isinstance(question.value, str) else _json(question.value)
        evidence = f"The pause at {quote(asked)} could never be resumed: {cause}."
        yield Finding("no-checkpointer", evidence, fix, task.name if task else None)


def _forgetful_graph(trace: Trace, task: TaskRecord | None) -> TaskRecord | None:
    while task and not (task.kind == "graph" and task.forgets):
        task = trace.tasks.get(task.parent or "")
    return task


def unstable_progress(trace: Trace) -> Iterator[Finding]:
    """Only across a pause: after a failure, "attempt 2" is news."""
    events = {event.id: event for event in trace.events if isinstance(event, _Progress)}
    attempts: defaultdict[str, list[list[str]]] = defaultdict(list)
    for record in trace.records:
        if isinstance(record, TaskRecord) and record.status == "start":
            attempts[record.id].append([])
        elif (
            isinstance(record, TaskRecord)
            and record.status != "interrupted"
            and len(attempts[record.id]) == 1
        ):
            attempts[record.id].clear()
        elif isinstance(record, ProgressRecord) and record.id in events and attempts[record.task]:
            attempts[record.task][-1].append(record.id)
    for task, written in attempts.items():
        for before, after in pairwise(written):
            dropped = {_likeness(events[id]): events[id] for id in set(before) - set(after)}
            for new in (events[id] for id in after if id not in before):
                if old := dropped.get(_likeness(new)):
                    yield _repeated(old, new, trace.tasks[task].name)


def _content(event: _Progress) -> str:
    if isinstance(event, Stage):
        return " ".join(
            filter(None, (event.stage, event.status, event.text, _json(event.data) if event.data else ""))
        )
    return _json(event.docs) if isinstance(event, Citation) else f"{event.name or ''} {_json(event.value)}"


def _json(value: object) -> str:
    return to_json(value).decode()


def _likeness(event: _Progress) -> str:
    """The same for two events that a user would read as one. A stage's data is not part of its words."""
    return _VOLATILE.sub("#", _content(replace(event, data=None) if isinstance(event, Stage) else event))


def _repeated(old: _Progress, new: _Progress, node: str) -> Finding:
    return Finding(
        "unstable-progress",
        f"A resume repeated a {new.type}: {quote(_content(old), 120)}, then {quote(_content(new), 120)}.",
        "Leave out the value that changes, or take it from the state, so that attempts are alike.",
        node,
    )
