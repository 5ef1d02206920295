"""Helpers for testing a graph's stream. pytest loads this package in every session, so it imports little."""

from typing import TYPE_CHECKING

from graphwire.events import check_events
from graphwire.lazy import on_first_use

if TYPE_CHECKING:
    from graphwire.testing.model import Reply, ScriptedModel, call
    from graphwire.testing.playing import aplay, play
    from graphwire.testing.transcript import Transcript
else:
    __getattr__ = on_first_use(
        globals(),
        {
            "graphwire.testing.model": ("Reply", "ScriptedModel", "call"),
            "graphwire.testing.playing": ("aplay", "play"),
            "graphwire.testing.transcript": ("Transcript",),
        },
    )

__all__ = ["Reply", "ScriptedModel", "Transcript", "aplay", "call", "check_events", "play"]
