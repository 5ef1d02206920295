"""Keeps tool calls that share one node from taking each other's answers and child checkpoints.

LangGraph numbers a node's interrupts and child graphs as they come, and finds them by number on resume.
Tool calls race, so the order can change. Each number is therefore tied to the call that drew it.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from graphwire.capture import internals
from graphwire.capture.signals import Draw


class SharedNode:
    def __init__(
        self,
        earlier: Sequence[Draw],
        current_call: Callable[[], str | None],
        drew: Callable[[Draw], None],
        refuse: Callable[[], BaseException],
        *,
        one_asker: bool,
    ) -> None:
        """With `one_asker`, as in a ToolNode, a second call may not ask at all: its answer would run the
        whole node again, and with it the call that was already approved.
        """
        self._current_call, self._drew, self._refuse, self._one_asker = current_call, drew, refuse, one_asker
        self._lock = threading.Lock()
        self._askers = {draw.position: draw.call for draw in earlier if draw.counter == "interrupt"}
        self._children = {draw.position: draw.call for draw in earlier if draw.counter == "subgraph"}
        self._reserved: defaultdict[str, deque[int]] = defaultdict(deque)
        for position, call in sorted(self._children.items()):
            self._reserved[call].append(position)

    def guard(self, node: internals.NodeStart) -> None:
        node.wrap_counter("interrupt", self._next_interrupt)
        node.wrap_counter("subgraph", self._next_child)

    def _next_interrupt(self, count: Callable[[], int]) -> int:
        call = self._current_call()
        with self._lock:
            position = count()
            if call is None or self._askers.get(position) == call:
                return position
            if position in self._askers or (self._one_asker and set(self._askers.values()) - {call}):
                raise self._refuse()
            self._askers[position] = call
        self._drew(Draw("interrupt", position, call))
        return position

    def _next_child(self, count: Callable[[], int]) -> int:
        call = self._current_call()
        with self._lock:
            if call is not None and self._reserved[call]:
                return self._reserved[call].popleft()
            while (position := count()) in self._children:
                pass
        if call is not None:
            self._drew(Draw("subgraph", position, call))
        return position
