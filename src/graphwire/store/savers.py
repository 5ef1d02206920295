"""LangGraph's own checkpointers: opened by URL, and attached to a copy of the graph."""

import atexit
import copy
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from graphwire.capture.internals import Graph
from graphwire.errors import SetupError
from graphwire.store import sqlite_file
from graphwire.store.base import Store
from graphwire.store.saver_twins import Saver as Saver
from graphwire.store.saver_twins import SharedFileSaver, guarded, with_async
from graphwire.store.sqlite import SqliteStore
from graphwire.store.urls import scheme, sqlite_path

_POSTGRES_SETUP_LOCK = 0x6772617068776972


def attach(graph: Graph, saver: Saver | None = None, *, guard: bool = False) -> Graph:
    """The graph with this saver or its own, fit for both drivers. The caller's graph stays as it was."""
    chosen = saver if saver is not None else graph.checkpointer
    if isinstance(chosen, BaseCheckpointSaver):
        chosen = guarded(with_async(chosen)) if guard else with_async(chosen)
    if chosen is not graph.checkpointer:
        graph = copy.copy(graph)
        graph.checkpointer = chosen
    return graph


def is_durable(saver: object) -> bool:
    if isinstance(saver, SqliteSaver) and not isinstance(saver, SharedFileSaver):
        with saver.lock:
            return bool(saver.conn.execute("PRAGMA database_list").fetchone()[2])
    return isinstance(saver, BaseCheckpointSaver) and not isinstance(saver, InMemorySaver)


def default_saver(store: Store) -> Saver:
    """A file of its own beside the log, so that the two never wait for each other's lock."""
    log = store.path if isinstance(store, SqliteStore) else Path("graphwire.db").absolute()
    return _open_sqlite(log.with_name(f"{log.stem}-checkpoints.db"))


def open_saver(saver: Saver | str) -> Saver:
    if isinstance(saver, BaseCheckpointSaver):
        return saver
    if not isinstance(saver, str):
        raise SetupError(f"`checkpointer` takes a URL or a LangGraph saver, not a {type(saver).__name__}.")
    if saver == "memory":
        return InMemorySaver()
    if scheme(saver) == "sqlite":
        return _open_sqlite(sqlite_path(saver))
    if scheme(saver) in ("postgresql", "postgres"):
        return _open_postgres(saver)
    raise SetupError(
        f"Unknown checkpointer {scheme(saver)!r}. Use memory, sqlite:///relative.db or postgresql://host/db."
    )


def _open_sqlite(path: Path) -> Saver:
    try:
        sqlite_file.create(path, lambda db: SqliteSaver(db).setup())
        return SharedFileSaver(path)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot open the checkpoints in {path}: {error}.") from error


def _open_postgres(url: str) -> Saver:
    try:
        import psycopg
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg.rows import dict_row
        from psycopg_pool import ConnectionPool
    except ImportError as error:
        raise SetupError("A Postgres checkpointer needs: pip install 'graphwire[postgres]'") from error

    options: dict[str, Any] = {"autocommit": True, "row_factory": dict_row, "connect_timeout": 5}
    try:
        with psycopg.Connection[Any].connect(url, **options) as db:
            # Workers start together. Waiting inside Postgres would deadlock with a concurrent index build.
            while not db.execute("SELECT 1 WHERE pg_try_advisory_lock(%s)", (_POSTGRES_SETUP_LOCK,)).rowcount:
                time.sleep(0.05)
            PostgresSaver(db).setup()
    except psycopg.ProgrammingError as error:
        cause = error.diag.message_primary or "the URL is not valid"  # a parser's text may quote the password
        raise SetupError(f"Cannot set up the Postgres checkpointer: {cause}.") from None
    except psycopg.Error as error:
        raise SetupError(f"Cannot reach the Postgres checkpointer: {' '.join(str(error).split())}") from error
    # The check replaces connections that a restart has closed.
    pool: ConnectionPool[Any] = ConnectionPool(
        url,
        kwargs=options,
        min_size=1,
        max_size=10,
        timeout=5,
        check=ConnectionPool.check_connection,
        open=True,
    )
    atexit.register(pool.close)
    saver = PostgresSaver(pool)
    # Its lock guards a lone connection. With a pool, it would only make every run wait in one line.
    saver.lock = threading.Semaphore(pool.max_size)  # type: ignore[assignment]
    return saver
