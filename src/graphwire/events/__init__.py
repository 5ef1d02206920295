"""The event protocol: its types, its JSON, its rules and its fold."""

from graphwire.events.encoding import from_json, to_json, to_sse
from graphwire.events.fold import fold
from graphwire.events.merging import merge_text
from graphwire.events.order import OrderChecker, check_events
from graphwire.events.parts import OpenParts
from graphwire.events.schema import json_schema
from graphwire.events.types import (
    PROTOCOL,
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
    Terminal,
    Token,
    Tool,
    Usage,
)
from graphwire.events.view import Turn, View

__all__ = [
    "PROTOCOL",
    "Citation",
    "Data",
    "Done",
    "Error",
    "Event",
    "Interrupt",
    "Message",
    "OpenParts",
    "OrderChecker",
    "Paused",
    "Reasoning",
    "Stage",
    "Start",
    "State",
    "Task",
    "Terminal",
    "Token",
    "Tool",
    "Turn",
    "Usage",
    "View",
    "check_events",
    "fold",
    "from_json",
    "json_schema",
    "merge_text",
    "to_json",
    "to_sse",
]
