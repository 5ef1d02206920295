"""The AG-UI route."""

from collections.abc import AsyncIterator

from starlette.responses import Response
from starlette.routing import BaseRoute

from graphwire.dialects.ag_ui import outcome
from graphwire.dialects.ag_ui.encoder import AgUiEncoder
from graphwire.dialects.ag_ui.request import RunAgentInput, read
from graphwire.dialects.ag_ui.snapshots import has_user_message
from graphwire.dialects.turn import user_message_id
from graphwire.http import asks
from graphwire.http.api import Api, Call
from graphwire.http.encoded import stream_as
from graphwire.runs import turns
from graphwire.runs.turns import StoredTurn


def ag_ui_routes(api: Api) -> list[BaseRoute]:
    return [api.route("/ag-ui", POST=_run)]


async def _run(call: Call) -> Response:
    request = await call.body(RunAgentInput)
    ask, encoder = read(request), AgUiEncoder(call.api.dialects, request)
    started = await asks.open_turn(call, ask)
    if started and not started.joined:
        return stream_as(call, started.run, encoder)
    started = started or await asks.continue_turn(call, ask)
    if started is None and ask.replies.dismissed:
        pending = (await asks.newest_state(call, ask.thread)).pending
        if any(question.id in ask.replies.dismissed for question in pending):
            return _no_run(encoder, request, "cancelled")
    stored = turns.newest_first(call.runs, call.user, ask.thread)
    turn = await anext(stored, None)
    if turn is None:
        return _no_run(encoder, request, "success")
    resumed = started is not None and not started.joined and started.run.id == turn.runs[-1].id
    if not (resumed and has_user_message(request.messages, user_message_id(turn.start))):
        await _catch_up(call, encoder, stored)
    encoder.recall(await turns.events_of(call.runs, turn, before=turn.runs[-1]))
    return stream_as(call, turn.runs[-1], encoder)


async def _catch_up(call: Call, encoder: AgUiEncoder, earlier: AsyncIterator[StoredTurn]) -> None:
    encoder.catch_up(*await asks.recalled(call, earlier, encoder.for_earlier_turn, newest=False))


def _no_run(encoder: AgUiEncoder, request: RunAgentInput, ending: str) -> Response:
    encoder.send(outcome.run_started(request))
    encoder.send(outcome.run_finished(request, {"type": ending}))
    return Response(encoder.encode(()), media_type="text/event-stream", headers={"cache-control": "no-store"})
