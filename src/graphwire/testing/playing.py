"""Runs one whole turn for a test."""

import asyncio
import uuid
from collections.abc import Iterable
from typing import Any

from graphwire.capture.inputs import build_input, build_resume
from graphwire.capture.internals import Graph
from graphwire.events import Event, Terminal, fold
from graphwire.policy import Policy
from graphwire.recordings import Entry, Header, Recording
from graphwire.recordings.recorder import Recorder
from graphwire.testing.transcript import Transcript
from graphwire.wire import Wire


async def aplay(
    target: Wire | Graph, input: Any, *, answers: Iterable[Any] = (), **options: Any
) -> Transcript:
    """`play` for async tests."""
    wire = target if isinstance(target, Wire) else Wire(target, options.pop("policy", None) or Policy())
    if isinstance(input, str):
        input = build_input(wire.graph, wire.policy, input, None)
    if "thread_id" not in (options.get("config") or {}).get("configurable", {}):
        options.setdefault("thread", str(uuid.uuid4()))
    unused, events, entries = list(answers), list[Event](), list[Entry]()
    recorder = Recorder(entries.append)
    while True:
        async for event in wire.astream(input, observer=recorder.observe, **options):
            events.append(event)
            if isinstance(event, Terminal):
                recorder.ended(event)
        questions = fold(events).turns[-1].questions
        if not (questions and unused):
            break
        input = build_resume({question.id: unused.pop(0) for question in questions[: len(unused)]})
    transcript = Transcript(events)
    transcript.recording = Recording(Header.current(), entries)
    if unused:
        raise AssertionError(f"No question was asked for the answers {unused}.\nThe user saw:\n{transcript}")
    return transcript


def play(target: Wire | Graph, input: Any, *, answers: Iterable[Any] = (), **options: Any) -> Transcript:
    """Runs a turn on a new thread, and gives each of `answers` to the next question that it asks.

    A string is the user's message, and anything else is the graph's own input. A bare graph takes `policy`.
    Other options, such as `thread`, `config` and `context`, go to `Wire.astream`.
    """
    return asyncio.run(aplay(target, input, answers=answers, **options))
