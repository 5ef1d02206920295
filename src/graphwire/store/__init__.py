"""Where runs are kept: the event log, the claim on each thread, and its owner."""

from graphwire.store.base import Append, Claim, Ending, Opening, Run, Store, Thread, Verdict, WouldBlock
from graphwire.store.memory import MemoryStore
from graphwire.store.sqlite import SqliteStore
from graphwire.store.urls import DEFAULT_STORE, open_store

__all__ = [
    "DEFAULT_STORE",
    "Append",
    "Claim",
    "Ending",
    "MemoryStore",
    "Opening",
    "Run",
    "SqliteStore",
    "Store",
    "Thread",
    "Verdict",
    "WouldBlock",
    "open_store",
]
