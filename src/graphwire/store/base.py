"""What a store keeps, and the few atomic steps that it offers. The logic on top is in `graphwire.runs`.

- A thread has at most one active run. A claim makes it; its last append, or a release, frees the thread.
- A run's log only grows, and only at the position that the writer names. That fences off a stale owner.
- Every write may be repeated, so a caller that lost the reply simply asks again.
- Any method may raise `StoreUnavailable`. None waits for long.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from graphwire.errors import SetupError

FORMAT = 1
PAGE_BYTES = 128 * 1024

Ending = Literal["paused", "complete", "cancelled", "error"]
Outcome = Literal["claimed", "joined", "busy", "foreign", "crowded"]


class Thread(Struct, frozen=True):
    """`turn`, `last` and `ending` describe the latest finished run."""

    id: str
    user: str | None
    title: str = ""
    updated: int = 0
    """Microseconds since the epoch. Zero while the thread is only a claim that may yet be released."""
    turn: int = 0
    last: str | None = None
    ending: Ending | None = None
    active: str | None = None


class Run(Struct, frozen=True):
    id: str
    thread: str
    turn: int = 0
    continues: bool = False
    branch_at: float = 0
    length: int = 0
    ending: Ending | None = None
    expired: bool = False
    """It is active, and its owner has stopped renewing the lease."""


class Claim(Struct, frozen=True):
    run: str
    thread: str
    user: str | None
    """None is the app itself, which may use any thread."""
    lease: float
    key: str | None = None
    max_runs: int | None = None
    deletes: bool = False
    """It is taken to make room, so a store that is full grants it if it can."""


class Verdict(Struct, frozen=True):
    outcome: Outcome
    run: str
    """The new run, the one that has the same key, or the one in the way."""
    thread: Thread


class Opening(Struct, frozen=True):
    """Comes with a run's first events. A run that opens a turn replaces, when it ends, any from there on."""

    turn: int
    continues: bool
    branch_at: float
    title: str
    """Kept if the thread has none."""


class Append(Struct, frozen=True):
    """The events at positions `after + 1` to `last`, as SSE frames."""

    run: str
    after: int
    last: int
    frames: bytes
    notes: Sequence[str] = ()
    opening: Opening | None = None
    ending: Ending | None = None


class WouldBlock(Exception):
    """The step changed nothing, and would have had to wait."""


class Store(ABC):
    """Safe to call from any thread."""

    def without_waiting(self) -> "Store | None":
        """The same data for an event loop: a store that raises `WouldBlock` where this one would wait."""
        return None

    @abstractmethod
    def claim(self, claim: Claim) -> Verdict: ...

    @abstractmethod
    def release(self, run: str) -> None:
        """Undoes the claim of a run that has no events."""

    @abstractmethod
    def append(self, appends: Sequence[Append]) -> list[bool]:
        """One transaction. False for a run that has ended, is gone or has another length."""

    @abstractmethod
    def renew(self, runs: Sequence[str], lease: float) -> None: ...

    @abstractmethod
    def cancel(self, run: str) -> None:
        """Asks the run's owner to stop it."""

    @abstractmethod
    def halted(self, runs: Sequence[str]) -> list[str]:
        """Those that are cancelled, ended or gone."""

    @abstractmethod
    def read(self, cursors: Sequence[tuple[str, int]]) -> list[bytes]:
        """For each run and position, whole appends from the one that holds the next event: about a page."""

    @abstractmethod
    def runs(self, runs: Sequence[str]) -> list[Run | None]: ...

    @abstractmethod
    def thread(self, thread: str) -> Thread | None: ...

    @abstractmethod
    def turns(self, thread: str, first: int, last: int) -> list[str]:
        """The finished runs of these turns, oldest first. Turns count from 1."""

    @abstractmethod
    def notes(self, thread: str) -> list[str]:
        """The open turn's notes."""

    @abstractmethod
    def threads(self, user: str | None, before: tuple[int, str] | None, limit: int) -> list[Thread]:
        """One user's threads or all, by falling `(updated, id)`."""

    @abstractmethod
    def assign(self, thread: str, user: str) -> None:
        """Sets the owner, and adds the thread if it is new."""

    @abstractmethod
    def delete(self, thread: str, holder: str) -> None:
        """Removes the thread with all its runs, if `holder` is still its active run."""

    @abstractmethod
    def close(self) -> None:
        """Lets go of connections. The next call opens them again."""


def judge(claim: Claim, thread: Thread, same_key: str | None, running: int) -> Verdict:
    """The rules of a claim, given the run with the same key and the user's number of live runs."""
    if thread.active == claim.run:
        return Verdict("claimed", claim.run, thread)
    if claim.user is not None and thread.user != claim.user:
        # A thread that is only a claim belongs to nobody yet.
        return Verdict("foreign" if thread.updated else "busy", thread.active or "", thread)
    if same_key is not None:
        return Verdict("joined", same_key, thread)
    if thread.active is not None:
        return Verdict("busy", thread.active, thread)
    if claim.max_runs is not None and running >= claim.max_runs:
        return Verdict("crowded", "", thread)
    return Verdict("claimed", claim.run, thread)


def check_format(found: int, where: str) -> None:
    if found > FORMAT:
        raise SetupError(
            f"{where} holds graphwire's format {found}, and this version reads up to format {FORMAT}. "
            "Upgrade graphwire, or use another store."
        )
