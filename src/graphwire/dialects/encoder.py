"""What both dialects do alike: follow one turn, keep its text apart, and notice when text is taken back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from graphwire.dialects.ask import Json
from graphwire.dialects.settings import Settings
from graphwire.dialects.turn import TurnState
from graphwire.events import (
    PROTOCOL,
    Citation,
    Data,
    Done,
    Error,
    Event,
    Message,
    OpenParts,
    Paused,
    Reasoning,
    Stage,
    Start,
    State,
    Task,
    Terminal,
    Token,
    Tool,
    merge_text,
    to_json,
)
from graphwire.events.view import MessageView, StepView, ToolView

TextKind = type[Token] | type[Reasoning]

_NOT_STARTED = Start("", "", PROTOCOL)
_LONGEST_LIVE_BATCH = 32


class Encoder(ABC):
    """One response. It may be given a turn's earlier events to `recall`, then encodes the rest of one run."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.turn = TurnState(_NOT_STARTED, ())
        self.over = False
        """The response is complete."""
        self.recalling = False
        self.stale = False
        """The client shows something that only `redraw` can put right."""
        self._frames: list[bytes] = []
        self._stale_from = 0
        self._open = OpenParts()
        self._lanes: dict[str, tuple[TextKind, bytes]] = {}
        """For each message, the kind of text that is open and the start of its next frame."""

    def recall(self, events: Sequence[Event]) -> None:
        """Follows events without sending anything."""
        self.recalling = True
        self._follow(merge_text(events))
        self._frames.clear()
        self.recalling = self.stale = self.over = False

    def encode(self, events: Sequence[Event]) -> bytes:
        self._follow(merge_text(events) if len(events) > _LONGEST_LIVE_BATCH else events)
        self.freshen()
        frames = b"".join(self._frames)
        self._frames.clear()
        return frames

    def fail(self, error: Error) -> None:
        """Ends the response before its run has ended. These clients would read a bare end as success."""
        self._follow([*self._open.closing("failed"), error])

    def send(self, frame: Json) -> None:
        self.send_line(to_json(frame))

    def send_line(self, line: bytes) -> None:
        self._frames.append(b"data: %b\n\n" % line)

    def open_kind(self, message: str) -> TextKind | None:
        return self._lanes[message][0] if message in self._lanes else None

    def _follow(self, events: Sequence[Event]) -> None:
        for event in events:
            if type(event) is Token or type(event) is Reasoning:
                lane = self._lanes.get(event.message)
                if lane is None or lane[0] is not type(event):
                    lane = self._open_lane(event.message, type(event))
                self.turn.text.append(event)
                self._frames.append(b"%b%b}\n\n" % (lane[1], to_json(event.text)))
                continue
            self._see(event)
            if self.over and not self.recalling:
                return

    def _open_lane(self, id: str, kind: TextKind) -> tuple[TextKind, bytes]:
        """A part opens with its first text, so reasoning comes first and nothing is shown empty."""
        message = self.turn.message(id)
        assert message is not None
        self._close_lane(message)
        head = to_json(self.text_opens(message, kind))
        lane = self._lanes[id] = kind, b'data: %b,"delta":' % head[:-1]
        return lane

    def _close_lane(self, message: MessageView) -> None:
        if lane := self._lanes.pop(message.id, None):
            self.text_closes(message, lane[0])

    def _see(self, event: Event) -> None:
        self._open.see(event)
        if type(event) is Message:
            self._message(event)
        elif type(event) is Task:
            self._task(event)
        elif isinstance(event, Paused | Done | Error):
            self.freshen()
            self.turn.apply(event)
            self.run_ends(event)
            self.over = True
        else:
            if type(event) is Start and self.turn.start is _NOT_STARTED:
                self.turn = TurnState(event, self.settings.browser_tools)
            self.turn.apply(event)
            self._show(event)

    def _show(self, event: Event) -> None:
        match event:
            case Start():
                self.run_starts(event)
            case Stage() if step := self.turn.step(event.task, event.stage):
                self.step_changes(step)
            case Tool() if card := self.turn.card(event.id):
                self.card_changes(card, event.args_delta)
            case Citation() | Data() | State():
                self.value_arrives(event)

    def _message(self, event: Message) -> None:
        message = self.turn.message(event.id)
        shown = message is not None and bool(message.text or message.reasoning or event.text)
        self.turn.apply(event)
        if message is not None:
            self._close_lane(message)
        if shown and event.status in ("replaced", "retracted"):
            self.text_is_taken_back()

    def _task(self, event: Task) -> None:
        before = [(step, step.progress) for step in self.turn.steps(event.id)]
        self.turn.apply(event)
        if event.status == "start":
            self.task_changes(event)
        for step, progress in before:
            if step.progress != progress:
                self.step_changes(step)
        if event.status != "start":
            self.task_changes(event)

    def freshen(self) -> None:
        """Once for a batch, however much of it was taken back."""
        if self.stale and not self.recalling and not self.over:
            self.stale = False
            self.redraw()

    def text_is_taken_back(self) -> None:
        if not self.stale:
            self.stale, self._stale_from = True, len(self._frames)

    def unsend_stale(self) -> None:
        """Drops the frames made since text was taken back."""
        del self._frames[self._stale_from :]

    @abstractmethod
    def run_starts(self, event: Start) -> None: ...

    @abstractmethod
    def text_opens(self, message: MessageView, kind: TextKind) -> Json:
        """Gives the frame that carries each piece of this text, less its `delta`."""

    @abstractmethod
    def text_closes(self, message: MessageView, kind: TextKind) -> None: ...

    @abstractmethod
    def task_changes(self, event: Task) -> None: ...

    @abstractmethod
    def step_changes(self, step: StepView) -> None: ...

    @abstractmethod
    def card_changes(self, card: ToolView, args_delta: str | None) -> None: ...

    @abstractmethod
    def value_arrives(self, event: Citation | Data | State) -> None: ...

    @abstractmethod
    def redraw(self) -> None:
        """Makes the client show the turn as it stands, whatever it showed."""

    @abstractmethod
    def run_ends(self, event: Terminal) -> None: ...

    @abstractmethod
    def messages(self) -> list[Json]:
        """The turn as the client's own messages, the user's first."""
