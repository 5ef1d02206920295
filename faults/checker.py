"""Judges what clients saw against the graph's ledger. It shares no code with graphwire.

Each rule yields `(guarantee, what happened)`.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from faults.evidence import Evidence
from faults.journal import SECRET, TERMINAL

__all__ = ["GUARANTEES", "Evidence", "Violation", "check"]

GUARANTEES = (
    "lost",
    "doubled",
    "reordered",
    "terminal",
    "approval",
    "claimed",
    "secret",
    "foreign",
    "answer",
)
_USER = re.compile(rb"user\d+")
_UNSTORED_CODES = ("store_unavailable",)
_CODES_OF_THE_DELETED = ("not_found", "worker_lost")
_STATUSES = (0, 200, 204, 404, 409, 502, 503)


class Violation(NamedTuple):
    guarantee: str
    what: str


def check(evidence):
    found = []
    for run in evidence.runs.values():
        deleted = run.thread in evidence.deleted
        for rule in (_positions, _replay, _ending, _unstored):
            found += [Violation(kind, f"{run.thread} {run.id}: {what}") for kind, what in rule(run, deleted)]
    for tag, runs in evidence.turns.items():
        for rule in (_text, _progress, _approvals):
            found += [Violation(kind, f"{tag}: {what}") for kind, what in rule(evidence, tag, runs)]
    for thread, exchanges in evidence.threads.items():
        for rule in (_left_free, _free_at_once, _privacy, _answers):
            found += [Violation(kind, f"{thread}: {what}") for kind, what in rule(exchanges)]
    unasked = evidence.payments().keys() - evidence.turns.keys()
    return found + [Violation("approval", f"{tag}: paid in a turn that nobody saw") for tag in unasked]


def _disorder(got, wanted):
    """How a sequence differs from the one it should be."""
    if got == wanted:
        return None
    if len(set(got)) < len(got):
        return "doubled"
    return "reordered" if got != sorted(got) else "lost"


def _positions(run, deleted):
    """Every connection goes on from where it asked, and all readers get the same bytes at a position."""
    for exchange, frames in run.readings:
        got = [exchange.after, *(frame.position for frame in frames if frame.position is not None)]
        if kind := _disorder(got, list(range(exchange.after, exchange.after + len(got)))):
            yield kind, f"positions {got[1:]} came after {exchange.after}"
        for frame in frames:
            if frame.position is not None and frame != run.log[frame.position]:
                yield "lost", f"position {frame.position} has held two different events"


def _replay(run, deleted):
    """At the end the log still has all that anyone saw, and a deleted one has nothing."""
    replays = [(exchange, frames) for exchange, frames in run.readings if exchange.purpose == "replay"]
    if not replays:
        yield "lost", "it was never read again"
    elif deleted and replays[-1][0].status != 404:
        yield "answer", "it can be read after its thread was deleted"
    elif not deleted and replays[-1][1] != list(run.log.values()):
        yield "lost", f"clients saw {len(run.log)} events, and the replay has {len(replays[-1][1])}"


def _ending(run, deleted):
    types = [event["type"] for event in run.events]
    endings = [type for type in types if type in TERMINAL]
    refused = any(each.purpose == "follow" and each.status == 404 for each, _ in run.readings)
    if types[:1] != ["start"] or types.count("start") > 1:
        yield "reordered", f"it does not have one start, at its head: {types}"
    if len(endings) > 1 or (endings and types[-1] not in TERMINAL):
        yield "terminal", f"it goes on after its ending: {types}"
    if not endings and not (deleted and refused):
        yield "terminal", "it never ended"


def _unstored(run, deleted):
    """Only an error that says the log is out of reach may lack a position. Nothing follows it."""
    for _, frames in run.readings:
        stored = sum(frame.position is not None for frame in frames)
        if not (rest := [frame.event for frame in frames[stored:]]):
            continue
        if any(frame.position is None for frame in frames[:stored]):
            yield "terminal", "stored events came after unstored ones"
        if any(event["type"] not in ("message", "task", "tool", "error") for event in rest):
            yield "lost", f"content was sent without being stored: {rest}"
        endings = [frame.event for frame in frames if frame.event["type"] in TERMINAL]
        allowed = _UNSTORED_CODES + (_CODES_OF_THE_DELETED if deleted else ())
        if len(endings) > 1 or any(event.get("code") not in allowed for event in endings):
            yield "terminal", f"one connection ended in {endings}"


def _text(evidence, tag, runs):
    """Each message is a beginning of what the model said, and a complete turn shows all of it once."""
    said = evidence.deeds(tag, "said")
    if len(said) > len(runs):
        yield "doubled", f"the model ran {len(said)} times in {len(runs)} runs"
    texts, whole = defaultdict(str), said[0] if said else ""
    for event in (event for run in runs for event in run.of_type("token", "message")):
        if event["type"] == "token":
            texts[event["message"]] += event["text"]
        elif event["status"] in ("retracted", "replaced"):
            texts[event["id"]] = event.get("text", "")
    shown = list(filter(None, texts.values()))
    if len(shown) > 1:
        yield "doubled", f"it shows several answers: {shown}"
    elif not whole.startswith(text := "".join(shown)) or (runs[-1].ending == "complete" and text != whole):
        places = [whole.find(f"{word} ") for word in text.split()]
        yield _disorder(places, None), f"it shows {text!r}, and the model said {whole!r}"


def _progress(evidence, tag, runs):
    """No step comes twice, even when its node runs again. Only a run that broke off may lack some."""
    steps = [event["value"]["step"] for run in runs for event in run.of_type("data")]
    counted = max(map(int, evidence.deeds(tag, "counted")), default=0)
    wanted = list(range(counted if runs[0].ending in ("complete", "paused") else len(steps)))
    if kind := _disorder(steps, wanted):
        yield kind, f"its progress was {steps}, of {counted} steps"


def _approvals(evidence, tag, runs):
    """One answer for each asking. It is applied once, and again only by a retry that the user asked for."""
    for resumed, count in Counter(run.resumes for run in runs if run.resumes).items():
        if count > 1:
            yield "approval", f"{count} runs went on from {resumed}"
    allowed, answers, paid = Counter(), [], Counter(evidence.deeds(tag, "paid"))
    for before, run in pairwise(runs):
        if ("resume" in run.request) != (before.ending == "paused"):
            yield "approval", f"{run.request} was taken after a run that ended as {before.ending}"
        answers = list(run.request.get("resume", {}).values()) or answers
        allowed.update(answers)
    if paid - allowed:
        yield "approval", f"paid {dict(paid)}, and users allowed {dict(allowed)}"
    if answers and runs[-1].ending == "complete" and not paid:
        yield "approval", "it was approved and completed, and nothing was paid"


def _left_free(exchanges):
    """At the end, each thread takes a claim. A deleted one has left no checkpoint to be refused for."""
    probes = [each for each in exchanges if each.purpose == "probe"]
    code = probes[-1].json().get("code") if probes else None
    if code != "not_pending":
        yield "answer" if code == "not_found" else "claimed", f"its last request got {code}"
    if any(each.purpose == "history" and "active" in each.json() for each in exchanges):
        yield "claimed", "it still has an active run"


def _free_at_once(exchanges):
    """Users send a message only after an ending. Unless some claim went astray before, the thread is free."""
    for each in sorted(exchanges, key=lambda each: each.began):
        if each.purpose == "start" and each.status != 200 and (each.status or each.end != "cut"):
            if "message" in each.body and each.json().get("code") == "thread_busy":
                yield "claimed", "it was busy after its run had ended"
            return


def _privacy(exchanges):
    for each in exchanges:
        wire = each.head + each.received
        if SECRET.encode() in wire:
            yield "secret", f"{each.method} {each.path} sent {wire[wire.index(SECRET.encode()) :][:40]!r}"
        if others := set(_USER.findall(wire)) - {each.user.encode()}:
            yield "foreign", f"{each.user} was sent something of {others}"
        if each.purpose == "pry" and each.is_definite and each.status != 404:
            yield "foreign", f"a stranger's {each.method} {each.path} got {each.status}"


def _answers(exchanges):
    for each in exchanges:
        if each.end == "silence":
            yield "answer", f"{each.method} {each.path} hung"
        elif each.status not in _STATUSES:
            yield "answer", f"{each.method} {each.path} got {each.status}: {each.received[:200]!r}"
