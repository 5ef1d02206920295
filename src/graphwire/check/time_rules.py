"""Rules on time: the user is never left looking at nothing, and one user never holds up the others."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from graphwire.check.findings import Finding
from graphwire.check.trace import Call, Trace
from graphwire.events import Event, Start

_PROBES = 21


def long_silence(trace: Trace) -> Iterator[Finding]:
    shown = [
        (trace.times[position], each)
        for position, each in enumerate(trace.records)
        if isinstance(each, Event)
    ]
    gaps = [
        (end - begin - _stalled(trace, begin, end), begin, end)
        for (begin, _), (end, event) in pairwise(shown)
        # Before a `start`, the graph was waiting for the user.
        if end - begin > trace.max_silence and not isinstance(event, Start)
    ]
    for seconds, begin, end in sorted(gaps, reverse=True):
        if seconds > trace.max_silence:
            yield _silence(trace, seconds, begin, end)


def _stalled(trace: Trace, begin: float, end: float) -> float:
    return sum(max(0, min(end, at + seconds) - max(begin, at)) for at, seconds in trace.stalls)


def _silence(trace: Trace, seconds: float, begin: float, end: float) -> Finding:
    """Blames the task that was at work for the most of it."""
    moments = [begin + (end - begin) * n / (_PROBES + 1) for n in range(1, _PROBES + 1)]
    busy = Counter(task.id for moment in moments for task in trace.at_work(moment))
    evidence = f"The user saw nothing new for {seconds:.1f} s."
    if not busy:
        return Finding(
            "long-silence", f"{evidence} No node was running.", "Shorten the retry policy's waits."
        )
    task = trace.tasks[busy.most_common(1)[0][0]]
    fix = (
        f"Call graphwire.stage() in {task.name} as its work goes on, at least every {trace.max_silence:g} s."
    )
    call = _call_during(trace, task.id, moments[_PROBES // 2])
    if call is None:
        return Finding("long-silence", evidence, fix, task.name)
    verdict = call.record.verdict
    if verdict.role:
        evidence += " The model had sent no text."
        fix = "Use a model that starts sooner or, if it reasons first, show that with Policy(reasoning=True)."
    else:
        evidence += f" A hidden model was at work: {verdict.reason}."
        if verdict.fix and any(call.text == answer.text.strip() for answer in trace.answers.values()):
            fix = verdict.fix
    return Finding("long-silence", evidence, fix, task.name, call.record.model)


def _call_during(trace: Trace, task: str, moment: float) -> Call | None:
    own = (call for call in trace.calls.values() if call.record.task == task)
    return next(
        (call for call in own if trace.times[call.started] <= moment <= trace.times[call.ended]), None
    )


def loop_blocked(trace: Trace) -> Iterator[Finding]:
    for block in sorted(trace.blocks, key=lambda each: -each.seconds):
        node = block.node or " or ".join(sorted({task.name for task in trace.at_work(block.at)}))
        yield Finding(
            "loop-blocked",
            f"{block.place} held the event loop for {block.seconds:.1f} s, which stalls every other user.",
            "Await the call's async form (ainvoke, asyncio.sleep), or move it to asyncio.to_thread().",
            node or None,
        )
