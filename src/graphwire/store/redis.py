"""A store in Redis Streams, which many machines can share. Its steps are in redis.lua."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, cast

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from graphwire.errors import SetupError, StoreUnavailable
from graphwire.store.base import (
    FORMAT,
    PAGE_BYTES,
    Append,
    Claim,
    Ending,
    Run,
    Store,
    Thread,
    Verdict,
    check_format,
)

_TIMEOUT = 2.0


class RedisStore(Store):
    """Needs one primary, of version 6.2 or later. Apps that share it each take their own `prefix`."""

    def __init__(self, url: str, *, prefix: str = "graphwire:") -> None:
        self._prefix = prefix
        try:
            self._client = redis.Redis.from_url(
                url,
                socket_timeout=_TIMEOUT,
                socket_connect_timeout=_TIMEOUT,
                # A pooled connection may have died with a restart. Every step is safe to repeat.
                retry=Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
            )
        except ValueError as error:
            raise SetupError(f"The Redis URL is not valid: {error}.") from None
        self._script = self._client.register_script(
            files("graphwire.store").joinpath("redis.lua").read_text()
        )
        # A newer format stops the start. A server that is down for now does not.
        with suppress(StoreUnavailable):
            self.thread("")

    def _step(self, name: str, *values: str | bytes | float | None) -> Any:
        try:
            return self._script(args=[self._prefix, FORMAT, name, *("" if v is None else v for v in values)])
        except redis.RedisError as error:
            if str(error).startswith("FORMAT "):
                check_format(int(str(error).split()[1]), f"Redis, under {self._prefix!r},")
            raise StoreUnavailable("The store cannot be used just now.") from error

    def claim(self, claim: Claim) -> Verdict:
        values = claim.run, claim.thread, claim.user, claim.lease, claim.key, claim.max_runs
        outcome, run, thread = self._step("claim", *values, 1 if claim.deletes else None)
        return Verdict(outcome.decode(), run.decode(), _thread(thread))

    def release(self, run: str) -> None:
        self._step("release", run)

    def append(self, appends: Sequence[Append]) -> list[bool]:
        return list(map(bool, self._step("append", *(value for each in appends for value in _flat(each)))))

    def renew(self, runs: Sequence[str], lease: float) -> None:
        self._step("renew", lease, *runs)

    def cancel(self, run: str) -> None:
        self._step("cancel", run)

    def halted(self, runs: Sequence[str]) -> list[str]:
        return [id.decode() for id in self._step("halted", *runs)]

    def read(self, cursors: Sequence[tuple[str, int]]) -> list[bytes]:
        return list(self._step("read", PAGE_BYTES, *(value for cursor in cursors for value in cursor)))

    def runs(self, runs: Sequence[str]) -> list[Run | None]:
        rows = msgspec.json.decode(self._step("runs", *runs))
        return [_run(id, row) if row[0] else None for id, row in zip(runs, rows, strict=True)]

    def thread(self, thread: str) -> Thread | None:
        row = self._step("thread", thread)
        return _thread(row) if row[0] else None

    def turns(self, thread: str, first: int, last: int) -> list[str]:
        return [id.decode() for id in self._step("turns", thread, first, last)]

    def notes(self, thread: str) -> list[str]:
        return [note for notes in self._step("notes", thread) for note in msgspec.json.decode(notes)]

    def threads(self, user: str | None, before: tuple[int, str] | None, limit: int) -> list[Thread]:
        cursor = before and f"{before[0]:018d}{before[1]}"
        return [_thread(row) for row in self._step("threads", user, cursor, limit)]

    def assign(self, thread: str, user: str) -> None:
        self._step("assign", thread, user)

    def delete(self, thread: str, holder: str) -> None:
        self._step("delete", thread, holder)

    def close(self) -> None:
        self._client.connection_pool.disconnect(inuse_connections=False)


def _flat(append: Append) -> tuple[str | bytes | float | None, ...]:
    notes = msgspec.json.encode(append.notes) if append.notes else None
    head = append.run, append.after, append.last, append.frames, notes, append.ending
    if (opening := append.opening) is None:
        return *head, None, None, None, None
    return *head, opening.turn, 1 if opening.continues else None, opening.branch_at, opening.title


def _run(id: str, row: list[Any]) -> Run:
    thread, turn, continues, at, length, ending, expired = row
    return Run(
        id, thread, int(turn or 0), bool(continues), float(at or 0), int(length), ending or None, expired
    )


def _thread(row: list[bytes]) -> Thread:
    id, user, title, updated, turn, last, ending, active = (value.decode() for value in row)
    how = cast(Ending | None, ending or None)
    return Thread(
        id, user or None, title, int(updated or 0), int(turn or 0), last or None, how, active or None
    )
