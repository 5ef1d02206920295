"""The pytest plugin. Installing graphwire registers it."""

import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import pytest

from graphwire.events import Event

_UPDATE = "--update-recordings"
_LONGEST_NAME = 100


class MatchRecording(Protocol):
    def __call__(
        self, events: Iterable[Event], path: Path | str | None = None, *, text: bool = True
    ) -> None: ...


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("graphwire").addoption(
        _UPDATE, action="store_true", help="Save each run that match_recording finds new or changed."
    )


@pytest.fixture
def match_recording(request: pytest.FixtureRequest) -> MatchRecording:
    """Fails the test if a run shows the user something else than its saved recording does."""
    from graphwire.recordings import RecordingError, diff, read_recording, write_recording
    from graphwire.testing.transcript import Transcript

    names = _default_names(request)

    def match(events: Iterable[Event], path: Path | str | None = None, *, text: bool = True) -> None:
        __tracebackhide__ = True
        recording = (events if isinstance(events, Transcript) else Transcript(events)).recording
        file = request.path.parent / (path or next(names))
        try:
            changes = diff(read_recording(file), recording, text=text)
            fault = f"The run differs from {file} (-) as follows (+):\n{changes}" if changes else None
        except RecordingError as error:
            # A missing file never passes, or a test would check nothing wherever it was not committed.
            fault = str(error) if file.exists() else f"There is no recording {file}."
        if fault and request.config.getoption(_UPDATE):
            write_recording(file, recording)
        elif fault:
            pytest.fail(f"{fault}\nTo save this run as the right one, run pytest {_UPDATE}.", pytrace=False)

    return match


def _default_names(request: pytest.FixtureRequest) -> Iterator[str]:
    test = request.node.nodeid.partition("::")[2].replace("::", ".")
    name = re.sub(r"[^\w.-]+", "-", test).strip("-")
    # Two parameters that differ only in punctuation, or in case, must not share a file.
    if not re.fullmatch(r"[\w.]+(\[[a-z0-9_.-]+\])?", test) or len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}-{zlib.crc32(test.encode()):08x}"
    for number in itertools.count(1):
        yield f"recordings/{request.path.stem}/{name}{f'.{number}' if number > 1 else ''}.jsonl"
