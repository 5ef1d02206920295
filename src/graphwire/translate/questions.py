"""Turns interrupts into questions: who asked, which tool calls wait on them, and which answers are known."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

from graphwire.capture.signals import Left, Question
from graphwire.events import Interrupt, to_json
from graphwire.events.values import plain
from graphwire.policy import Policy
from graphwire.translate.cards import Card, Cards
from graphwire.translate.ids import digest
from graphwire.translate.memory import Memory
from graphwire.translate.outbox import Outbox
from graphwire.translate.tasks import Tasks, Work

CONTINUE = "continue"
"""The one answer to a static breakpoint."""

_DECISIONS = ("approve", "reject")


def breakpoint_id(run: str) -> str:
    return f"breakpoint-{digest(run)}"


def edited_calls(answers: Iterable[Any]) -> list[tuple[Any, Any]]:
    """The name and arguments of each edit among answers to `HumanInTheLoopMiddleware`."""
    edits = []
    for answer in map(plain, answers):
        decisions = answer.get("decisions", [answer]) if isinstance(answer, dict) else ()
        for decision in decisions if isinstance(decisions, list) else ():
            match decision:
                case {"type": "edit", "edited_action": {"name": name, "args": args}}:
                    edits.append((name, args))
    return edits


class Questions:
    def __init__(self, policy: Policy, tasks: Tasks, cards: Cards, outbox: Outbox, memory: Memory) -> None:
        self._policy, self._tasks, self._cards, self._outbox = policy, tasks, cards, outbox
        self._origins: dict[str, tuple[Work, Card | None]] = {}
        self._earlier = {event.id: event.tools for event in memory.events if isinstance(event, Interrupt)}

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
                unrun = self._cards.unrun(work) if not tools else []
                tools = tools or [each.id for each in _gated(value, unrun, alone=per_graph[work.parent] == 1)]
            schema = plain(question.schema)
            value = _with_decisions(value, schema)
            options, approval = _options(value, schema, self._policy)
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
            return _requested([each for each in requests if isinstance(each, dict)], unrun)
    return unrun if alone else []


def _requested(requests: list[dict[str, Any]], unrun: list[Card]) -> list[Card]:
    """An approval request lists calls by name and arguments. An earlier run's cards may lack those."""
    queues: defaultdict[bytes, deque[Card]] = defaultdict(deque)
    for card in unrun:
        queues[to_json([card.name, card.args])].append(card)
        queues[to_json([card.name])].append(card)
    gated: dict[str, Card] = {}
    for request in requests:
        name = request.get("name")
        queue = queues[to_json([name, request.get("args")])] or queues[to_json([name])]
        while queue and queue[0].id in gated:
            queue.popleft()
        if queue:
            gated[queue[0].id] = queue[0]
    return list(gated.values())


def _with_decisions(value: Any, schema: Any) -> Any:
    """A request about one call says what it allows only in its schema, which clients do not get."""
    match value, schema:
        case {"type": "tool_approval"}, {"discriminator": {"mapping": mapping}}:
            return {**value, "allowed_decisions": list(mapping)}
        case {"type": "tool_approval"}, {"properties": {"type": {"const": only}}}:
            return {**value, "allowed_decisions": [only]}
    return value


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
        case {"type": "tool_approval", "allowed_decisions": [*allowed]}, _:
            options = [{"type": each} for each in _DECISIONS if each in allowed]
            return options or None, len(options) == 2
        case _, {"enum": [*options]}:
            return options, options == pair
        case _, {"type": "boolean"}:
            return [True, False], True
    return pair, pair is not None


def _allowed(config: Any) -> Sequence[str]:
    return config.get("allowed_decisions") or () if isinstance(config, dict) else ()
