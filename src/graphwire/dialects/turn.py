"""One turn as far as it has come: its fold, and what its questions mean to a stock client."""

from collections.abc import Collection, Iterable
from typing import Any

from graphwire.events import Event, Interrupt, Reasoning, Start, State, Token, Tool, Turn, merge_text
from graphwire.events.fold import TurnFold
from graphwire.events.view import MessageView, Part, StepView, TaskView, ToolView


def user_message_id(start: Start) -> str:
    """A turn that a native client began may have no id for its user message."""
    return start.message_id or f"{start.run}-user"


class TurnState:
    def __init__(self, start: Start, browser_tools: Collection[str], events: Iterable[Event] = ()) -> None:
        self.start = start
        self.state: dict[str, Any] = {}
        self.asked: dict[str, Interrupt] = {}
        """Every question of the turn, answered or not."""
        self.text: list[Token | Reasoning] = []
        """Not folded until it is needed, so that a token costs one append."""
        self._fold = TurnFold(start)
        self._browser_tools = browser_tools
        self._ran: set[str] = set()
        self._browser_calls: dict[str, str] = {}
        self._asked_args: dict[str, Any] = {}
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        match event:
            case Token() | Reasoning():
                self.text.append(event)
                return
            case State():
                self.state.update(event.values)
            case Tool(status="running"):
                self._ran.add(event.id)
            case Interrupt():
                self._note(event)
        self._fold.apply(event)

    def abandon(self) -> None:
        self._fold.abandon()

    @property
    def view(self) -> Turn:
        """Without its parts."""
        return self._fold.turn

    @property
    def pending(self) -> list[Interrupt]:
        return self.view.questions if self.view.status == "paused" else []

    def parts(self) -> list[Part]:
        self._fold_text()
        return self._fold.finish().parts

    def cards(self) -> list[ToolView]:
        return [part for part in self.parts() if isinstance(part, ToolView)]

    def message(self, id: str) -> MessageView | None:
        self._fold_text()
        return self._fold.find(MessageView, id)

    def task(self, id: str) -> TaskView | None:
        return self._fold.find(TaskView, id)

    def card(self, id: str) -> ToolView | None:
        return self._fold.find(ToolView, id)

    def step(self, task: str, stage: str) -> StepView | None:
        return self._fold.find(StepView, task, stage)

    def steps(self, task: str) -> list[StepView]:
        return self._fold.steps[task]

    def _fold_text(self) -> None:
        if self.text:
            for event in merge_text(self.text):
                self._fold.apply(event)
            self.text.clear()

    def arguments(self, card: ToolView) -> Any:
        """What the policy shows, or else what a question about the call has told the user anyway."""
        asked = self._asked_args.get(card.id)
        return asked if card.args is None or card.id in self._browser_calls else card.args

    def runs_in_browser(self, card: ToolView) -> bool:
        return card.name in self._browser_tools

    def was_handed_over(self, card: ToolView) -> bool:
        return card.id in self._browser_calls

    def browser_call(self, question: Interrupt) -> str | None:
        """The card whose result answers this question."""
        card = question.tools[0] if question.tools else ""
        return card if self._browser_calls.get(card) == question.id else None

    def _note(self, question: Interrupt) -> None:
        self.asked[question.id] = question
        cards = [card for id in question.tools or () if (card := self.card(id))]
        # A question before the tool starts is a gate, such as an approval. The call is the tool's own first.
        if len(cards) == 1 and self.runs_in_browser(cards[0]) and cards[0].id in self._ran:
            if self._browser_calls.setdefault(cards[0].id, question.id) == question.id:
                self._asked_args[cards[0].id] = _call_arguments(question.value)
            return
        for card, call in zip(cards, described_calls(question), strict=False):
            self._asked_args[card.id] = call.get("args")


def described_calls(question: Interrupt) -> list[dict[str, Any]]:
    """The calls in one of LangChain's approval requests, in the order of `question.tools`."""
    match question.value:
        case {"type": "tool_approval"}:
            calls = [question.value]
        case {"action_requests": [*calls], "review_configs": _}:
            pass
        case _:
            return []
    matched = len(calls) == len(question.tools or ()) and all(isinstance(call, dict) for call in calls)
    return calls if matched else []


def _call_arguments(value: Any) -> dict[str, Any]:
    match value:
        case {"type": "tool", "tool_call": {"args": dict() as args}}:
            return args
    return value if isinstance(value, dict) else {"value": value}
