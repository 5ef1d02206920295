"""Standard output carries the run and nothing else."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Protocol, TextIO

from graphwire.cli.terminal.text import printable
from graphwire.events import Event, to_json, to_sse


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


def choose_output(out: TextIO, *, sse: bool, jsonl: bool) -> Output:
    from graphwire.cli.terminal.transcript import Transcript

    if sse:
        return RawOutput(out, to_sse)
    if jsonl:
        return RawOutput(out, lambda event: to_json(event) + b"\n")
    return Transcript(out)


def print_lines(out: TextIO, lines: Iterable[tuple[str, str]]) -> None:
    """Each line with its Rich style. A line is only ever text: neither markup nor control characters act."""
    from rich.console import Console
    from rich.text import Text

    console = Console(file=out, soft_wrap=True)
    for line, style in lines:
        console.print(Text(printable(line).replace("\n", "\\n"), style))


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
