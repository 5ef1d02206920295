"""A store in one SQLite file, which the workers of one machine can share."""

import copy
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from importlib.resources import files
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from graphwire.errors import SetupError
from graphwire.store import frames, sqlite_file
from graphwire.store.base import (
    FORMAT,
    PAGE_BYTES,
    Append,
    Claim,
    Run,
    Store,
    Thread,
    Verdict,
    check_format,
    judge,
)

_Db = sqlite3.Connection
_THREADS = "SELECT id, user, title, updated, turn, last, ending, active FROM gw_threads"
_SERIAL = "(SELECT serial FROM gw_runs WHERE id = ?)"
_LENGTH = "coalesce((SELECT max(last) FROM gw_appends WHERE run = serial), 0)"
# With no such run to be found, the row breaks a constraint and is left out.
_APPEND = f"""INSERT OR IGNORE INTO gw_appends
              VALUES ((SELECT serial FROM gw_runs WHERE id = ? AND ending IS NULL AND {_LENGTH} = ?), ?, ?)"""
_ROW = attrgetter("run", "after", "last", "frames")
_LISTED = "(SELECT value FROM json_each(?))"


class SqliteStore(Store):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        try:
            sqlite_file.create(self.path, self._set_up)
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"Cannot open the store {self.path}: {error}.") from error
        self._db = sqlite_file.Connection(self.path, waits=True)
        self._quick = sqlite_file.Connection(self.path, waits=False)

    def _set_up(self, db: _Db) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS gw_format (version INTEGER PRIMARY KEY)")
        check_format(_one(db, "SELECT max(version) FROM gw_format") or FORMAT, str(self.path))
        db.execute("INSERT OR IGNORE INTO gw_format VALUES (?)", (FORMAT,))
        db.executescript(files("graphwire.store").joinpath("sqlite.sql").read_text())

    def without_waiting(self) -> Store:
        twin = copy.copy(self)
        twin._db = self._quick
        return twin

    def claim(self, claim: Claim) -> Verdict:
        return self._db.run(lambda db: _claim(db, claim), write=True)

    def release(self, run: str) -> None:
        self._db.run(lambda db: _release(db, run), write=True)

    def append(self, appends: Sequence[Append]) -> list[bool]:
        return self._db.run(lambda db: _append_all(db, appends), write=True)

    def renew(self, runs: Sequence[str], lease: float) -> None:
        self._write(f"UPDATE gw_runs SET expires = ? WHERE id IN {_LISTED}", time.time() + lease, _json(runs))

    def cancel(self, run: str) -> None:
        self._write("UPDATE gw_runs SET cancelled = 1 WHERE id = ?", run)

    def halted(self, runs: Sequence[str]) -> list[str]:
        going = "SELECT 1 FROM gw_runs r WHERE r.id = value AND ending IS NULL AND NOT cancelled"
        rows = self._rows(f"SELECT value FROM json_each(?) WHERE NOT EXISTS ({going})", _json(runs))
        return [id for (id,) in rows]

    def read(self, cursors: Sequence[tuple[str, int]]) -> list[bytes]:
        return self._db.run(lambda db: [_page(db, run, after) for run, after in cursors])

    def runs(self, runs: Sequence[str]) -> list[Run | None]:
        columns = f"id, thread, turn, continues, branch_at, {_LENGTH}, ending, expires"
        rows = self._rows(f"SELECT {columns} FROM gw_runs WHERE id IN {_LISTED}", _json(runs))
        now = time.time()
        found = {
            id: Run(id, thread, turn, bool(continues), at, length, ending, ending is None and expires < now)
            for id, thread, turn, continues, at, length, ending, expires in rows
        }
        return [found.get(id) for id in runs]

    def thread(self, thread: str) -> Thread | None:
        return self._db.run(lambda db: _thread(db, thread))

    def turns(self, thread: str, first: int, last: int) -> list[str]:
        where = "thread = ? AND listed_turn BETWEEN ? AND ? ORDER BY listed_turn, serial"
        return [id for (id,) in self._rows(f"SELECT id FROM gw_runs WHERE {where}", thread, first, last)]

    def notes(self, thread: str) -> list[str]:
        rows = self._rows("SELECT notes FROM gw_notes WHERE thread = ? ORDER BY run, last", thread)
        return [note for (notes,) in rows for note in msgspec.json.decode(notes)]

    def threads(self, user: str | None, before: tuple[int, str] | None, limit: int) -> list[Thread]:
        whose, owner = ("", ()) if user is None else ("user = ? AND", (user,))
        where = f"{whose} updated > 0 AND (updated, id) < (?, ?) ORDER BY updated DESC, id DESC LIMIT ?"
        rows = self._rows(f"{_THREADS} WHERE {where}", *owner, *(before or (1 << 62, "")), limit)
        return [Thread(*row) for row in rows]

    def assign(self, thread: str, user: str) -> None:
        sql = """INSERT INTO gw_threads (id, user, updated) VALUES (?, ?, ?) ON CONFLICT (id)
                 DO UPDATE SET user = excluded.user, updated = iif(updated, updated, excluded.updated)"""
        self._write(sql, thread, user, time.time_ns() // 1000)

    def delete(self, thread: str, holder: str) -> None:
        self._db.run(lambda db: _delete(db, thread, holder), write=True)

    def close(self) -> None:
        self._quick.close()
        self._db.close()

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self._db.run(lambda db: db.execute(sql, values).fetchall())

    def _write(self, sql: str, *values: object) -> None:
        self._db.run(lambda db: db.execute(sql, values).fetchall(), write=True)


def _json(values: Sequence[str]) -> str:
    return msgspec.json.encode(values).decode()


def _one(db: _Db, sql: str, *values: object) -> Any:
    rows = db.execute(sql, values).fetchall()
    return rows[0][0] if rows else None


def _thread(db: _Db, id: str) -> Thread | None:
    rows = db.execute(f"{_THREADS} WHERE id = ?", (id,)).fetchall()
    return Thread(*rows[0]) if rows else None


def _claim(db: _Db, claim: Claim) -> Verdict:
    now, same_key, running = time.time(), None, 0
    thread = _thread(db, claim.thread) or Thread(claim.thread, claim.user)
    if claim.key is not None:
        same_key = _one(db, "SELECT id FROM gw_runs WHERE thread = ? AND key = ?", claim.thread, claim.key)
    if claim.max_runs is not None:
        live = "user = ? AND ending IS NULL AND expires > ?"
        running = _one(db, f"SELECT count(*) FROM gw_runs WHERE {live}", claim.user, now)
    verdict = judge(claim, thread, same_key, running)
    if verdict.outcome == "claimed" and thread.active is None:
        db.execute(
            "INSERT INTO gw_runs (id, thread, user, key, expires) VALUES (?, ?, ?, ?, ?)",
            (claim.run, claim.thread, claim.user, claim.key, now + claim.lease),
        )
        db.execute(
            """INSERT INTO gw_threads (id, user, active) VALUES (?, ?, ?)
               ON CONFLICT (id) DO UPDATE SET active = excluded.active""",
            (claim.thread, claim.user, claim.run),
        )
    return verdict


def _release(db: _Db, run: str) -> None:
    if thread := _one(db, f"DELETE FROM gw_runs WHERE id = ? AND {_LENGTH} = 0 RETURNING thread", run):
        db.execute("DELETE FROM gw_threads WHERE id = ? AND updated = 0", (thread,))
        db.execute("UPDATE gw_threads SET active = NULL WHERE id = ?", (thread,))


def _append_all(db: _Db, appends: Sequence[Append]) -> list[bool]:
    added = 0
    for changes_thread, group in groupby(appends, _changes_thread):
        if not changes_thread:
            added += db.executemany(_APPEND, map(_ROW, group)).rowcount
            continue
        for append in group:
            if db.execute(_APPEND, _ROW(append)).rowcount:
                added += 1
                _update_thread(db, append)
    if added == len(appends):
        return [True] * added
    sql = f"SELECT frames FROM gw_appends WHERE run = {_SERIAL} AND last = ?"
    return [_one(db, sql, append.run, append.last) == append.frames for append in appends]


def _changes_thread(append: Append) -> bool:
    return bool(append.opening or append.notes or append.ending)


def _update_thread(db: _Db, append: Append) -> None:
    sql = "SELECT serial, thread, turn, continues FROM gw_runs WHERE id = ?"
    ((serial, thread, turn, continues),) = db.execute(sql, (append.run,))
    now, ending = time.time_ns() // 1000, append.ending
    if opening := append.opening:
        turn, continues = opening.turn, opening.continues
        sql = "UPDATE gw_runs SET turn = ?, continues = ?, branch_at = ? WHERE serial = ?"
        db.execute(sql, (turn, continues, opening.branch_at, serial))
        sql = "UPDATE gw_threads SET title = iif(title = '', ?, title), updated = ? WHERE id = ?"
        db.execute(sql, (opening.title, now, thread))
    if ending == "complete" or (opening and not continues):
        db.execute("DELETE FROM gw_notes WHERE thread = ?", (thread,))
    if append.notes and ending != "complete":
        db.execute(
            "INSERT INTO gw_notes VALUES (?, ?, ?, ?)", (thread, serial, append.last, _json(append.notes))
        )
    if ending:
        if not continues:
            sql = "UPDATE gw_runs SET listed_turn = NULL WHERE thread = ? AND listed_turn >= ?"
            db.execute(sql, (thread, turn))
        db.execute("UPDATE gw_runs SET ending = ?, listed_turn = turn WHERE serial = ?", (ending, serial))
        sql = "UPDATE gw_threads SET updated = ?, turn = ?, last = ?, ending = ?, active = NULL WHERE id = ?"
        db.execute(sql, (now, turn, append.run, ending, thread))


def _page(db: _Db, run: str, after: int) -> bytes:
    sql = f"SELECT frames FROM gw_appends WHERE run = {_SERIAL} AND last > ? ORDER BY last"
    with closing(db.execute(sql, (run, after))) as rows:
        return frames.page((row[0] for row in rows), PAGE_BYTES)


def _delete(db: _Db, thread: str, holder: str) -> None:
    if db.execute("DELETE FROM gw_threads WHERE id = ? AND active = ?", (thread, holder)).rowcount:
        db.execute(
            "DELETE FROM gw_appends WHERE run IN (SELECT serial FROM gw_runs WHERE thread = ?)", (thread,)
        )
        db.execute("DELETE FROM gw_runs WHERE thread = ?", (thread,))
        db.execute("DELETE FROM gw_notes WHERE thread = ?", (thread,))
