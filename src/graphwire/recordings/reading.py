"""Reads a recording, or says which line is at fault and why."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from graphwire.errors import InvariantError
from graphwire.events import PROTOCOL, OrderChecker, Start
from graphwire.recordings.format import FORMAT, KIND, Entry, Header, Recording, RecordingError

_AGAIN = "Record it again with graphwire run --record."
_entry_decoder = msgspec.json.Decoder(Entry)


class _Fault(Exception):
    """What is wrong with the line that is being read."""


def read_recording(path: Path | str) -> Recording:
    """The events that it gives keep the protocol's invariants."""
    try:
        # Bytes that are not UTF-8 are let through as surrogates, so that their line can be named.
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return _Reader(file, str(path)).read()
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}. Name a recording's file.") from error


class _Reader:
    def __init__(self, lines: Iterator[str], name: str) -> None:
        self._name, self._number, self._line = name, 0, ""
        self._lines = self._filled(lines)

    def _filled(self, lines: Iterator[str]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if not line.isspace():
                self._number, self._line = number, line
                yield line

    def read(self) -> Recording:
        first = next(self._lines, None)
        if first is None:
            raise RecordingError(f"{self._name} is empty. {_AGAIN}")
        try:
            return Recording(_header(first), self._entries())
        except (_Fault, InvariantError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise RecordingError(f"{self._name}, line {self._number}: {self._cause(error)}") from error

    def _entries(self) -> list[Entry]:
        entries, checker = list[Entry](), OrderChecker()
        for line in self._lines:
            entry = _entry_decoder.decode(line)
            if (entry.event is not None) + (entry.raw is not None) + entry.end != 1:
                raise _Fault(f"it must hold one of `event`, `raw` and `end`. {_AGAIN}")
            if entry.end:
                checker.finish()
                if next(self._lines, None):
                    raise _Fault("it comes after the recording's end. Keep each recording in its own file.")
                return entries
            if entry.event is not None:
                if type(entry.event) is Start and entry.event.protocol > PROTOCOL:
                    raise _Fault(_too_new("protocol", entry.event.protocol, PROTOCOL))
                checker.check(entry.event)
            entries.append(entry)
        raise _Fault(f"the recording is cut off after this line. {_AGAIN}")

    def _cause(self, error: Exception) -> str:
        match error:
            case _Fault():
                return str(error)
            case InvariantError():
                fault = str(error).rpartition(": ")[2]
                return f"the events are out of order, as if a line were lost or moved: {fault} {_AGAIN}"
            case msgspec.ValidationError():
                return f"{error}. Undo the edit, or record it again."
            case RecursionError():
                return f"its JSON nests too deeply. {_AGAIN}"
        if self._line.lstrip().startswith("{") and not self._line.endswith("\n"):
            return f"the recording is cut off in this line. {_AGAIN}"
        if isinstance(error, UnicodeError) or "\0" in self._line:
            return "it is not UTF-8. Save the file as UTF-8."
        return f"it is not one whole JSON object ({error}). A recording has one on each line."


def _header(line: str) -> Header:
    fields: Any = msgspec.json.decode(line)
    if not isinstance(fields, dict) or fields.get("recording") != KIND:
        raise _Fault("it is not a recording's header. Make a recording with graphwire run --record.")
    # Before anything else, which a newer format may have changed.
    if isinstance(format := fields.get("format"), int) and format > FORMAT:
        raise _Fault(_too_new("format", format, FORMAT))
    return msgspec.convert(fields, Header)


def _too_new(what: str, found: int, known: int) -> str:
    return f"it has {what} {found}, which is newer than this graphwire's {what} {known}. Upgrade graphwire."
