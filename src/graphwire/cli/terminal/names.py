"""Gives each task a name that tells it from the others that work beside it."""

from collections import Counter

from graphwire.cli.terminal.text import one_line
from graphwire.events import Task


class TaskNames:
    def __init__(self) -> None:
        self._paths: dict[str | None, str] = {}
        self._bases: dict[str, str] = {}
        self._open: Counter[str] = Counter()
        self._numbers: Counter[str] = Counter()
        self._plain: set[str] = set()

    def see(self, task: Task) -> None:
        if task.id not in self._paths:
            self._name(task)
        base = self._bases[task.id]
        self._open[base] += 1 if task.status == "start" else -1
        if self._open[base] <= 0:
            del self._open[base], self._numbers[base]

    def path(self, task: str | None) -> str:
        return self._paths.get(task, "")

    def prefix(self, task: str) -> str:
        """Nothing for a lone node of the served graph, whose steps speak for themselves."""
        return "" if task in self._plain or task not in self._paths else f"{self._paths[task]}: "

    def _name(self, task: Task) -> None:
        name = task.name if task.key in (None, task.name) else f"{task.name} [{task.key}]"
        parent = self.path(task.parent)
        base = self._bases[task.id] = one_line(f"{parent} › {name}" if parent else name)
        self._numbers[base] += 1
        self._paths[task.id] = base if self._numbers[base] == 1 else f"{base} #{self._numbers[base]}"
        if self._paths[task.id] == task.name:
            self._plain.add(task.id)
