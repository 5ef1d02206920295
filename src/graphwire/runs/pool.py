"""A thread pool that grows with its work, shrinks after it, and never holds up the process's exit."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Job = tuple[Future[Any], Callable[[], Any]]
_Inbox = SimpleQueue[_Job | None]


class ElasticPool(ThreadPoolExecutor):
    """The standard pool joins its threads at exit, so one stuck node would keep a stopped server alive.

    asyncio takes only a subclass of it as a loop's default executor.
    """

    def __init__(self, size: int, name: str, linger: float) -> None:
        super().__init__(size, name)
        self._size, self._name, self._linger = size, name, linger
        self._start_empty()

    def _start_empty(self) -> None:
        self._pid, self._lock, self._alive = os.getpid(), threading.Lock(), 0
        self._queued: deque[_Job] = deque()
        self._idle: dict[_Inbox, threading.Thread] = {}

    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        if self._pid != os.getpid():  # a fork copies no thread
            self._start_empty()
        future: Future[_T] = Future()
        job = future, partial(fn, *args, **kwargs)
        with self._lock:
            if self._idle:
                # The newest, so that a light load lets the others end.
                self._idle.popitem()[0].put(job)
            elif self._alive < self._size:
                inbox: _Inbox = SimpleQueue()
                inbox.put(job)
                threading.Thread(target=self._work, args=(inbox,), name=self._name, daemon=True).start()
                self._alive += 1
            else:
                self._queued.append(job)
        return future

    def retire(self) -> None:
        """Ends the idle threads now. A thread is idle by the time its future is done."""
        with self._lock:
            idle, self._idle = self._idle, {}
            self._alive -= len(idle)
        for inbox, thread in idle.items():
            inbox.put(None)
            thread.join()

    def _work(self, inbox: _Inbox) -> None:
        while self._run(self._next(inbox), inbox):
            pass

    def _next(self, inbox: _Inbox) -> _Job | None:
        try:
            return inbox.get(timeout=self._linger)
        except Empty:
            with self._lock:
                if self._idle.pop(inbox, None):
                    self._alive -= 1
                    return None
            return inbox.get()

    def _run(self, job: _Job | None, inbox: _Inbox) -> bool:
        if job is None:
            return False
        future, call = job
        settle = _outcome(future, call) if future.set_running_or_notify_cancel() else None
        with self._lock:
            if self._queued:
                inbox.put(self._queued.popleft())
            else:
                self._idle[inbox] = threading.current_thread()
        if settle:
            settle()
        return True


def _outcome(future: Future[_T], call: Callable[[], _T]) -> Callable[[], None]:
    try:
        return partial(future.set_result, call())
    except BaseException as error:
        return partial(future.set_exception, error)
