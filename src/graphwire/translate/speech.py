"""One model call's text on its way into a bubble."""

from graphwire.capture.signals import Call, CallEnded
from graphwire.events import Reasoning, Token
from graphwire.events.values import clean_text
from graphwire.translate.bubbles import Bubble, Bubbles
from graphwire.translate.diagnostics import Verdict
from graphwire.translate.ids import digest
from graphwire.translate.outbox import Outbox
from graphwire.translate.tasks import Tasks, Work
from graphwire.translate.think import ThinkSplitter


class Speech:
    def __init__(
        self,
        call: Call,
        work: Work,
        verdict: Verdict,
        tasks: Tasks,
        bubbles: Bubbles,
        outbox: Outbox,
        reasons: bool,
    ) -> None:
        self.id, self.call, self.work, self.verdict = digest(call.id), call, work, verdict
        self.node = clean_text(work.scope.name)
        self.streamed = False
        self._tasks, self._bubbles, self._outbox, self._reasons = tasks, bubbles, outbox, reasons
        self._attempt = work.scope
        self.bubble: Bubble | None = None
        self._splitter = ThinkSplitter()
        self._pieces: list[str] = []

    @property
    def has_spoken(self) -> bool:
        return bool(self._pieces)

    def take_text(self) -> None:
        """A hidden call's text is never taken, so it is signalled only once."""
        self.streamed = True
        if self.verdict.role:
            self._send(*self._splitter.feed(self.call.take_text()))

    def thought(self, piece: str) -> None:
        self.streamed = True
        if self.verdict.role:
            self._send(piece, "")

    def end(self, ended: CallEnded) -> None:
        said = ended.said
        if not self.verdict.role:
            return
        if said:
            if not self.streamed:
                self._send(said.reasoning, "")
                self._send(*self._splitter.feed(said.text))
            self._send(*self._splitter.finish())
        bubble = self.bubble
        if bubble is None or bubble.status != "start":
            return
        if said:
            bubble.source, bubble.calls_tools = said.id, bool(said.calls)
            self._bubbles.close(bubble, "".join(self._pieces))
        else:
            self._bubbles.break_off(bubble, ended.outcome, "".join(self._pieces))

    def _send(self, reasoning: str, text: str) -> None:
        reasoning = reasoning if self._reasons else ""
        bubble = self._open() if reasoning or text else None
        if bubble is None:
            return
        if reasoning:
            self._outbox.emit(Reasoning(reasoning, bubble.id))
        if text:
            self._outbox.urgent |= not self._pieces
            self._pieces.append(text)
            self._outbox.emit(Token(text, bubble.id, self.node, bubble.task))

    def _open(self) -> Bubble | None:
        # A call can outlive its attempt, as when a node times out.
        if self.bubble is None and self.verdict.role and self._tasks.at(self._attempt):
            self._tasks.announce(self.work)
            self.bubble = Bubble(self.id, self.verdict.role, self.work.id, self.node)
            self._bubbles.open(self.bubble)
        return self.bubble if self.bubble and self.bubble.status == "start" else None
