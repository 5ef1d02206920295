"""What a careful client of each server can show and do, with the server's best options."""

from dataclasses import dataclass, field
from typing import Any

from bench.client import Frame, Request
from bench.protocols import AgUi, Native, Platform


@dataclass
class Screen:
    texts: dict[str, str] = field(default_factory=dict)
    """By message id, as streamed, less what was taken back."""
    owners: dict[str, Any] = field(default_factory=dict)
    """For each message, the task that the server says it belongs to."""
    progress: dict[str, Any] = field(default_factory=dict)
    """For each worker that reported, the task that the server says it was."""
    snapshot: list[str] | None = None
    """The texts of the AI messages in the last whole list of messages."""
    question: str | None = None
    ending: str | None = None
    run: str | None = None
    last_id: str | None = None

    def add(self, message: str, text: str, owner: Any) -> None:
        self.texts[message] = self.texts.get(message, "") + text
        self.owners[message] = owner


class NativeClient(Native):
    def see(self, screen: Screen, frame: Frame) -> None:
        match frame.data:
            case {"type": "start", "run": run}:
                screen.run = run
            case {"type": "token", "message": message, "text": text}:
                screen.add(message, text, frame.data.get("task"))
            case {"type": "message", "status": "retracted", "id": message}:
                del screen.texts[message]
            case {"type": "data", "value": {"working_on": name}, "task": task}:
                screen.progress[name] = task
            case {"type": "interrupt", "id": id}:
                screen.question = id
            case {"type": "done" | "error" | "paused" as ending}:
                screen.ending = f"`{ending}`"

    def approve(self, thread: str, question: str) -> Request:
        return Request(f"/threads/{thread}/runs", {"resume": {question: True}})

    def rejoin(self, thread: str, screen: Screen) -> Request | None:
        return Request(f"/runs/{screen.run}/events", None, (("last-event-id", screen.last_id),))

    def cancel(self, thread: str, screen: Screen) -> Request | None:
        return Request(f"/threads/{thread}/cancel", {})


class AgUiClient(AgUi):
    """ag-ui-langgraph adds two routes: the run, and a health check."""

    def see(self, screen: Screen, frame: Frame) -> None:
        owner = frame.data.get("subagentRunId")
        match frame.data:
            case {"type": "TEXT_MESSAGE_CONTENT", "messageId": message, "delta": text}:
                screen.add(message, text, owner)
            case {"type": "CUSTOM", "value": {"working_on": name}}:
                screen.progress[name] = owner
            case {"type": "MESSAGES_SNAPSHOT", "messages": messages}:
                screen.snapshot = [each["content"] for each in messages if each["role"] == "assistant"]
            case {"type": "RUN_FINISHED", "outcome": {"interrupts": [{"id": id}]}}:
                screen.question = id
            case {"type": "RUN_FINISHED" | "RUN_ERROR" as ending}:
                screen.ending = f"`{ending}`"

    def approve(self, thread: str, question: str) -> Request:
        return self.run(thread, resume=[{"interruptId": question, "status": "resolved", "payload": True}])

    def rejoin(self, thread: str, screen: Screen) -> Request | None:
        return None

    def cancel(self, thread: str, screen: Screen) -> Request | None:
        return None


class PlatformClient(Platform):
    def __init__(self) -> None:
        modes = ["messages-tuple", "custom", "values"]
        super().__init__(
            stream_mode=modes, stream_resumable=True, on_disconnect="continue", multitask_strategy="reject"
        )

    def see(self, screen: Screen, frame: Frame) -> None:
        mode, _, namespace = frame.name.partition("|")
        match mode, frame.data:
            case "metadata", {"run_id": run}:
                screen.run = run
            case "messages", [message, _] if text := self.text(frame):
                screen.add(message["id"], text, namespace or None)
            case "custom", {"working_on": name}:
                screen.progress[name] = namespace or None
            case "values", {"__interrupt__": [{"id": id}]}:
                screen.question = id
            case "values", {"messages": messages} if not namespace:
                screen.snapshot = [each["content"] for each in messages if each["type"] == "ai"]
            case "error" | "end", _:
                screen.ending = f"`{mode}`"

    def approve(self, thread: str, question: str) -> Request:
        return self.run(thread, command={"resume": {question: True}})

    def rejoin(self, thread: str, screen: Screen) -> Request | None:
        path = f"/threads/{thread}/runs/{screen.run}/stream"
        return Request(path, None, (("last-event-id", screen.last_id),))

    def cancel(self, thread: str, screen: Screen) -> Request | None:
        return Request(f"/threads/{thread}/runs/{screen.run}/cancel?action=interrupt", {})


CLIENTS = {Native: NativeClient, AgUi: AgUiClient, Platform: PlatformClient}
