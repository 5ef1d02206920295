"""A thread that notices when the event loop stops answering, and sees whose code holds it.

A busy machine delays a loop too. So time counts only while the app's own code is on the loop's stack, less
the time for which the system kept that thread, or the whole process, from running.
"""

import asyncio
import gc
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from types import FrameType
from typing import NamedTuple, Self

from graphwire.check.trace import Block, Trace

_TICK = 0.01
_FRAMEWORKS = ("langgraph", "langchain", "langsmith", "pydantic", "deepagents")


class _Culprit(NamedTuple):
    node: str | None
    place: str


class Watchdog:
    """Make it on the loop's thread. It adds blocks and stalls to the trace."""

    def __init__(self, loop: asyncio.AbstractEventLoop, trace: Trace, max_block: float) -> None:
        self._loop, self._trace, self._max_block = loop, trace, max_block
        self._watched = threading.get_ident()
        self._schedule = Path(f"/proc/self/task/{threading.get_native_id()}/schedstat")
        self._answered, self._closed = threading.Event(), threading.Event()
        self._held: Counter[_Culprit] = Counter()
        self._sampled, self._used = time.perf_counter(), time.process_time()
        self._since = self._queued_since = 0.0
        self._thread = threading.Thread(target=self._watch, name="graphwire-watchdog", daemon=True)

    def __enter__(self) -> Self:
        gc.freeze()  # or a collection of all imported code would be blamed on the node that set it off
        self._answered.set()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()
        gc.unfreeze()

    def _watch(self) -> None:
        # A call that holds the GIL is on the stack only at the moment when this thread gets it back.
        # So a sample follows each of the two steps that give it up.
        while not self._closed.wait(_TICK):
            self._sample()
            if self._answered.is_set():
                self._report()
                self._answered.clear()
                self._loop.call_soon_threadsafe(self._answered.set)
                self._sample()
        # The run may have ended before this thread woke from a freeze.
        self._sample()
        self._report()

    def _sample(self) -> None:
        culprit = _culprit(sys._current_frames().get(self._watched))
        now, used = time.perf_counter(), time.process_time()
        wall, cpu = now - self._sampled, used - self._used
        self._sampled, self._used = now, used
        # This thread also wakes late when another holds the GIL, but then the process has used the CPU.
        stalled = max(0, wall - _TICK - cpu)
        if stalled > _TICK:
            self._trace.stalls.append((now - stalled, stalled))
        if culprit:
            if not self._held:
                self._since, self._queued_since = now - wall, self._queued()
            self._held[culprit] += round(1000 * (wall - stalled))

    def _queued(self) -> float:
        """For how long the loop's thread has waited for a CPU, in all."""
        try:
            return int(self._schedule.read_bytes().split()[1]) / 1e9
        except OSError:  # not Linux
            return 0

    def _report(self) -> None:
        held, self._held = self._held, Counter()
        if held.total() / 1000 <= self._max_block:
            return
        queued = self._queued() - self._queued_since
        for node in {culprit.node for culprit in held}:
            places = Counter({each.place: ms for each, ms in held.items() if each.node == node})
            if (seconds := places.total() / 1000 - queued) > self._max_block:
                self._trace.blocks.append(
                    Block(self._since + seconds / 2, seconds, node, places.most_common(1)[0][0])
                )


def _culprit(frame: FrameType | None) -> _Culprit | None:
    frames = _in_callback(frame)
    # An import happens once in a server's life.
    if any(_module(each).startswith("importlib") for each, _ in frames):
        return None
    own = [(each, line) for each, line in frames if not _is_framework(_module(each))]
    if not own:
        return None
    where, line = next((each for each in own if "-packages" not in each[0].f_code.co_filename), own[-1])
    node = next(filter(None, (_node_of(each) for each, _ in frames if _is_framework(_module(each)))), None)
    return _Culprit(node, f"{Path(where.f_code.co_filename).name}:{line} in {where.f_code.co_name}()")


def _in_callback(frame: FrameType | None) -> list[tuple[FrameType, int]]:
    """The frames that the loop has called, innermost first. Empty if it is idle or not running."""
    frames = list(traceback.walk_stack(frame)) if frame else []
    loop = next((n for n, (each, _) in enumerate(frames) if _module(each) == "asyncio.events"), 0)
    return frames[:loop]


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _is_framework(module: str) -> bool:
    package = module.partition(".")[0]
    return (
        package == "graphwire"
        or package in sys.stdlib_module_names
        or package.partition("_")[0] in _FRAMEWORKS
    )


def _node_of(frame: FrameType) -> str | None:
    """LangChain's runnables pass their `config` down the stack, and it names the node."""
    config = frame.f_locals.get("config") if "config" in frame.f_code.co_varnames else None
    name = (config.get("metadata") or {}).get("langgraph_node") if isinstance(config, Mapping) else None
    return name if isinstance(name, str) else None
