"""A thread pool that grows with its work, shrinks after it, and never holds up the process's exit."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class ElasticPool(ThreadPoolExecutor):
    """The standard pool joins its threads at exit, so one stuck node would keep a stopped server alive.

    asyncio takes only a subclass of it as a loop's default executor.
    """

    def __init__(self, size: int, name: str, linger: float) -> None:
        super().__init__(size, name)
        self._size, self._name, self._linger = size, name, linger
        self._jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._arrived = threading.Condition(threading.Lock())
        self._alive = self._idle = 0

    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        future: Future[_T] = Future()
        with self._arrived:
            if len(self._jobs) >= self._idle and self._alive < self._size:
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._alive += 1
            self._jobs.append((future, partial(fn, *args, **kwargs)))
            self._arrived.notify()
        return future

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._arrived:
            self._idle += 1
            found = self._arrived.wait_for(lambda: self._jobs, self._linger)
            self._idle -= 1
            if not found:
                self._alive -= 1
                return False
            future, job = self._jobs.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
        return True
