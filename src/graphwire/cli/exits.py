"""How a command ends: its exit code, and one line for a failure."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

from graphwire.cli.terminal.text import one_line
from graphwire.errors import GraphwireError


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    NOT_STARTED = 2
    PAUSED = 3
    # What a shell reports for SIGINT and SIGPIPE.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def say(text: str) -> None:
    """One line on standard error."""
    print("graphwire:", one_line(text), file=sys.stderr, flush=True)


def exit_after(seconds: float, code: ExitCode, last_act: Callable[[], None] = lambda: None) -> None:
    """Ends the process if it is still alive by then, whatever its threads are doing."""

    def leave() -> None:
        try:
            last_act()
        finally:
            os._exit(code)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    """Wraps every command, so a command only has to raise a `GraphwireError` that names the fix."""
    try:
        yield
    except GraphwireError as error:
        say(str(error))
        raise SystemExit(ExitCode.NOT_STARTED) from None
