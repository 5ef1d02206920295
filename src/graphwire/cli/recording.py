"""`graphwire run --record`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from graphwire.cli.exits import say
from graphwire.cli.outputs import Output
from graphwire.events import Done, Error, Event, Terminal
from graphwire.recordings import Header, RecordingWriter
from graphwire.recordings.recorder import Recorder


@contextmanager
def recorded(output: Output, path: Path | None, *, raw: bool) -> Iterator[tuple[Output, dict[str, Any]]]:
    """The output and the stream's options for a session that records, if there is a path."""
    if path is None:
        yield output, {}
        return
    with closing(RecordingWriter(path, Header.current(raw=raw))) as writer:
        if raw:
            say(f"{path} will hold private data: prompts, state, hidden text and tool results.")
        recorder = Recorder(writer.add)
        yield _Recorded(output, recorder, writer), {"observer": recorder.observe, "raw": raw}


class _Recorded:
    def __init__(self, output: Output, recorder: Recorder, writer: RecordingWriter) -> None:
        self._output, self._recorder, self._writer = output, recorder, writer

    def show(self, event: Event) -> None:
        if isinstance(event, Terminal):
            self._recorder.ended(event)
        if isinstance(event, Done | Error):
            self._writer.finish()  # now, since Ctrl-C on a node that blocks ends the process abruptly
        self._output.show(event)

    def close(self) -> None:
        self._output.close()
