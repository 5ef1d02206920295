"""A cap on processor time and memory, so that a parser which runs away fails its test and not the machine."""

import resource
import signal
from contextlib import contextmanager

import psutil


class OutOfTime(BaseException):
    """Not an `Exception`, so that the code under test cannot catch it."""


def _give_up(number, frame):
    raise OutOfTime


@contextmanager
def capped(seconds=20, mebibytes=512):
    """Processor time does not depend on what else the machine is doing. Use it in the main thread."""
    usual = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, _give_up)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (mebibytes << 20), usual[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, usual)
        signal.signal(signal.SIGPROF, handler)
