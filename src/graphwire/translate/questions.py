"""Turns interrupts into questions: who asked, which tool calls wait on them, and which answers are known."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from graphwire.capture.signals import Left, Question
from graphwire.events import Interrupt
from graphwire.events.values import plain
from graphwire.policy import Policy
from graphwire.translate.cards import Card, Cards
from graphwire.translate.ids import digest
from graphwire.translate.memory import AskerNote, Memory
from graphwire.translate.outbox import Outbox
from graphwire.translate.tasks import Tasks, Work

CONTINUE = "continue"
"""The one answer to a static breakpoint."""

_DECISIONS = ("approve", "reject")


def breakpoint_id(run: str) -> str:
    return f"breakpoint-{digest(run)}"


class Questions:
    def __init__(self, policy: Policy, tasks: Tasks, cards: Cards, outbox: Outbox, memory: Memory) -> None:
        self._policy, self._tasks, self._cards, self._outbox = policy, tasks, cards, outbox
        self._origins: dict[str, tuple[Work, Card | None]] = {}
        self._earlier = {event.id: event.tools for event in memory.events if isinstance(event, Interrupt)}
        self._askers: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for note in memory.notes(AskerNote):
            self._askers[note.task][note.question] = note.call

    def askers(self, work: Work) -> list[str]:
        return list(self._askers.get(work.id, {}).values())

    def raised(self, left: Left, work: Work) -> None:
        """An interrupt passes up through every scope around it. The first is where it was asked."""
        for question in left.questions:
            self._origins.setdefault(question.id, (work, self._cards.of(left.scope)))

    def ask(self, questions: Sequence[Question]) -> None:
        per_graph = Counter(
            self._origins[each.id][0].parent for each in questions if each.id in self._origins
        )
        for question in questions:
            value = plain(question.value)
            work, card = self._origins.get(question.id, (None, None))
            tools = [card.id] if card else self._earlier.get(question.id)
            if work:
                self._tasks.announce(work)
                self._outbox.note(AskerNote(work.id, question.id, card.call_id if card else ""))
                unrun = self._cards.unrun(work) if not tools else []
                tools = tools or [each.id for each in _gated(value, unrun, alone=per_graph[work.parent] == 1)]
            options, approval = _options(value, plain(question.schema), self._policy)
            self._outbox.emit(
                Interrupt(question.id, value, work.id if work else None, tools or None, options, approval)
            )

    def ask_to_continue(self, run: str, nodes: Sequence[str]) -> None:
        tools = list(self._outbox.open.tools) or None
        self._outbox.emit(Interrupt(breakpoint_id(run), {"breakpoint": list(nodes)}, None, tools, [CONTINUE]))


def _gated(value: Any, unrun: list[Card], *, alone: bool) -> list[Card]:
    match value:
        case {"tool_call_id": id} | {"tool_call": {"id": id}}:
            return [card for card in unrun if card.call_id == id]
        case {"action_requests": [*requests]}:
            gated: list[Card] = []
            for request in filter(lambda each: isinstance(each, dict), requests):
                named = [card for card in unrun if card.name == request.get("name") and card not in gated]
                gated += [card for card in named if card.args == request.get("args")][:1] or named[:1]
            return gated
    return unrun if alone else []


def _options(value: Any, schema: Any, policy: Policy) -> tuple[list[Any] | None, bool]:
    """The known answers, and whether they are Approve and Reject."""
    pair = plain(policy.approval_values)
    match value, schema:
        case {"options": [_, *_] as options}, _:
            return options, options == pair
        case {"action_requests": [*requests], "review_configs": [*configs]}, _:
            allowed = [each for each in _DECISIONS if all(each in _allowed(config) for config in configs)]
            options = [{"decisions": [{"type": each} for _ in requests]} for each in allowed]
            return options or None, len(options) == 2
        case {"type": "tool_approval"}, {"discriminator": {"mapping": mapping}}:
            options = [{"type": each} for each in _DECISIONS if each in mapping]
            return options or None, len(options) == 2
        case _, {"enum": [*options]}:
            return options, options == pair
        case _, {"type": "boolean"}:
            return [True, False], True
    return pair, pair is not None


def _allowed(config: Any) -> Sequence[str]:
    return config.get("allowed_decisions") or () if isinstance(config, dict) else ()
