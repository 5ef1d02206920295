"""Writes a recording line by line, so that a long run takes no memory and a crash loses little."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from graphwire.events import Token, to_json
from graphwire.recordings.format import Entry, Header, Recording, RecordingError


class RecordingWriter:
    def __init__(self, path: Path, header: Header) -> None:
        self._path = path
        self._failure: OSError | None = None
        with self._reporting():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("wb")
        self._write(header, flush=True)

    def add(self, entry: Entry) -> None:
        """Never raises, since a full disk must not fail the run. `close` reports it."""
        self._write(entry, flush=type(entry.event) is not Token)

    def finish(self) -> None:
        """Says that the recording is whole. Later entries are dropped."""
        self._write(Entry(end=True), flush=True)
        try:
            self._file.close()
        except OSError as error:
            self._failure = error

    def close(self) -> None:
        self.finish()
        with self._reporting():
            if self._failure:
                raise self._failure

    def _write(self, line: Header | Entry, *, flush: bool) -> None:
        if self._failure or self._file.closed:
            return
        try:
            self._file.write(to_json(line) + b"\n")
            if flush:
                self._file.flush()
        except OSError as error:
            self._failure = error

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RecordingError(
                f"Cannot write {self._path}: {error.strerror}. Name another file."
            ) from error


def write_recording(path: Path | str, recording: Recording) -> None:
    with closing(RecordingWriter(Path(path), recording.header)) as writer:
        for entry in recording.entries:
            writer.add(entry)
