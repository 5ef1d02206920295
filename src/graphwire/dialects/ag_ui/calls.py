"""Tool cards as AG-UI's tool calls and results."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from graphwire.dialects.ag_ui.request import RESULT_PREFIX
from graphwire.dialects.ask import Json
from graphwire.dialects.fields import CARD_FAULTS, present
from graphwire.dialects.turn import TurnState
from graphwire.events import to_json
from graphwire.events.view import ToolView

_ENDED = ("done", *CARD_FAULTS)


class _Call(msgspec.Struct):
    """What the client has been told of one card."""

    owner: str | None
    writing: bool = True
    streamed: bool = False
    args: Any = None
    has_result: bool = False


class Calls:
    def __init__(self, send: Callable[[Json], None], own_results: Mapping[str, Json]) -> None:
        self._send, self._own_results = send, own_results
        self._calls: dict[str, _Call] = {}

    def __contains__(self, card: object) -> bool:
        return card in self._calls

    def show(self, turn: TurnState, card: ToolView, owner: str | None, args_delta: str | None) -> bool:
        """False if the client is left with arguments or a result that no event can correct."""
        call = self._calls.get(card.id)
        if call is None:
            # A front end runs any call of its own that lacks a result, even one that waits for approval.
            if turn.runs_in_browser(card) and not turn.was_handed_over(card) and card.status not in _ENDED:
                return True
            call = self._start(card, owner)
        if call.writing and args_delta:
            call.streamed = True
            self._send({"type": "TOOL_CALL_ARGS", "toolCallId": card.id, "delta": args_delta})
        args = turn.arguments(card)
        # A question may yet tell the arguments of a call that waits.
        if call.writing and (args is not None or card.status not in ("preparing", "waiting") or turn.pending):
            self._end(card, call, args)
        correct = call.writing or args is None or call.args == args
        if not correct:
            call.args = args
        return self._show_result(turn, card, call) and correct

    def _start(self, card: ToolView, owner: str | None) -> _Call:
        call = self._calls[card.id] = _Call(owner)
        names = {"toolCallId": card.id, "toolCallName": card.name, "parentMessageId": _message_id(card)}
        self._send(present(type="TOOL_CALL_START", **names, subagentRunId=owner))
        return call

    def _end(self, card: ToolView, call: _Call, args: Any) -> None:
        call.writing = False
        if call.streamed:
            with suppress(msgspec.DecodeError):
                call.args = msgspec.json.decode(card.args_text)
        else:
            call.args = args or {}
            self._send({"type": "TOOL_CALL_ARGS", "toolCallId": card.id, "delta": _text(call.args)})
        self._send({"type": "TOOL_CALL_END", "toolCallId": card.id})

    def _show_result(self, turn: TurnState, card: ToolView, call: _Call) -> bool:
        had_result, call.has_result = call.has_result, card.status in _ENDED
        if call.has_result:
            result = self._result(turn, card, call)
            self._send({"type": "TOOL_CALL_RESULT", "messageId": result.pop("id"), **result})
        return call.has_result or not had_result

    def _result(self, turn: TurnState, card: ToolView, call: _Call) -> Json:
        """It takes the place of the client's own, which keeps its content if the policy hides the graph's."""
        own = self._own_results.get(card.id, {})
        hidden = own.get("content", "") if turn.was_handed_over(card) else ""
        return present(
            id=own.get("id", RESULT_PREFIX + card.id),
            role="tool",
            toolCallId=card.id,
            content=CARD_FAULTS.get(card.status) or (hidden if card.result is None else _text(card.result)),
            subagentRunId=call.owner,
            metadata={"status": card.status},
        )

    def messages(self, turn: TurnState, card: ToolView) -> list[Json]:
        call = self._calls.get(card.id)
        if call is None:
            return []
        partial = card.args_text if call.streamed else ""
        arguments = partial if call.args is None else _text(call.args)
        calls = [{"id": card.id, "type": "function", "function": {"name": card.name, "arguments": arguments}}]
        asking = present(id=_message_id(card), role="assistant", toolCalls=calls, subagentRunId=call.owner)
        if card.status in _ENDED:
            return [asking, self._result(turn, card, call)]
        own = self._own_results.get(card.id)
        return [asking, own] if own and turn.was_handed_over(card) else [asking]


def _message_id(card: ToolView) -> str:
    return f"call-{card.id}"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
