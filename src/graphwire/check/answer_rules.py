"""Rules on the answer: that it is shown, that it streams, and that nothing else passes for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphwire.check.findings import Finding, quote
from graphwire.check.trace import Call, Trace, texts_in
from graphwire.events import Citation, Interrupt, State, Token, to_json
from graphwire.translate.diagnostics import AnswerRecord, StateRecord

_DISTINCTIVE = 20
"""A shorter text may turn up inside another by chance."""
_ANSWER_NAME = re.compile(r"answer|respon|reply|output|result|generation|final|summary|report|message", re.I)
_PREPARING_NAME = re.compile(r"plan(ner|ning)?\b|plan_|rewrit|rephras|classif|rout(e|er|ing)\b", re.I)


def answer_not_streamed(trace: Trace) -> Iterator[Finding]:
    last = next(reversed(trace.answers.values()), None)
    sent_whole = [record for _, record in trace.of(AnswerRecord)]
    if last is None or last.task is not None or not sent_whole:
        return
    call = trace.calls.get(sent_whole[-1].call or "") or _hidden_writer(trace, last.text)
    # With no fix, it is hidden on purpose, as by an output guard.
    if call and (fix := call.record.verdict.fix) and not _only_echoes(call, last.text, trace):
        reason = call.record.verdict.reason
        evidence = f"The answer {quote(last.text)} arrived whole at the end. Its model is hidden: {reason}."
        yield Finding("answer-not-streamed", evidence, fix, call.record.node, call.record.model)


def _only_echoes(call: Call, answer: str, trace: Trace) -> bool:
    """The graph had its answer before this call, as when a guard passes a canned reply unchanged."""
    before = [state.values for position, state in trace.of(StateRecord) if position < call.started]
    return answer.strip() in _kept_texts(trace, before)


def _hidden_writer(trace: Trace, answer: str) -> Call | None:
    """Also where another node, or a later run, passed its text on with a few words added."""
    least = min(len(answer.strip()), max(_DISTINCTIVE, len(answer) // 2))
    hidden = (call for call in reversed(trace.calls.values()) if call.record.verdict.role != "answer")
    return next((call for call in hidden if len(call.text) >= least and call.text in answer), None)


def model_not_streaming(trace: Trace) -> Iterator[Finding]:
    for call in trace.calls.values():
        record = call.record
        if record.verdict.role and call.text and not (record.streamed or record.cached):
            yield Finding(
                "model-not-streaming",
                f"The model {record.model} gave no chunks, so {quote(call.text)} arrived whole.",
                "Remove streaming=False, stream=False or disable_streaming from the model. "
                "A model class of your own needs a _stream method.",
                record.node,
                record.model,
            )


def no_answer(trace: Trace) -> Iterator[Finding]:
    if trace.turn.status != "done" or trace.answers:
        return
    candidates = _answer_like_keys(trace)
    # A graph may speak through its state or its sub-tasks, or have nothing to add to a refused question.
    if trace.turn.messages or any(isinstance(event, State) for event in trace.events):
        return
    if any(isinstance(event, Interrupt) for event in trace.events):
        candidates = [key for key in candidates if _ANSWER_NAME.search(key)]
        if not candidates:
            return
    key = trace.answer_key or "answer"
    evidence = f"The run completed and showed no answer: the graph added none under {key!r}."
    fix = f"Return the reply under {key!r}, or tag the model call that writes it 'final-answer'."
    if candidates:
        values = (f"{key!r} = {quote(texts_in(trace.states[-1][key])[-1], 40)}" for key in candidates[:3])
        evidence += f" These keys look like it: {', '.join(values)}."
        fix = f"Set Policy(answer_key={candidates[0]!r}) or pass --answer-key {candidates[0]}."
    nodes = [task.name for task in trace.tasks.values() if task.parent is None]
    yield Finding("no-answer", evidence, fix, nodes[-1] if nodes else None)


def _answer_like_keys(trace: Trace) -> list[str]:
    """The keys that the turn wrote text to, the likeliest first."""
    written = [call.text for call in trace.calls.values()]
    ranks = {}
    for key, value in trace.states[-1].items() if trace.states else ():
        texts = texts_in(value)
        if texts and (text := texts[-1].strip()) and texts != texts_in(trace.states[0].get(key)):
            by_model = max((order for order, each in enumerate(written) if each == text), default=-1)
            ranks[key] = bool(_ANSWER_NAME.search(key)), by_model, isinstance(value, str), len(text)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def intermediate_shown(trace: Trace) -> Iterator[Finding]:
    kept = _kept_texts(trace, trace.states)
    shown = [c for id, c in trace.calls.items() if id in trace.answers and not c.record.calls_tools]
    for call in shown:
        reader = next((later for later in trace.calls.values() if _reads(later, call)), None)
        if reader and _is_superseded(call, shown, kept, trace):
            record = call.record
            evidence = (
                f"{quote(call.text)} was shown as an answer, because {record.verdict.reason}, "
                f"but it was only an input to the model in {reader.record.node}."
            )
            yield Finding("intermediate-shown", evidence, _unmark(call, trace), record.node, record.model)


def _kept_texts(trace: Trace, states: Sequence[Mapping[str, Any]]) -> list[str]:
    """What the graph has put under its answer key in these states of the turn, oldest first."""

    def held(state: Mapping[str, Any]) -> list[str]:
        values = [state.get(trace.answer_key)] if trace.answer_key else state.values()
        return [text.strip() for value in values for text in texts_in(value) if text.strip()]

    given = set(held(states[0])) if states else set()
    return list(dict.fromkeys(text for state in states for text in held(state) if text not in given))


def _reads(later: Call, call: Call) -> bool:
    # A plan is often split into its steps before it is passed on.
    lines = (line.lstrip("-*0123456789.) ").strip() for line in call.text.splitlines())
    pieces = [call.text, *(line for line in lines if len(line) >= _DISTINCTIVE)]
    return later.started > call.ended and any(piece and piece in later.prompt for piece in pieces)


def _is_superseded(call: Call, shown: list[Call], kept: list[str], trace: Trace) -> bool:
    """Whether the turn's answer is something else. A grader also reads the answer, and must not count."""
    later = [each for each in shown if each.started > call.ended]
    if any(call.text in text for text in kept):
        # Kept in the conversation, it may be one of several speakers. Only its node's name can tell.
        return bool(_PREPARING_NAME.search(call.record.node)) and bool(later or call.text not in kept[-1])
    if later and (last := later[-1].record).node == call.record.node and last.task != call.record.task:
        return False  # the answer node has had another go
    return bool(later) or (bool(kept) and not any(text in call.text for text in kept))


def _unmark(call: Call, trace: Trace) -> str:
    if "tag" in call.record.verdict.reason:
        return (
            f"Take the answer tag off the call in {call.record.node}. Only the answer's call should have it."
        )
    if call.record.node in trace.policy.answer_nodes:
        return f"Tag this call 'nostream', or take {call.record.node} out of answer_nodes."
    return "Tag this call 'nostream'."


def late_citation(trace: Trace) -> Iterator[Finding]:
    """Sources that any answer still follows may be that answer's."""
    remarks = {id for id, call in trace.calls.items() if call.record.calls_tools}
    starts: dict[str, int] = {}
    for position, token in trace.of(Token):
        if token.message in trace.answers and token.message not in remarks:
            starts.setdefault(token.message, position)
    if trace.turn.status != "done" or not starts:
        return
    message, began = list(starts.items())[-1]
    seen: set[bytes] = set()
    for position, citation in trace.of(Citation):
        new = {to_json(doc) for doc in citation.docs} - seen
        seen |= new
        if new and position > began:
            yield Finding(
                "late-citation",
                f"Sources came after the answer {quote(trace.answers[message].text)} had begun.",
                "Call cite() where the documents are retrieved, before the model is called.",
                trace.tasks[citation.task].name,
            )
