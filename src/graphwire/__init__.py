"""Turn any LangGraph graph, unchanged, into one small, stable event stream."""

from typing import TYPE_CHECKING

from graphwire.errors import (
    BadInput,
    GraphwireError,
    NotFound,
    NotPending,
    PublicError,
    Refusal,
    SetupError,
    StoreUnavailable,
    ThreadBusy,
    TooLarge,
    TooManyRuns,
    UnsupportedVersion,
)
from graphwire.events import (
    Citation,
    Data,
    Done,
    Error,
    Event,
    Interrupt,
    Message,
    Paused,
    Reasoning,
    Stage,
    Start,
    State,
    Task,
    Token,
    Tool,
    Usage,
    fold,
    to_json,
    to_sse,
)
from graphwire.lazy import on_first_use
from graphwire.policy import Policy
from graphwire.runs.limits import Limits

if TYPE_CHECKING:
    from graphwire.browser import browser_tool
    from graphwire.http import PUBLIC
    from graphwire.progress import cite, stage
    from graphwire.store import MemoryStore, SqliteStore, Store
    from graphwire.web import Page
    from graphwire.wire import Wire
else:
    __getattr__ = on_first_use(
        globals(),
        {
            "graphwire.browser": ("browser_tool",),
            "graphwire.http": ("PUBLIC",),
            "graphwire.progress": ("cite", "stage"),
            "graphwire.store": ("MemoryStore", "SqliteStore", "Store"),
            "graphwire.web": ("Page",),
            "graphwire.wire": ("Wire",),
        },
    )

__all__ = [
    "PUBLIC",
    "BadInput",
    "Citation",
    "Data",
    "Done",
    "Error",
    "Event",
    "GraphwireError",
    "Interrupt",
    "Limits",
    "MemoryStore",
    "Message",
    "NotFound",
    "NotPending",
    "Page",
    "Paused",
    "Policy",
    "PublicError",
    "Reasoning",
    "Refusal",
    "SetupError",
    "SqliteStore",
    "Stage",
    "Start",
    "State",
    "Store",
    "StoreUnavailable",
    "Task",
    "ThreadBusy",
    "Token",
    "TooLarge",
    "TooManyRuns",
    "Tool",
    "UnsupportedVersion",
    "Usage",
    "Wire",
    "browser_tool",
    "cite",
    "fold",
    "stage",
    "to_json",
    "to_sse",
]
