"""The checker can fail: each guarantee is broken inside a real server, and the campaign must say which."""

import asyncio
import subprocess
import sys

import pytest
from msgspec.structs import replace

import graphwire
from faults import graph, visits
from faults.campaign import Plan, conduct
from faults.checker import GUARANTEES
from faults.journal import LEDGER_VARIABLE
from faults.rigs import front
from faults.visitor import Site
from graphwire import Data, Done, MemoryStore, Policy, Token, Wire
from graphwire.http import routes
from graphwire.runs.recording import Recording
from graphwire.store import frames, memory
from tests.support import lab
from tests.support.servers import ROOT, in_thread


def wrapping(owner, name, wrapper):
    """`wrapper` gets the real function, then its arguments."""

    def sabotage(patch):
        real = getattr(owner, name)
        patch.setattr(owner, name, lambda *args: wrapper(real, *args))

    return sabotage


def before_the_log(edit):
    """Positions stay in order, so only the ledger can give this away."""
    return wrapping(Recording, "_pack", lambda real, run, events: real(run, [*edit(events)]))


def on_reconnect(shift):
    return wrapping(routes, "_position", lambda real, call: real(call) and real(call) + shift)


def in_text(old, new):
    def edit(events):
        return (replace(e, text=e.text.replace(old, new) or " ") if type(e) is Token else e for e in events)

    return edit


def backwards_progress(events):
    return (replace(e, value={**e.value, "step": -e.value["step"]}) if type(e) is Data else e for e in events)


def swapped_frames(real, page, after):
    first, *rest = real(page, after).split(b"\n\n")
    return b"\n\n".join([*rest[:1], first, *rest[1:]]) if len(rest) > 2 else real(page, after)


def no_ending(real, events, after):
    return real([Token(" ", "", "") if type(event) is Done else event for event in events], after)


def unclaimed(real, claim, thread, *rest):
    return real(claim, replace(thread, active=None), *rest)


def rewritten(real, store, cursors):
    return [page.replace(b'"protocol":1', b'"protocol":2') for page in real(store, cursors)]


CHAT, APPROVALS, PRYING = (visits.chat,), (visits.race_approvals,), (visits.be_pried_on,)
SABOTAGE = {
    "a reconnect skips an event": ("lost", CHAT, on_reconnect(+1)),
    "a word never reaches the log": ("lost", CHAT, before_the_log(in_text("字0 ", ""))),
    "the log changes after it was read": ("lost", CHAT, wrapping(MemoryStore, "read", rewritten)),
    "a reconnect repeats an event": ("doubled", CHAT, on_reconnect(-1)),
    "a word is stored twice": ("doubled", CHAT, before_the_log(in_text("字0 ", "字0 字0 "))),
    "frames change places": ("reordered", CHAT, wrapping(frames, "skip", swapped_frames)),
    "progress runs backwards": ("reordered", CHAT, before_the_log(backwards_progress)),
    "two endings": ("terminal", CHAT, before_the_log(lambda all: all + [e for e in all if type(e) is Done])),
    "no ending": ("terminal", CHAT, wrapping(frames, "encode", no_ending)),
    "a claim does not keep others out": ("approval", APPROVALS, wrapping(memory, "judge", unclaimed)),
    "a node pays twice": (
        "approval",
        APPROVALS,
        wrapping(graph, "_record", lambda real, *deed: [real(*deed) for _ in range(1 + (deed[1] == "paid"))]),
    ),
    "a refusal keeps its claim": ("claimed", APPROVALS, wrapping(MemoryStore, "release", lambda *_: None)),
    "a delete removes nothing": (
        "answer",
        (visits.race_deletes,),
        wrapping(graphwire.runs.service, "_delete", lambda *_: None),
    ),
}
KEEP_CLIENTS_WAITING = {"no ending", "a refusal keeps its claim"}
MISCONFIGURED = {
    "reasoning is sent": ("secret", CHAT, {"policy": Policy(reasoning=True)}),
    "state is sent": ("secret", CHAT, {"policy": Policy(state_keys=("private",))}),
    "everyone is one user": ("foreign", PRYING, {"auth": graphwire.PUBLIC}),
}


@pytest.fixture
def broken(program, tmp_path, monkeypatch):
    """The guarantees that a small campaign finds broken."""
    monkeypatch.setenv(LEDGER_VARIABLE, str(tmp_path))

    def campaign(kinds, policy=None, auth=lab.by_header, patience=60):
        wire = Wire(graph.graph, policy, "memory", checkpointer="memory")
        app = wire.asgi(auth=auth, limits=graphwire.Limits(grace=0, lease=600))
        with in_thread(app) as url, front(program, tmp_path, [url]) as nginx:
            plan = Plan(seed=1, runs=20, seconds=60, visitors=8, kinds=kinds)
            result = asyncio.run(conduct(Site(nginx.port, patience), plan, tmp_path))
        return {violation.guarantee for violation in result.violations}

    return campaign


def test_a_sound_server_passes(broken):
    assert broken(visits.KINDS) == set()


@pytest.mark.parametrize("how", SABOTAGE)
def test_a_sabotaged_server_fails(broken, monkeypatch, how):
    guarantee, kinds, sabotage = SABOTAGE[how]
    sabotage(monkeypatch)
    assert guarantee in broken(kinds, patience=6 if how in KEEP_CLIENTS_WAITING else 60)


@pytest.mark.parametrize("how", MISCONFIGURED)
def test_a_server_that_tells_too_much_fails(broken, how):
    guarantee, kinds, options = MISCONFIGURED[how]
    assert guarantee in broken(kinds, **options)


def test_every_guarantee_is_broken_above():
    assert {guarantee for guarantee, *_ in (SABOTAGE | MISCONFIGURED).values()} == set(GUARANTEES)


def test_the_checker_needs_nothing_of_graphwire():
    script = "import sys; sys.modules['graphwire'] = None; import faults.checker"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
