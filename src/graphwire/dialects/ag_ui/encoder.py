"""Events as AG-UI events."""

from collections.abc import Mapping, Sequence
from typing import Any

from graphwire.dialects.ag_ui import outcome
from graphwire.dialects.ag_ui.areas import Areas
from graphwire.dialects.ag_ui.calls import Calls
from graphwire.dialects.ag_ui.request import RunAgentInput, own_results
from graphwire.dialects.ag_ui.snapshots import Snapshots
from graphwire.dialects.ask import Json
from graphwire.dialects.encoder import Encoder, TextKind
from graphwire.dialects.fields import about, content, present
from graphwire.dialects.settings import Settings
from graphwire.dialects.turn import user_message_id
from graphwire.events import Citation, Data, Done, Error, Start, State, Task, Terminal, Token
from graphwire.events.view import MessageView, Part, StepView, ToolView


class AgUiEncoder(Encoder):
    def __init__(
        self, settings: Settings, request: RunAgentInput, results: Mapping[str, Json] | None = None
    ) -> None:
        super().__init__(settings)
        self._request = request
        self._own_results = dict(own_results(request.messages)) if results is None else results
        self._areas = Areas(self.send)
        self._calls = Calls(self.send, self._own_results)
        self._snapshots = Snapshots(request.messages, None)
        self._owners: dict[str, str | None] = {}
        self._client_has_state = isinstance(request.state, dict)
        self._earlier_state: Mapping[str, Any] | None = None

    def for_earlier_turn(self) -> "AgUiEncoder":
        """One that is only to `recall`, and give `messages`."""
        return AgUiEncoder(self.settings, RunAgentInput("", "", []), self._own_results)

    def catch_up(self, history: Sequence[Json], state: Mapping[str, Any]) -> None:
        """The client may show any part of the run, or nothing. So it is first set back to the run's start."""
        self._snapshots = Snapshots(self._request.messages, history)
        self._earlier_state = state

    def run_starts(self, event: Start) -> None:
        self._areas.run_starts()
        self.send({**outcome.run_started(self._request), "metadata": {"run": event.run}})
        if self._earlier_state is not None and not self.recalling:
            self.redraw()
            self._send_state({**self._earlier_state, **self.turn.state})

    def text_opens(self, message: MessageView, kind: TextKind) -> Json:
        # An answer is the served graph's, wherever it was written.
        owner = self._areas.owner(message.task) if message.role == "subtask" else None
        owner = self._owners.setdefault(message.id, owner)
        if kind is Token:
            fields = present(role="assistant", subagentRunId=owner, metadata=about(message))
            self.send({"type": "TEXT_MESSAGE_START", "messageId": message.id, **fields})
            return {"type": "TEXT_MESSAGE_CONTENT", "messageId": message.id}
        id = _reasoning_id(message)
        if not self.recalling:
            self._snapshots.reasoning.add(id)
        self.send(present(type="REASONING_START", messageId=id, subagentRunId=owner))
        self.send(
            present(type="REASONING_MESSAGE_START", messageId=id, role="reasoning", subagentRunId=owner)
        )
        return {"type": "REASONING_MESSAGE_CONTENT", "messageId": id}

    def text_closes(self, message: MessageView, kind: TextKind) -> None:
        if kind is Token:
            self.send({"type": "TEXT_MESSAGE_END", "messageId": message.id, "metadata": about(message)})
        else:
            self.send({"type": "REASONING_MESSAGE_END", "messageId": _reasoning_id(message)})
            self.send({"type": "REASONING_END", "messageId": _reasoning_id(message)})

    def task_changes(self, event: Task) -> None:
        self._areas.see(event)

    def step_changes(self, step: StepView) -> None:
        self._send_activity(step)

    def card_changes(self, card: ToolView, args_delta: str | None) -> None:
        if not self._calls.show(self.turn, card, self._areas.owner(card.task), args_delta):
            self.stale = True

    def value_arrives(self, event: Citation | Data | State) -> None:
        if isinstance(event, Citation):
            self._send_activity(event)
        elif isinstance(event, State):
            self._send_state(event.values)
        else:
            origin = {"id": event.id, "task": event.task}
            fields = present(subagentRunId=self._areas.owner(event.task), metadata=origin)
            self.send({"type": "CUSTOM", "name": event.name or "data", "value": event.value, **fields})

    def _send_activity(self, part: StepView | Citation) -> None:
        self.send({"type": "ACTIVITY_SNAPSHOT", "messageId": part.id, **self._activity(part)})

    def _activity(self, part: StepView | Citation) -> Json:
        kind = "stage" if isinstance(part, StepView) else "citation"
        return present(activityType=kind, content=content(part), subagentRunId=self._areas.owner(part.task))

    def _send_state(self, values: Mapping[str, Any]) -> None:
        """A patch leaves the client's own keys alone."""
        if not values or self.recalling:
            return
        if self._client_has_state:
            paths = ("/" + key.replace("~", "~0").replace("/", "~1") for key in values)
            pairs = zip(paths, values.values(), strict=True)
            self.send(
                {"type": "STATE_DELTA", "delta": [{"op": "add", "path": p, "value": v} for p, v in pairs]}
            )
        else:
            self.send({"type": "STATE_SNAPSHOT", "snapshot": values})
            self._client_has_state = True

    def redraw(self) -> None:
        for frame in self._snapshots.frames(self.messages()):
            self.send(frame)

    def run_ends(self, event: Terminal) -> None:
        if isinstance(event, Error):
            self.send(outcome.error(event))
        elif isinstance(event, Done):
            self.send(outcome.done(self._request, event))
        else:
            for card in self.turn.cards():
                if card.status == "waiting":
                    self.card_changes(card, None)
            self.freshen()
            self.send(outcome.paused(self._request, self.turn, self._areas, self._calls))

    def messages(self) -> list[Json]:
        start = self.turn.start
        user = {"id": user_message_id(start), "role": "user", "content": start.message or ""}
        return [user, *(message for part in self.turn.parts() for message in self._messages(part))]

    def _messages(self, part: Part) -> list[Json]:
        match part:
            case MessageView():
                return self._texts(part)
            case ToolView():
                return self._calls.messages(self.turn, part)
            case StepView() | Citation():
                return [{"id": part.id, "role": "activity", **self._activity(part)}]
        return []

    def _texts(self, message: MessageView) -> list[Json]:
        owner = present(subagentRunId=self._owners.get(message.id))
        thought = {"id": _reasoning_id(message), "role": "reasoning", "content": message.reasoning, **owner}
        said = {"id": message.id, "role": "assistant", "content": message.text, **owner}
        return [each for each in (thought, {**said, "metadata": about(message)}) if each["content"]]


def _reasoning_id(message: MessageView) -> str:
    return f"reasoning-{message.id}"
