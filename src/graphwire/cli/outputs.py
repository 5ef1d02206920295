"""Standard output carries the run and nothing else."""

import os
import sys
from collections.abc import Callable
from typing import Protocol, TextIO

from graphwire.events import Event


class Output(Protocol):
    def show(self, event: Event) -> None: ...

    def close(self) -> None: ...


class RawOutput:
    """UTF-8 with LF line ends, whatever the platform and the locale are."""

    def __init__(self, out: TextIO, encode: Callable[[Event], bytes]) -> None:
        self._out, self._encode = out.buffer, encode

    def show(self, event: Event) -> None:
        self._out.write(self._encode(event))
        self._out.flush()

    def close(self) -> None:
        pass


def claim_stdout() -> TextIO:
    """Returns standard output. From now on, what anything else prints there goes to standard error.

    This moves the file descriptor, so it also holds for C libraries and child processes.
    """
    sys.stdout.flush()
    out = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return out


def discard(out: TextIO) -> None:
    """After the reader has gone, lets what is still buffered be flushed without another error."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), out.fileno())
