"""The lines of a recording: a header, one entry for each event or raw part, and a closing line."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Annotated, Any

from msgspec import Meta, Struct

from graphwire.errors import GraphwireError
from graphwire.events import Event

FORMAT = 1
KIND = "graphwire"

_PACKAGES = ("graphwire", "langgraph", "langgraph-prebuilt", "langchain-core", "langchain", "deepagents")
_YEAR = 365 * 24 * 3600


class RecordingError(GraphwireError):
    """A recording cannot be read or written. The text names the file, the line and the fix."""


class Header(Struct, frozen=True):
    recording: str
    format: int
    packages: dict[str, str]
    raw: bool = False

    @classmethod
    def current(cls, *, raw: bool = False) -> "Header":
        packages = {"python": platform.python_version()}
        for name in _PACKAGES:
            with suppress(PackageNotFoundError):
                packages[name] = version(name)
        return cls(KIND, FORMAT, packages, raw)


class Raw(Struct, frozen=True, gc=False):
    """One of LangGraph's own stream parts."""

    type: str
    namespace: list[str]
    data: Any


class Entry(Struct, frozen=True, omit_defaults=True, gc=False):
    """Holds one of `event`, `raw` and `end`."""

    at: Annotated[float, Meta(ge=0, le=_YEAR)] | None = None
    """Seconds since its run's `start`, so the time that a user took to answer is left out."""
    event: Event | None = None
    step: int | None = None
    """With a task's start, the graph's step. Events alone cannot tell tasks in a row from parallel ones."""
    raw: Raw | None = None
    end: bool = False
    """The last line. A file that is cut after a pause would otherwise look whole."""


@dataclass(frozen=True)
class Recording:
    header: Header
    entries: Sequence[Entry]

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Recording":
        """Bare events, which have no times and no steps."""
        return cls(Header.current(), [Entry(event=event) for event in events])

    @property
    def events(self) -> list[Event]:
        return [entry.event for entry in self.entries if entry.event is not None]
