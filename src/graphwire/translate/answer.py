"""Holds what was shown to what the graph commits: its answer appears once, in its final words."""

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from graphwire.capture.signals import Answer, Guard, Left, Said, Stepped
from graphwire.events.values import clean_text
from graphwire.policy import Policy
from graphwire.translate.authors import Authors
from graphwire.translate.bubbles import Bubble, Bubbles, fingerprint
from graphwire.translate.diagnostics import AnswerRecord
from graphwire.translate.hints import hint
from graphwire.translate.ids import digest
from graphwire.translate.outbox import Outbox
from graphwire.translate.speech import Speech
from graphwire.translate.tasks import Tasks, Work
from graphwire.translate.think import without_thinking
from graphwire.translate.visibility import in_answer_node

_ARRIVED_WHOLE = "The answer came from a hidden model call in node %r, so it arrived whole. To stream it: %s"


class Answers:
    def __init__(
        self, run: str, policy: Policy, tasks: Tasks, bubbles: Bubbles, authors: Authors, outbox: Outbox
    ):
        self._run, self._policy, self._tasks, self._bubbles = run, policy, tasks, bubbles
        self._authors, self._outbox = authors, outbox
        self._has_answer = any(_is_answer(bubble) for bubble in bubbles.answers())
        self._step = 0
        self._spoken_at: dict[str, tuple[int, str]] = {}
        """For each answer that this run streamed, the served graph's step and node."""
        self._by_text: dict[str, Bubble] = {}
        self._string: Bubble | None = None
        """The bubble whose text the answer key holds, if it holds a string."""
        self._sent = 0

    def call_ended(self, speech: Speech, said: Said) -> None:
        if speech.verdict.role != "answer":
            self._authors.hid(speech, said, remember=self._has_answer)
        if speech.bubble is None:
            self._bubbles.disown(said.id)
        elif speech.verdict.role == "answer":
            self._has_answer |= _is_answer(speech.bubble)
            self._by_text[speech.bubble.fingerprint] = speech.bubble

    def call_started(self, speech: Speech) -> None:
        if speech.verdict.role == "answer":
            self._spoken_at[speech.id] = self._step, speech.call.scope.lineage()[-2].name

    def stepped(self, stepped: Stepped) -> None:
        """A loop that writes its answer anew has thrown the last one away."""
        self._step += 1
        if stepped.answer and (bubble := self._by_text.get(fingerprint(without_thinking(stepped.answer)))):
            if self._string and self._string is not bubble:
                self._bubbles.retract(self._string)
            self._string = bubble

    def node_returned(self, work: Work, left: Left) -> None:
        if left.gave_up:
            self._authors.reported(left.said[-1].text, left.gave_up)
            return
        unshown = []
        for said in map(_spoken, left.said):
            if bubble := self._bubbles.showing(said.id):
                self._commit(bubble, said)
            elif said.new and said.text.strip():
                unshown.append(said)
        if left.removed:
            self._take_back(left.removed, unshown)
        if work.scope.shape.agent == "create_agent" and left.said:
            self._drop_rejected(work)
        if unshown and self._shows_returns(work):
            self._show_returned(work, unshown)

    def _take_back(self, removed: Sequence[str], unshown: list[Said]) -> None:
        """A guard removes the reply and nothing else. Trimming removes other messages too, or older ones."""
        bubble = self._bubbles.showing(removed[0]) if len(removed) == 1 else None
        if bubble is None or bubble is not self._bubbles.newest():
            return
        if unshown:
            self._commit(bubble, unshown.pop())
        else:
            self._bubbles.retract(bubble)

    def _drop_rejected(self, work: Work) -> None:
        """A middleware may run the model step several times, and keep one reply."""
        own = self._bubbles.answers_of([work.id])
        for bubble in own if any(each.committed for each in own) else ():
            if not bubble.committed:
                self._bubbles.retract(bubble)

    def _shows_returns(self, work: Work) -> bool:
        lineage = work.scope.lineage()
        guarded = any(scope.shape.output_guard for scope in lineage)
        return not (self._policy.committed_only or guarded) and in_answer_node(lineage, self._policy)

    def _show_returned(self, work: Work, returned: Sequence[Said]) -> None:
        # Only this node's own bubbles: a canned reply may well repeat an earlier one.
        own = _Unmatched(self._bubbles, self._bubbles.answers_of(self._tasks.subtree(work)))
        new = []
        for said in returned:
            if bubble := own.take(said):
                self._commit(bubble, said)
            elif not (self._authors.writer(said, quoted=False)[0] or self._authors.failure_in(said.text)):
                new.append(said)
        loose = [each for each in own.left.values() if not (each.committed or each.calls_tools or each.broke)]
        for said in new[1:] if new and self._supersede(loose, new[0]) else new:
            self._tasks.announce(work)
            self._send(said, work.scope.name, work.id, streamed=True)
            self._has_answer = True

    def settle(self, answer: Answer, guard: Guard | None) -> None:
        """When the run completes or pauses: sends the graph's own answer, unless it was shown."""
        if not answer.said:
            return
        *earlier, said = map(_spoken, answer.said)
        said = replace(said, text=guard(said.text)) if guard else said
        shown = self._bubbles.answers()
        unmatched = _Unmatched(self._bubbles, shown)
        for each in earlier:
            unmatched.take(each)
        if bubble := unmatched.take(said):
            self._commit(bubble, said)
            return
        if not said.text.strip():
            return
        hidden, speech = self._authors.writer(said, quoted=True)
        loose = [each for each in unmatched.left.values() if self._gives_way(each, answer, hidden)]
        if loose and loose[-1] is shown[-1] and self._supersede(loose, said):
            return
        if hidden and any(_is_answer(each) for each in shown):
            self._authors.remember(said.text)
            return
        self._send(said, answer.node, None, streamed=False)
        if speech and speech.verdict.fix:
            hint(_ARRIVED_WHOLE, speech.node, speech.verdict.fix)
        if observer := self._outbox.observer:
            observer(AnswerRecord(answer.node, speech.id if speech else None))

    def _gives_way(self, bubble: Bubble, answer: Answer, hidden: bool) -> bool:
        """Whether the graph's answer was written in place of this text, which it did not keep."""
        step, node = self._spoken_at.get(bubble.id, (0, ""))
        if not _is_answer(bubble) or (bubble.committed and not answer.overwrites):
            return False
        if (step, node) == (answer.step, answer.node):
            return True
        # A hidden model's later message may be a grader's. Only a key with one value says that it is not.
        return step < answer.step and (answer.overwrites or not hidden)

    def _supersede(self, loose: Sequence[Bubble], said: Said) -> bool:
        """Puts committed text in the place of shown text, or says that it must be sent whole."""
        if len(loose) == 1:
            self._commit(loose[0], said)
            return True
        parts, rest = [], said.text
        for bubble in sorted(loose, key=lambda each: -len(each.text)):
            before, found, after = rest.partition(bubble.text.strip())
            if found:
                parts.append(bubble)
                rest = before + after
        if parts and not any(char.isalnum() for char in rest):
            return True  # it only joins what is on the screen
        for bubble in parts:
            self._bubbles.retract(bubble)
        return False

    def _commit(self, bubble: Bubble, said: Said) -> None:
        if not bubble.committed or bubble.source != (said.id or bubble.source):
            bubble.committed, bubble.source = True, said.id or bubble.source
            self._bubbles.remember(bubble)
        self._bubbles.rewrite(bubble, said.text)

    def _send(self, said: Said, node: str, task: str | None, *, streamed: bool) -> None:
        self._sent += 1
        bubble = Bubble(digest(self._run, self._sent), "answer", task, clean_text(node), source=said.id)
        bubble.streamed, bubble.committed, bubble.calls_tools = streamed, True, bool(said.calls)
        self._bubbles.send_whole(bubble, said.text)


class _Unmatched:
    """Shown answers that no committed message has accounted for yet."""

    def __init__(self, bubbles: Bubbles, shown: Sequence[Bubble]) -> None:
        self.left = {bubble.id: bubble for bubble in shown}
        self._bubbles = bubbles
        self._by_text: defaultdict[str, deque[Bubble]] = defaultdict(deque)
        for bubble in shown:
            self._by_text[bubble.fingerprint].append(bubble)

    def take(self, said: Said) -> Bubble | None:
        """By text first, since a provider may repeat a message id."""
        alike = self._by_text[fingerprint(said.text)]
        while alike and alike[0].id not in self.left:
            alike.popleft()
        bubble = alike[0] if alike else self._bubbles.showing(said.id)
        return self.left.pop(bubble.id, None) if bubble else None


def _spoken(said: Said) -> Said:
    return replace(said, text=without_thinking(said.text))


def _is_answer(bubble: Bubble) -> bool:
    """Not a remark before a tool call, nor the stand-in that was sent at a pause."""
    return bubble.streamed and not bubble.calls_tools
