"""Connections to a SQLite file that several processes share."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from graphwire.errors import StoreUnavailable
from graphwire.store.base import WouldBlock

PATIENCE = 3.0

_T = TypeVar("_T")


def is_locked(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def connect(path: Path, *, waits: bool) -> sqlite3.Connection:
    """A commit survives the death of the process, and costs no `fsync`."""
    db = sqlite3.connect(path, timeout=PATIENCE if waits else 0, check_same_thread=False)
    db.execute("PRAGMA synchronous = NORMAL")
    if not waits:
        # Folding the journal into the file does sync, so it is mostly left to the connection that may wait.
        db.execute("PRAGMA wal_autocheckpoint = 8000")
    return db


def create(path: Path, set_up: Callable[[sqlite3.Connection], object]) -> None:
    """Makes the file, private to this user, while other workers may be doing the same."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Closing any descriptor of a file drops the process's locks on it, so an existing one is not opened.
    if not path.exists():
        path.touch(mode=0o600)
    deadline = time.monotonic() + 3 * PATIENCE
    while True:
        db = sqlite3.connect(path, timeout=PATIENCE)
        try:
            db.execute("PRAGMA journal_mode = WAL")
            set_up(db)
            db.commit()
            return
        except sqlite3.OperationalError as error:
            # A change of journal mode does not wait for the lock.
            if not is_locked(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        finally:
            db.close()


class Connection:
    """One connection, used by one thread at a time, and opened anew after a fork."""

    def __init__(self, path: Path, *, waits: bool) -> None:
        self._path, self._waits = path, waits
        self._lock = threading.Lock()
        self._open: dict[int, sqlite3.Connection] = {}

    def run(self, step: Callable[[sqlite3.Connection], _T], *, write: bool = False) -> _T:
        if not self._lock.acquire(timeout=PATIENCE if self._waits else 0):
            raise StoreUnavailable("The store is locked.") if self._waits else WouldBlock
        try:
            db = self._open.get(os.getpid()) or self._connect()
            if not write:
                return step(db)
            with db:
                db.execute("BEGIN IMMEDIATE")
                return step(db)
        except sqlite3.Error as error:
            if is_locked(error) and not self._waits:
                raise WouldBlock from None
            raise StoreUnavailable("The store cannot be used just now.") from error
        finally:
            self._lock.release()

    def _connect(self) -> sqlite3.Connection:
        db = self._open[os.getpid()] = connect(self._path, waits=self._waits)
        return db

    def close(self) -> None:
        with self._lock:
            if db := self._open.pop(os.getpid(), None):
                db.close()
