"""Tool cards, from a call's first fragment to its committed result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from graphwire.capture import content
from graphwire.capture.signals import Fragment, Left, Outcome, Scope, ToolCall
from graphwire.events import Tool
from graphwire.events.types import ToolStatus
from graphwire.events.values import clean_text, map_text, plain
from graphwire.policy import Policy
from graphwire.translate.ids import digest
from graphwire.translate.memory import Memory
from graphwire.translate.outbox import Outbox
from graphwire.translate.speech import Speech
from graphwire.translate.tasks import Tasks, Work

_REPEAT = "~"
"""Providers reuse call ids. A card takes the call's id, and after this mark what makes it unique."""


class Card(Struct, eq=False):
    id: str
    name: str
    task: str
    graph: str
    status: ToolStatus = "preparing"
    args: dict[str, Any] | None = None
    ran: bool = False
    finished: bool = False
    """The tool has returned, and the card waits for the result to be committed."""

    @property
    def call_id(self) -> str:
        return self.id.rpartition(_REPEAT)[0] or self.id


class _Draft(Struct):
    """A call that a model is still writing."""

    id: str | None = None
    args: str = ""
    named: bool = False
    card: Card | None = None


class Cards:
    def __init__(
        self,
        policy: Policy,
        tasks: Tasks,
        outbox: Outbox,
        memory: Memory,
        is_private: Callable[[str], object],
    ) -> None:
        self._policy, self._tasks, self._outbox, self._is_private = policy, tasks, outbox, is_private
        self.edits: list[tuple[Any, Any]] = []
        """The name and arguments of each call that the user edited. Those count as model-written."""
        self._all: dict[str, Card] = {}
        self._by_call: defaultdict[str, dict[str, Card]] = defaultdict(dict)
        self._unrun: defaultdict[str, dict[str, Card]] = defaultdict(dict)
        """By graph."""
        self._running: dict[Scope, Card] = {}
        self._drafts: defaultdict[Speech, dict[object, _Draft]] = defaultdict(dict)
        self._prompt_ids: dict[Speech, set[str]] = {}
        self._written_by: defaultdict[str, list[Card]] = defaultdict(list)
        self._held: defaultdict[str, list[Card]] = defaultdict(list)
        """Both by task."""
        if memory.events:
            self._restore(memory)

    def _restore(self, memory: Memory) -> None:
        parents = {task.id: task.task or "" for task in memory.turn.tasks}
        ran = {event.id for event in memory.events if isinstance(event, Tool) and event.status == "running"}
        for view in memory.turn.tools:
            card = Card(view.id, view.name, view.task, parents.get(view.task, ""), view.status, view.args)
            card.ran = view.id in ran
            self._add(card)

    def of(self, scope: Scope | None) -> Card | None:
        return self._running.get(scope) if scope else None

    def unrun(self, work: Work) -> list[Card]:
        """The calls in a task's graph that are written but have not started."""
        return list(self._unrun[_graph(work)].values())

    def fragments(self, speech: Speech, fragments: Sequence[Fragment]) -> None:
        speech.streamed = True
        drafts = self._drafts[speech]
        for fragment in fragments:
            draft = drafts.get(fragment.id or ("at", fragment.index))
            if draft is None and fragment.id:  # the id may come after the name
                draft = drafts.get(("at", fragment.index))
                draft = draft if draft and draft.id is None else None
            draft = drafts["at", fragment.index] = draft or _Draft()
            if fragment.id:
                drafts[fragment.id], draft.id = draft, fragment.id
            draft.args += fragment.args
            if draft.id and fragment.name and not draft.named:
                draft.named, draft.card = True, self._announce(speech, draft.id, fragment.name)
            if draft.card and draft.args and self._streams_args(speech, draft.card):
                self._emit(draft.card, "preparing", args_delta=draft.args)
            if draft.named:
                draft.args = ""

    def _streams_args(self, speech: Speech, card: Card) -> bool:
        """Not where they must be redacted, since a secret may be cut across fragments."""
        filtered = self._policy.redact or any(scope.shape.guard for scope in speech.call.scope.lineage())
        return card.status == "preparing" and self._policy.shows_tool(card.name) and not filtered

    def call_ended(self, speech: Speech, calls: Sequence[ToolCall]) -> None:
        if not calls and speech not in self._drafts:
            return
        drafts = {draft.id: draft for draft in self._drafts.pop(speech, {}).values() if draft.named}
        for call in calls:
            draft = drafts.pop(call.id, None)
            card = draft.card if draft else self._announce(speech, call.id, call.name)
            self._written(card, call, speech.work)
        self._prompt_ids.pop(speech, None)
        self._cancel(draft.card for draft in drafts.values())

    def _announce(self, speech: Speech, call_id: str | None, name: str) -> Card | None:
        call, shape = speech.call, speech.call.scope.shape
        if call.mark in ("internal", "structured") or call.aside or call.scope.kind != "node":
            return None
        if shape.agent == "create_agent" and not call.step:
            return None
        # A name that no ToolNode knows is a schema for structured output, or a mistake.
        runs = name in shape.tools if shape.tools or shape.agent else speech.verdict.role is not None
        if not (runs and call_id and self._tasks.at(call.scope)):
            return None
        if speech not in self._prompt_ids:
            self._prompt_ids[speech] = content.call_ids(call.prompt)
        return self._open(speech.work, call_id, name, speech.id, taken=call_id in self._prompt_ids[speech])

    def _open(self, work: Work, call_id: str, name: str, salt: str, *, taken: bool = False) -> Card:
        card = self._new(work, call_id, name, salt, taken=taken)
        self._tasks.announce(work)
        self._emit(card, "preparing")
        return card

    def _new(self, work: Work, call_id: str, name: str, salt: str, *, taken: bool = False) -> Card:
        id = clean_text(call_id)
        if taken or id in self._all or _REPEAT in id:
            id += _REPEAT + digest(salt, len(self._all))
        return self._add(Card(id, clean_text(name), work.id, _graph(work)))

    def _add(self, card: Card) -> Card:
        self._all[card.id] = self._by_call[card.call_id][card.graph] = card
        if card.status in ("preparing", "waiting"):
            self._unrun[card.graph][card.id] = card
            self._written_by[card.task].append(card)
        return card

    def _written(self, card: Card | None, call: ToolCall, work: Work) -> None:
        if card and card.args != (args := plain(call.args)):
            card.args = args
            if card.status == "preparing" and (shown := self._details(card, work, args)) is not None:
                self._tasks.announce(work)
                card.task = work.id
                self._emit(card, "preparing", args=shown)

    def task_restarts(self, work: Work) -> None:
        """Its model will write its calls again."""
        self._cancel(self._written_by.pop(work.id, ()))

    def _cancel(self, cards: Iterable[Card | None]) -> None:
        for card in cards:
            if card and not card.ran and card.status in ("preparing", "waiting"):
                self._emit(card, "cancelled")

    def _find(self, work: Work, call_id: str) -> Card | None:
        cards = self._by_call.get(call_id, {})
        unrun = (card for card in cards.values() if card.id in self._unrun[card.graph])
        return cards.get(_graph(work)) or next(unrun, None)

    def tool_starts(self, scope: Scope, work: Work, args: Mapping[str, Any] | None) -> None:
        if scope.slot:
            card = self._find(work, scope.slot)
            if card is None or card.name != scope.name:
                card = self._new(work, scope.slot, scope.name, work.id)
        else:  # code called it, with or without a model's call in hand
            work.counts["tool", scope.name] += 1
            id = digest(work.id, scope.name, work.counts["tool", scope.name])
            asked = (card for card in self.unrun(work) if card.name == scope.name)
            card = self._all.get(id) or next(asked, None) or self._new(work, id, scope.name, "")
        if self.edits and (card.name, ran := plain(args)) in self.edits:
            card.args = ran
        self._running[scope], card.task, card.ran, card.finished = card, work.id, True, False
        self._tasks.announce(work)
        self._emit(card, "running", args=self._details(card, work, card.args))

    def tool_ends(self, scope: Scope, outcome: Outcome) -> None:
        card = self._running.pop(scope, None)
        if card is None or card.status != "running" or outcome == "interrupted":
            return
        if outcome == "done" and card.args is not None and self._policy.shows_tool(card.name):
            card.finished = True
            self._held[card.task].append(card)
        else:
            self._emit(card, outcome)

    def node_ends(self, work: Work, left: Left) -> None:
        for call in left.said[-1].calls if left.said and left.said[-1].new else ():
            card = self._find(work, call.id or "")
            answered = any(result.call_id == call.id for result in left.results)
            if card is None and call.id and call.name in work.scope.shape.tools and not answered:
                card = self._open(work, call.id, call.name, work.id)
            self._written(card, call, work)
        for result in left.results:
            card = self._find(work, result.call_id)
            if card is None or card.status not in ("preparing", "running", "waiting"):
                continue
            if result.failed:  # its content is an exception's text, or the user's refusal
                self._emit(card, "cancelled" if card.status == "waiting" else "failed")
            else:
                self._emit(card, "done", result=self._details(card, work, plain(result.content)))
        for card in self._held.pop(work.id, ()):
            if card.finished and card.status == "running" and left.outcome != "interrupted":
                self._emit(card, "done")

    def _details(self, card: Card, work: Work, value: Any) -> Any:
        if value is None or not self._policy.shows_tool(card.name) or self._is_private(str(value)):
            return None
        for guard in {scope.shape.guard for scope in work.scope.lineage()}:
            value = map_text(value, guard) if guard else value
        return value

    def _emit(self, card: Card, status: ToolStatus, **details: Any) -> None:
        card.status = status
        if status != "preparing":
            self._unrun[card.graph].pop(card.id, None)
        self._outbox.emit(Tool(card.id, card.task, card.name, status, **details))


def _graph(work: Work) -> str:
    return work.parent.id if work.parent else ""
