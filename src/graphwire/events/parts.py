"""The messages, tools and tasks that a turn has open, and the events that close them."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec.structs import replace

from graphwire.events.types import Event, Message, Start, Task, Tool

Ending = Literal["waiting", "failed", "cancelled"]

_UNFINISHED = ("start", "preparing", "running", "waiting")


class OpenParts:
    """Each unfinished part's latest event, oldest part first."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.messages: dict[str, Message] = {}
        self.tools: dict[str, Tool] = {}
        self.tasks: dict[str, Task] = {}
        for event in events:
            self.see(event)

    def see(self, event: Event) -> None:
        parts: Any
        if type(event) is Message:
            parts = self.messages
        elif type(event) is Task:
            parts = self.tasks
        elif type(event) is Tool:
            parts = self.tools
        else:
            if type(event) is Start and event.resumes is None:
                self.messages, self.tools, self.tasks = {}, {}, {}
            return
        if event.status in _UNFINISHED:
            parts[event.id] = event
        else:
            parts.pop(event.id, None)

    def closing(self, ending: Ending) -> list[Event]:
        """What must precede a terminal event: inner parts first, and the text kept."""
        if not (self.messages or self.tools or self.tasks):
            return []
        events: list[Event] = [replace(message, status="stopped") for message in self.messages.values()]
        for tool in self.tools.values():
            status: Ending = "cancelled" if ending == "failed" and tool.status != "running" else ending
            if status != tool.status:
                events.append(Tool(tool.id, tool.task, tool.name, status))
        events += [replace(t, status=ending) for t in reversed(self.tasks.values()) if t.status != ending]
        return events
