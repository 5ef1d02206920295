"""The AI SDK's routes."""

from typing import Any

from starlette.responses import Response
from starlette.routing import BaseRoute

from graphwire.dialects.ai_sdk.encoder import AiSdkEncoder
from graphwire.dialects.ai_sdk.request import read
from graphwire.dialects.ask import Ask
from graphwire.dialects.turn import user_message_id
from graphwire.errors import BadInput, NotFound, NotPending
from graphwire.events import Done, Error, Paused, Start
from graphwire.http import asks
from graphwire.http.api import Api, Call, json_response
from graphwire.http.encoded import stream_as
from graphwire.runs import turns
from graphwire.runs.service import Started
from graphwire.runs.turns import StoredTurn
from graphwire.store import Run

_HEADERS = {"x-vercel-ai-ui-message-stream": "v1"}


def ai_sdk_routes(api: Api) -> list[BaseRoute]:
    return [
        api.route("/ai-sdk", POST=_post),
        api.route("/ai-sdk/{chat}/stream", GET=_resume),
        api.route("/ai-sdk/{chat}/messages", GET=_messages),
    ]


async def _post(call: Call) -> Response:
    ask, continued = read(await call.body(dict[str, Any]), call.request.headers.get("idempotency-key"))
    encoder = AiSdkEncoder(call.api.dialects, ask.replies)
    started = await asks.open_turn(call, ask)
    if started and not started.joined:
        return stream_as(call, started.run, encoder, headers=_HEADERS)
    started = started or await asks.continue_turn(call, ask)
    if started is None and ask.said is None:
        raise NotPending("The request has no new message, and no answer to a question that is pending.")
    turn, run = await _find(call, ask, started)
    if continued != turn.start.run:
        return await _replay(call, turn, encoder)
    encoder.recall(await turns.events_of(call.runs, turn, before=run))
    return stream_as(call, run, encoder, headers=_HEADERS)


async def _find(call: Call, ask: Ask, started: Started | None) -> tuple[StoredTurn, Run]:
    """The turn of the run that was started or joined, or else of the message that was sent again."""
    async for turn in turns.newest_first(call.runs, call.user, ask.thread):
        if started and any(run.id == started.run.id for run in turn.runs):
            return turn, started.run
        if not started and ask.said and ask.said.id == user_message_id(turn.start):
            return turn, turn.runs[-1]
    raise NotFound("That message's turn has been replaced. Give a new message a new id.")


async def _resume(call: Call) -> Response:
    """A turn that failed is replayed too, or a client that lost its server would take 204 for success."""
    always = call.request.query_params.get("always", "false")
    if always not in ("true", "false"):
        raise BadInput("`always` must be true or false.")
    turn = await turns.newest(call.runs, call.user, call.path_id("chat"))
    if turn is None or (turn.runs[-1].ending in ("complete", "cancelled") and always == "false"):
        return Response(status_code=204, headers={"cache-control": "no-store"})
    return await _replay(call, turn, AiSdkEncoder(call.api.dialects))


async def _replay(call: Call, turn: StoredTurn, encoder: AiSdkEncoder) -> Response:
    """What is stored goes out folded, so text that was taken back is never sent."""
    events = await turns.events_of(call.runs, turn)
    if isinstance(events[-1], Paused | Done | Error):
        events.pop()
    encoder.recall(events)
    encoder.catch_up()
    position = next(count for count, event in enumerate(reversed(events), 1) if isinstance(event, Start))
    return stream_as(call, turn.runs[-1], encoder, position, _HEADERS)


async def _messages(call: Call) -> Response:
    stored = turns.newest_first(call.runs, call.user, call.path_id("chat"))
    messages, _ = await asks.recalled(call, stored, lambda: AiSdkEncoder(call.api.dialects), newest=True)
    return json_response(messages)
