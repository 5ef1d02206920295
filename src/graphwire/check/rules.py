"""Judges one turn's trace by every rule, and says what else a developer wants to know of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

from graphwire.check import answer_rules, pause_rules, time_rules
from graphwire.check.findings import Finding, Report
from graphwire.check.trace import Trace
from graphwire.events import Event, Start, Token

RULES: tuple[Callable[[Trace], Iterable[Finding]], ...] = (
    answer_rules.answer_not_streamed,
    answer_rules.model_not_streaming,
    answer_rules.no_answer,
    time_rules.long_silence,
    pause_rules.interrupt_swallowed,
    pause_rules.no_checkpointer,
    answer_rules.intermediate_shown,
    answer_rules.late_citation,
    pause_rules.unstable_progress,
    time_rules.loop_blocked,
)


def judge(trace: Trace) -> Report:
    """A fault that a loop or a fan-out repeats is reported once."""
    findings: dict[object, Finding] = {}
    for rule in RULES:
        for finding in rule(trace):
            findings.setdefault((finding.rule, finding.node, finding.model), finding)
    return Report(list(findings.values()), [*_facts(trace)])


def _facts(trace: Trace) -> Iterator[tuple[str, str]]:
    yield "LangGraph", version("langgraph")
    yield "First event", _time_to(trace, lambda event: not isinstance(event, Start))
    yield "First token", _time_to(trace, lambda event: isinstance(event, Token))
    calls = Counter((c.record.node, c.record.model, c.record.verdict) for c in trace.calls.values())
    for (node, model, verdict), count in sorted(calls.items(), key=lambda each: each[0][2].role is None):
        times = f", {count} calls" if count > 1 else ""
        yield "Shown" if verdict.role else "Hidden", f"{node} ({model}{times}): {verdict.reason}"
    yield "Ending", trace.turn.status
    if trace.turn.status == "paused":
        yield "Not checked", "what a resume repeats, and all that follows the pause. Add --resume VALUE."


def _time_to(trace: Trace, wanted: Callable[[Event], bool]) -> str:
    """From the start of the run that it came in, so that the wait at a pause is left out."""
    began, runs = 0.0, 0
    for moment, record in zip(trace.times, trace.records, strict=True):
        if isinstance(record, Start):
            began, runs = moment, runs + 1
        if isinstance(record, Event) and wanted(record):
            return f"{(moment - began) * 1000:.0f} ms" + " after the resume" * (runs > 1)
    return "none"
