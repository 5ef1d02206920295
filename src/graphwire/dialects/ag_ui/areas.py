"""Tasks as AG-UI's steps and subagents."""

from collections import Counter
from collections.abc import Callable

from graphwire.dialects.ask import Json
from graphwire.dialects.fields import present
from graphwire.events import Task


class Areas:
    """A node is a step, and a child graph is a subagent."""

    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._owners: dict[str | None, str | None] = {}
        self._open: dict[str, str] = {}
        """By task, the step's name or the subagent's id."""
        self._steps: set[tuple[str | None, str]] = set()
        self._starts: Counter[str] = Counter()

    def owner(self, task: str | None) -> str | None:
        """The subagent that a task's events belong to."""
        return self._owners.get(task)

    def run_starts(self) -> None:
        self._starts.clear()

    def see(self, task: Task) -> None:
        if task.status == "start":
            frame = self._start_subagent(task) if task.kind == "graph" else self._start_step(task)
        elif name := self._open.pop(task.id, None):  # else it has waited since an earlier run
            frame = _end_subagent(task, name) if task.kind == "graph" else self._end_step(task, name)
        else:
            return
        about = present(task=task.id, name=task.name, status=task.status, parent=task.parent, key=task.key)
        self._send({**frame, "metadata": about})

    def _start_step(self, task: Task) -> Json:
        owner = self._owners[task.id] = self.owner(task.parent)
        # A name can be open only once, and `Send` runs one node many times at once.
        name = f"{task.name} ({task.id})" if (owner, task.name) in self._steps else task.name
        self._steps.add((owner, name))
        self._open[task.id] = name
        return present(type="STEP_STARTED", stepName=name, subagentRunId=owner)

    def _end_step(self, task: Task, name: str) -> Json:
        owner = self.owner(task.id)
        self._steps.discard((owner, name))
        return present(type="STEP_FINISHED", stepName=name, subagentRunId=owner)

    def _start_subagent(self, task: Task) -> Json:
        # An id can start only once in a run, and a retry starts its task again.
        self._starts[task.id] += 1
        id = task.id if self._starts[task.id] == 1 else f"{task.id}-{self._starts[task.id]}"
        self._owners[task.id] = self._open[task.id] = id
        return present(
            type="SUBAGENT_STARTED",
            subagentRunId=id,
            name=task.name,
            parentSubagentRunId=self.owner(task.parent),
            parentToolCallId=task.tool,
        )


def _end_subagent(task: Task, id: str) -> Json:
    if task.status in ("done", "waiting"):
        outcome = {"type": "success" if task.status == "done" else "suspended"}
        return {"type": "SUBAGENT_FINISHED", "subagentRunId": id, "outcome": outcome}
    message = "The sub-task failed." if task.status == "failed" else "The sub-task was cancelled."
    return {"type": "SUBAGENT_ERROR", "subagentRunId": id, "message": message, "code": task.status}
