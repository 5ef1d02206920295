"""Takes a thread for a run, and takes it back from a worker that died."""

import secrets
import time
from dataclasses import dataclass

from msgspec.structs import replace

from graphwire.errors import NotFound, Refusal, ThreadBusy, TooManyRuns
from graphwire.events import OpenParts
from graphwire.runs import log, telemetry
from graphwire.runs.execution import Past, Request
from graphwire.runs.history import open_turn, read_events
from graphwire.store import Append, Claim, Opening, Run, Store, Thread, Verdict, frames

WORKER_LOST = "worker_lost", "The server that ran this stopped answering."


@dataclass(slots=True)
class Admission:
    """A claimed thread, and what its new run must know."""

    claim: Claim
    thread: Thread
    request: Request
    past: Past | None
    opening: Opening

    def know_blank(self) -> None:
        """The thread has no checkpoint, so the run need not look for work that was left unfinished."""
        self.past = Past("", completed=True)


def new_id(kind: str) -> str:
    """The time comes first, so that the runs of one moment are neighbours in a store's index."""
    return f"{kind}_{time.time_ns() // 1_000_000:011x}{secrets.token_hex(8)}"


def made_at(id: str) -> float:
    """The time in an id, rounded down."""
    return int(id.partition("_")[2][:11], 16) / 1000


def hold(store: Store, claim: Claim) -> Verdict:
    """The verdict is `claimed` or `joined`; anything else is raised."""
    verdict = store.claim(claim)
    if verdict.outcome in ("busy", "joined") and recover(store, store.runs([verdict.run])[0]):
        verdict = store.claim(claim)
    match verdict.outcome:
        case "foreign":
            raise NotFound("There is no such thread.")
        case "busy":
            raise ThreadBusy("This thread has an active run. Wait for it to end, or cancel it.")
        case "crowded":
            raise TooManyRuns(f"You have {claim.max_runs} active runs, which is the limit.")
    return verdict


def admit(store: Store, claim: Claim, request: Request) -> Admission | str:
    """Gives the id of the first run instead, if the claim repeats its key."""
    verdict = hold(store, claim)
    if verdict.outcome == "joined":
        return verdict.run
    thread, request = verdict.thread, replace(request, user=claim.user)
    continues = request.continues and thread.ending not in (None, "complete")
    opening = Opening(thread.turn + (not continues), continues, time.time(), "")
    if request.replaces is not None and not request.continues:
        try:
            replaced = _first_run(store, thread, request.replaces)
        except Refusal:
            store.release(claim.run)
            raise
        # The new turn stands where the old one stood, also when it is replaced in its turn.
        opening = Opening(replaced.turn, False, replaced.branch_at, "")
        request = replace(request, branch_at=replaced.branch_at)
    return Admission(claim, thread, request, _past(store, thread, continues), opening)


def _first_run(store: Store, thread: Thread, id: str) -> Run:
    (run,) = store.runs([id])
    if run is None or store.turns(thread.id, run.turn, run.turn)[:1] != [id]:
        raise NotFound("`replaces` must name the first run of one of this thread's turns.")
    return run


def _past(store: Store, thread: Thread, continues: bool) -> Past | None:
    if thread.last is None:
        return None
    if not continues:
        return Past(thread.last, thread.ending == "complete")
    return Past(thread.last, False, read_events(store, open_turn(store, thread)), store.notes(thread.id))


def recover(store: Store, run: Run | None) -> bool:
    """Ends the run if its lease has run out. Many may try at once; the log takes one ending."""
    if run is None or not run.expired:
        return False
    thread = store.thread(run.thread)
    if thread is None or not run.length:
        store.release(run.id)
        return True
    earlier = open_turn(store, thread) if run.continues else []
    closing = OpenParts(read_events(store, [*earlier, run.id])).closing("failed")
    events = [*closing, log.failure(*WORKER_LOST, run.id, thread.id, thread.user)]
    last = run.length + len(events)
    if store.append([Append(run.id, run.length, last, frames.encode(events, run.length), ending="error")])[0]:
        telemetry.count_ending("error", events[-1])
    return True
