"""When a recorded event is due."""

import time
from collections.abc import Iterator

from graphwire.events import Event, Start
from graphwire.recordings.format import Entry, Recording


def seconds_until(entry: Entry, began: float, speed: float) -> float:
    """Counted from the run's beginning, so that delays never add up. At speed 0 nothing waits."""
    return began + entry.at / speed - time.monotonic() if speed and entry.at else 0


def paced(recording: Recording, speed: float) -> Iterator[Event]:
    began = time.monotonic()
    for entry in recording.entries:
        if entry.event is None:
            continue
        if type(entry.event) is Start:
            began = time.monotonic()
        if (wait := seconds_until(entry, began, speed)) > 0:
            time.sleep(wait)
        yield entry.event
