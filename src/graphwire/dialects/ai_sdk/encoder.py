"""Events as UI message chunks.

A turn is one assistant message, with the id of its first run, and one step. That lets `reset-step` take back
any of it, even text from before a pause.
"""

from collections.abc import Iterable, Iterator

from graphwire.dialects.ai_sdk import parts
from graphwire.dialects.ai_sdk.tools import ONLY_ON_7, Tools, input_delta
from graphwire.dialects.ask import Json, Replies
from graphwire.dialects.encoder import Encoder, TextKind
from graphwire.dialects.fields import present, usage_fields
from graphwire.dialects.settings import Settings
from graphwire.dialects.turn import user_message_id
from graphwire.events import Citation, Data, Error, Paused, Reasoning, Start, State, Task, Terminal, Token
from graphwire.events.view import MessageView, Part, StepView, TaskView, ToolView

_KINDS: dict[TextKind, str] = {Reasoning: "reasoning", Token: "text"}
_RETRACTED = "The answer was rewritten, which AI SDK 6 cannot show. Load the chat again to see it."


class AiSdkEncoder(Encoder):
    def __init__(self, settings: Settings, replies: Replies | None = None) -> None:
        super().__init__(settings)
        self._tools = Tools(settings.ai_sdk, replies or Replies())
        self._questions: dict[str, bool] = {}
        """Those that are data parts, and whether each is pending."""
        self._begun = False

    def catch_up(self) -> None:
        """Begins the message anew, and draws what was recalled."""
        self._begin()
        self.send({"type": "start-step"})
        self._draw()

    def _begin(self) -> None:
        self.send({"type": "start", "messageId": self.turn.view.id, "messageMetadata": self._metadata()})
        self._begun = not self.recalling

    def _metadata(self) -> Json:
        view = self.turn.view
        usage = view.usage and usage_fields(view.usage)
        error = view.error and {"code": view.error.code, "message": view.error.message, "ref": view.error.ref}
        # The client merges metadata, so only a null clears the error of a run that was retried.
        return {**present(run=view.run, status=view.status, usage=usage), "error": error}

    def run_starts(self, event: Start) -> None:
        if self._begun:
            self.send({"type": "message-metadata", "messageMetadata": self._metadata()})
        else:
            self._begin()
        if event is self.turn.start:
            self.send({"type": "start-step"})
        self._tools.resume()
        self._set_pending([id for id, pending in self._questions.items() if pending], False)

    def _set_pending(self, questions: Iterable[str], pending: bool) -> None:
        for id in questions:
            self._questions[id] = pending
            self.send(parts.interrupt(self.turn.asked[id], pending=pending))

    def text_opens(self, message: MessageView, kind: TextKind) -> Json:
        self._send_edge(message, kind, "start")
        return {"type": f"{_KINDS[kind]}-delta", "id": message.id}

    def text_closes(self, message: MessageView, kind: TextKind) -> None:
        self._send_edge(message, kind, "end")

    def _send_edge(self, message: MessageView, kind: TextKind, edge: str) -> None:
        metadata = parts.provider_metadata(message)
        self.send({"type": f"{_KINDS[kind]}-{edge}", "id": message.id, "providerMetadata": metadata})

    def text_is_taken_back(self) -> None:
        if self.settings.ai_sdk == 6 and not self.recalling:
            self.fail(Error("retracted", _RETRACTED, self.turn.view.run))
        else:
            super().text_is_taken_back()

    def task_changes(self, event: Task) -> None:
        if task := self.turn.task(event.id):
            self.send(parts.progress(task))

    def step_changes(self, step: StepView) -> None:
        self.send(parts.progress(step))

    def card_changes(self, card: ToolView, args_delta: str | None) -> None:
        self._tools.see(card)
        if args_delta and card.args_text != args_delta:
            self.send(input_delta(card, args_delta))
        elif card.status != "waiting":  # only the pause tells what it waits for
            self._send_card(card, new=False)

    def _send_card(self, card: ToolView, *, new: bool) -> None:
        for chunk in self._tools.chunks(card, self._tools.part(self.turn, card), new=new):
            self.send(chunk)

    def value_arrives(self, event: Citation | Data | State) -> None:
        for chunk in [parts.state(self.turn.state)] if isinstance(event, State) else self._parts(event):
            self.send(chunk)

    def redraw(self) -> None:
        self.unsend_stale()
        self.send({"type": "reset-step", **ONLY_ON_7})
        self._draw()

    def _draw(self) -> None:
        for part in self.turn.parts():
            if isinstance(part, MessageView):
                self._draw_text(part)
            elif isinstance(part, ToolView):
                self._send_card(part, new=True)
            else:
                for chunk in self._parts(part):
                    self.send(chunk)
        for chunk in self._loose_parts():
            self.send(chunk)

    def _draw_text(self, message: MessageView) -> None:
        for kind, text in _texts(message):
            self.send({**self.text_opens(message, kind), "delta": text})
            if self.open_kind(message.id) is not kind:
                self.text_closes(message, kind)

    def run_ends(self, event: Terminal) -> None:
        if isinstance(event, Paused):
            self._ask()
        self.send({"type": "finish-step"})
        status, metadata = self.turn.view.status, self._metadata()
        if status in ("done", "paused"):
            reason = "stop" if status == "done" else "tool-calls"
            self.send({"type": "finish", "finishReason": reason, "messageMetadata": metadata})
        else:
            self.send({"type": "message-metadata", "messageMetadata": metadata})
            self.send(
                {"type": "error", "errorText": event.message}
                if isinstance(event, Error)
                else {"type": "abort"}
            )
        self.send_line(b"[DONE]")

    def _ask(self) -> None:
        others = self._tools.pause(self.turn)
        for card in self.turn.cards():
            if card.status == "waiting":
                self._send_card(card, new=False)
        self._set_pending([question.id for question in others], True)

    def messages(self) -> list[Json]:
        start = self.turn.start
        said = [{"type": "text", "text": start.message}] if start.message else []
        shown = [each for part in self.turn.parts() for each in self._parts(part)]
        answer = [{"type": "step-start"}, *shown, *self._loose_parts()]
        return [
            {"id": user_message_id(start), "role": "user", "parts": said},
            {"id": start.run, "role": "assistant", "metadata": self._metadata(), "parts": answer},
        ]

    def _parts(self, part: Part) -> list[Json]:
        match part:
            case TaskView() | StepView():
                return [parts.progress(part)]
            case Citation():
                return parts.sources(part)
            case Data():
                return [parts.custom(part)]
            case ToolView():
                return [self._tools.part(self.turn, part)]
        state = "streaming" if part.status == "streaming" else "done"
        fields = {"state": state, "providerMetadata": parts.provider_metadata(part)}
        return [{"type": _KINDS[kind], "text": text, **fields} for kind, text in _texts(part)]

    def _loose_parts(self) -> Iterator[Json]:
        if self.turn.state:
            yield parts.state(self.turn.state)
        for id, pending in self._questions.items():
            yield parts.interrupt(self.turn.asked[id], pending=pending and self.turn.view.status == "paused")


def _texts(message: MessageView) -> list[tuple[TextKind, str]]:
    both: list[tuple[TextKind, str]] = [(Reasoning, message.reasoning), (Token, message.text)]
    return [(kind, text) for kind, text in both if text]
