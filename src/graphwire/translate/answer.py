"""Holds what was shown to what the graph commits: its answer appears once, in its final words."""

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from graphwire.capture.signals import Answer, Guard, Left, Said
from graphwire.events.values import clean_text
from graphwire.policy import Policy
from graphwire.translate.bubbles import Bubble, Bubbles, fingerprint
from graphwire.translate.diagnostics import AnswerRecord
from graphwire.translate.hints import hint
from graphwire.translate.ids import digest
from graphwire.translate.memory import HiddenNote, Memory
from graphwire.translate.outbox import Outbox
from graphwire.translate.speech import Speech
from graphwire.translate.tasks import Tasks, Work
from graphwire.translate.think import without_thinking
from graphwire.translate.visibility import in_answer_node


class Answers:
    def __init__(
        self, run: str, policy: Policy, tasks: Tasks, bubbles: Bubbles, outbox: Outbox, memory: Memory
    ) -> None:
        self._run, self._policy, self._tasks, self._bubbles, self._outbox = (
            run,
            policy,
            tasks,
            bubbles,
            outbox,
        )
        self._hidden: dict[str, Speech | None] = {note.digest: None for note in memory.notes(HiddenNote)}
        """Calls that were not shown as the answer, by the fingerprint of their text and by message id."""
        self._hidden_in: defaultdict[str, list[tuple[str, Speech]]] = defaultdict(list)
        self._streamed_in: defaultdict[str, list[str]] = defaultdict(list)
        self._has_answer = any(_is_answer(bubble) for bubble in bubbles.answers())
        self._failures: dict[str, str] = {}
        self._sent = 0

    def call_ended(self, speech: Speech, said: Said) -> None:
        nodes = [scope.name for scope in speech.call.scope.lineage() if scope.kind == "node"]
        if speech.verdict.role == "answer":
            self._has_answer |= not said.calls
            for node in nodes:
                self._streamed_in[node].append(speech.id)
        elif text := without_thinking(said.text).strip():
            self._hidden[fingerprint(text)] = self._hidden[said.id or ""] = speech
            self._hidden_in[nodes[-1]].append((text, speech))
            if self._has_answer:
                self._outbox.note(HiddenNote(fingerprint(text)))

    def failure_in(self, text: str) -> str | None:
        """The error code, if the text passes on a middleware's report of a failure."""
        return next((code for report, code in self._failures.items() if report in text), None)

    def node_returned(self, work: Work, left: Left) -> None:
        if left.gave_up:
            self._failures[left.said[-1].text] = left.gave_up
            return
        unshown = []
        for said in map(_spoken, left.said):
            if bubble := self._bubbles.showing(said.id):
                self._commit(bubble, said)
            elif said.new and said.text.strip():
                unshown.append(said)
        if unshown and self._shows_returns(work):
            # Only this node's own bubbles: a canned reply may well repeat an earlier one.
            own = self._bubbles.answers_of(self._tasks.subtree(work))
            for said in unshown:
                if not (self._writer(said, "")[0] or self.failure_in(said.text)):
                    self._show_returned(work, said, own)

    def _shows_returns(self, work: Work) -> bool:
        lineage = work.scope.lineage()
        guarded = any(scope.shape.output_guard for scope in lineage)
        return not (self._policy.committed_only or guarded) and in_answer_node(lineage, self._policy)

    def _show_returned(self, work: Work, said: Said, own: list[Bubble]) -> None:
        same = next((each for each in own if each.fingerprint == fingerprint(said.text)), None)
        loose = [each for each in own if not (each.committed or each.calls_tools or each.broke == "failed")]
        if same:
            self._commit(same, said)
        elif not self._supersede(loose, said):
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
        loose = _Unmatched(self._bubbles, shown)
        for each in earlier:
            loose.take(each)
        if bubble := loose.take(said):
            self._commit(bubble, said)
            return
        if not said.text.strip():
            return
        hidden, speech = self._writer(said, answer.node)
        loose_now = [each for each in loose.left.values() if _is_answer(each)]
        if not (loose_now and loose_now[-1] is shown[-1]):
            loose_now = []
        # A hidden model's text takes a shown one's place only where the graph put it in that place.
        rewrites = answer.overwrites or any(
            each.committed or each.id in self._streamed_in[answer.node] for each in loose_now[-1:]
        )
        if (rewrites or not hidden) and self._supersede(loose_now, said):
            return
        if hidden and any(_is_answer(each) for each in shown):
            self._outbox.note(HiddenNote(fingerprint(said.text)))
            return
        self._send(said, answer.node, None, streamed=False)
        if speech and speech.verdict.fix:
            message = (
                "The answer came from a hidden model call in node %r, so it arrived whole. To stream it: %s"
            )
            hint(message, speech.node, speech.verdict.fix)
        if observer := self._outbox.observer:
            observer(AnswerRecord(answer.node, speech.id if speech else None))

    def _writer(self, said: Said, node: str) -> tuple[bool, Speech | None]:
        """Whether a hidden model wrote the text, and the call if it was in this run."""
        for key in (said.id or None, fingerprint(said.text)):
            if key in self._hidden:
                return True, self._hidden[key]
        speech = next((speech for text, speech in reversed(self._hidden_in[node]) if text in said.text), None)
        return speech is not None, speech

    def _supersede(self, loose: Sequence[Bubble], said: Said) -> bool:
        """Puts committed text in place of shown text that the graph did not keep."""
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
        """By message id, or else by text."""
        bubble, alike = self._bubbles.showing(said.id), self._by_text[fingerprint(said.text)]
        while not (bubble and bubble.id in self.left) and alike:
            bubble = alike.popleft()
        return self.left.pop(bubble.id, None) if bubble else None


def _spoken(said: Said) -> Said:
    return replace(said, text=without_thinking(said.text))


def _is_answer(bubble: Bubble) -> bool:
    """Not a remark before a tool call, nor the stand-in that was sent at a pause."""
    return bubble.streamed and not bubble.calls_tools
