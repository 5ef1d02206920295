"""Turns a stock client's approvals and tool results into resume values, and never guesses one."""

from collections.abc import Sequence
from typing import Any

from graphwire.dialects.ask import Replies, Verdict
from graphwire.dialects.turn import TurnState, described_calls
from graphwire.events import Interrupt


def approvals(turn: TurnState) -> dict[str, tuple[str, Interrupt]]:
    """For each card that waits for a yes or a no: the id of that approval, and its question."""
    found: dict[str, tuple[str, Interrupt]] = {}
    for question in turn.pending:
        cards = question.tools or ()
        if question.approval and not turn.browser_call(question) and found.keys().isdisjoint(cards):
            found |= dict(zip(cards, ((id, question) for id in _approval_ids(question)), strict=True))
    return found


def _approval_ids(question: Interrupt) -> list[str]:
    return [f"{question.id}:{index}" for index in range(len(question.tools or ()))]


def answers(turn: TurnState, replies: Replies) -> dict[str, Any]:
    """Resume values by interrupt id. A question with no whole answer is left out, and will be asked again."""
    found: dict[str, Any] = {}
    for question in turn.pending:
        verdicts = [replies.verdicts[id] for id in _approval_ids(question) if id in replies.verdicts]
        if question.id in replies.values:
            found[question.id] = _value(question, replies.values[question.id])
        elif card := turn.browser_call(question):
            if card in replies.results:
                found[question.id] = replies.results[card]
        elif question.approval and question.id in replies.dismissed:
            found[question.id] = _decide(question, [Verdict(False)])
        elif question.approval and verdicts and len(verdicts) == len(question.tools or ()):
            found[question.id] = _decide(question, verdicts)
    # Clients repeat old answers beside new ones. Any other id goes on, to be refused by name.
    strays = (id for id in replies.values if id not in found and not (found and id in turn.asked))
    return found | dict.fromkeys(strays)


def _value(question: Interrupt, value: Any) -> Any:
    """`{"approved": false}` is how stock components say no, and a graph would find it truthy."""
    if question.approval and not any(
        type(each) is type(value) and each == value for each in question.options or ()
    ):
        match value:
            case bool():
                return _decide(question, [Verdict(value)])
            case {"approved": bool() as approved} if value.keys() <= {"approved", "reason"}:
                reason = value.get("reason")
                return _decide(question, [Verdict(approved, reason if isinstance(reason, str) else None)])
    return value


def _decide(question: Interrupt, verdicts: Sequence[Verdict]) -> Any:
    """One verdict for each gated call, or one for all. Only LangChain's requests can be approved in part."""
    assert question.options
    approve, reject = question.options
    calls = described_calls(question)
    if calls and reject == {"type": "reject"}:
        return _decision(verdicts[0])
    if calls and reject == {"decisions": [{"type": "reject"}] * len(calls)}:
        each = verdicts if len(verdicts) == len(calls) else [verdicts[0]] * len(calls)
        return {"decisions": [_decision(verdict) for verdict in each]}
    return approve if all(verdict.approved for verdict in verdicts) else reject


def _decision(verdict: Verdict) -> dict[str, str]:
    if verdict.approved:
        return {"type": "approve"}
    return {"type": "reject", "message": verdict.reason} if verdict.reason else {"type": "reject"}
