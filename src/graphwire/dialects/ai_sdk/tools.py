"""Tool cards as tool parts, and the chunks that bring a client's part to the same state."""

from collections.abc import Iterator

from graphwire.dialects.answers import approvals
from graphwire.dialects.ask import Json, Replies
from graphwire.dialects.fields import CARD_FAULTS, describe
from graphwire.dialects.turn import TurnState
from graphwire.events import Interrupt
from graphwire.events.view import ToolView

ONLY_ON_7 = {"needs": "AI SDK 7. For 6, give graphwire ai_sdk=6 or --ai-sdk 6."}
"""7 ignores it, and 6 quotes it in its error."""


class Tools:
    def __init__(self, major: int, replies: Replies) -> None:
        self._major, self._replies = major, replies
        self._requested: dict[str, tuple[str, Interrupt]] = {}
        """The approvals of the pause that the turn is in."""
        self._handed: set[str | None] = set()
        self._undecided: dict[str, str] = {}
        """For each card that has not run since its approval was requested, that approval's id."""

    def pause(self, turn: TurnState) -> list[Interrupt]:
        """Gives the questions that no tool part can ask."""
        self._requested = approvals(turn)
        self._handed = {turn.browser_call(question) for question in turn.pending} - {None}
        self._undecided |= {card: id for card, (id, _) in self._requested.items()}
        asked = {question.id for _, question in self._requested.values()}
        return [each for each in turn.pending if each.id not in asked and not turn.browser_call(each)]

    def resume(self) -> None:
        self._requested, self._handed = {}, set()

    def see(self, card: ToolView) -> None:
        if card.status == "running":
            self._undecided.pop(card.id, None)

    def part(self, turn: TurnState, card: ToolView) -> Json:
        args = turn.arguments(card)
        return {
            "type": f"tool-{card.name}",
            "toolCallId": card.id,
            "input": {} if args is None else args,
            # Anything else fires `onToolCall`, and makes the client post the part's result.
            "providerExecuted": not (card.status == "waiting" and card.id in self._handed),
            "toolMetadata": {"task": card.task, "status": card.status},
            **self._state(turn, card, written=args is not None),
        }

    def _state(self, turn: TurnState, card: ToolView, *, written: bool) -> Json:
        match card.status:
            case "waiting":
                return self._waiting(card)
            case "preparing" if not written:
                return {"state": "input-streaming"}
            case "preparing" | "running":
                return {"state": "input-available"}
            case "done":
                hidden = self._replies.results.get(card.id) if turn.was_handed_over(card) else None
                return {"state": "output-available", "output": card.result if hidden is None else hidden}
            case "cancelled" if self._was_denied(card):
                return {
                    "state": "output-denied",
                    "approval": {"id": self._undecided[card.id], "approved": False},
                }
        return {"state": "output-error", "errorText": CARD_FAULTS[card.status]}

    def _was_denied(self, card: ToolView) -> bool:
        """An approved call is cancelled too, if the run ends before it starts."""
        verdict = self._replies.verdicts.get(self._undecided.get(card.id, ""))
        return card.id in self._undecided and not (verdict and verdict.approved)

    def _waiting(self, card: ToolView) -> Json:
        if card.id in self._requested:
            id, question = self._requested[card.id]
            return {"state": "approval-requested", "approval": {"id": id, "descriptor": describe(question)}}
        if card.id in self._handed or not self._requested:
            return {"state": "input-available"}
        # The stock rule for sending approvals waits until no other call is open, and this one waits for them.
        if self._major == 6:
            return {"state": "output-available", "output": {"status": "waiting"}}
        automatic = {"id": f"{card.id}:automatic", "approved": True, "isAutomatic": True}
        return {"state": "approval-responded", "approval": automatic}

    def chunks(self, card: ToolView, part: Json, *, new: bool) -> Iterator[Json]:
        """`new` says that the client has no such part."""
        call = {"toolCallId": card.id}
        common = {**call, "providerExecuted": part["providerExecuted"], "toolMetadata": part["toolMetadata"]}
        if part["state"] == "input-streaming":
            yield {"type": "tool-input-start", "toolName": card.name, **common}
            if card.args_text:
                yield input_delta(card, card.args_text)
            return
        yield {"type": "tool-input-available", "toolName": card.name, "input": part["input"], **common}
        if "approval" in part and (new or part["state"] != "output-denied"):
            yield from self._approval(call, part["approval"])
        match part["state"]:
            case "output-available":
                yield {"type": "tool-output-available", "output": part["output"], **common}
            case "output-error":
                yield {"type": "tool-output-error", "errorText": part["errorText"], **common}
            case "output-denied":
                yield {"type": "tool-output-denied", **call}

    def _approval(self, call: Json, approval: Json) -> Iterator[Json]:
        request = {"type": "tool-approval-request", "approvalId": approval["id"], **call}
        if "descriptor" in approval:
            yield {**request, "approvalDescriptor": approval["descriptor"]}
            return
        yield {**request, "isAutomatic": "isAutomatic" in approval}
        if self._major == 7:
            verdict = {"approvalId": approval["id"], "approved": approval["approved"]}
            yield {"type": "tool-approval-response", **verdict, **ONLY_ON_7}


def input_delta(card: ToolView, text: str) -> Json:
    return {"type": "tool-input-delta", "toolCallId": card.id, "inputTextDelta": text}
