"""Acts on what a dialect read from a request. Every run starts through the native `Call.start`."""

from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from graphwire.capture.inputs import TextOnly, build_resume
from graphwire.dialects.answers import answers
from graphwire.dialects.ask import Ask, Json, Said
from graphwire.dialects.attachments import Attachment, user_message
from graphwire.dialects.encoder import Encoder
from graphwire.dialects.turn import TurnState, user_message_id
from graphwire.errors import BadInput, NotPending
from graphwire.events import PROTOCOL, Start
from graphwire.http.api import Call
from graphwire.http.parsing import check_id
from graphwire.runs import turns
from graphwire.runs.service import Started
from graphwire.runs.turns import StoredTurn

_RECENT_TURNS = 20
_HOW_TO_EDIT = (
    "Give a new message a new id. To edit, send `messageId` (AI SDK) or `forwardedProps.edit` (AG-UI)."
)


async def open_turn(call: Call, ask: Ask) -> Started | None:
    """Starts a turn for a new, edited or regenerated message. None if the request holds no such thing."""
    check_id(ask.thread, "The thread id", call.limits)
    said = ask.said
    if said is None:
        return None
    known = await _turn_of(call, ask, said)
    if ask.replies.values:
        asking = known or await turns.newest(call.runs, call.user, ask.thread)
        if asking and not known and not _same_text(call, said, asking.start):
            raise BadInput("Send either answers or a new message, which abandons the questions.")
        return None
    if known and not ask.branch:
        if not _same_text(call, said, known.start):
            raise BadInput(f"The message {said.id[:80]!r} was already sent with other text. {_HOW_TO_EDIT}")
        return None
    state = {key: ask.state[key] for key in call.runs.runner.policy.input_keys if key in ask.state}
    if known and ask.branch == "regenerate":
        input = await _same_input(call, known, state)
    else:
        input = _input(call, said, state)
    replaces = known.start.run if known else None
    return await call.start(ask.thread, input, key=ask.key, message_id=said.id, replaces=replaces)


async def continue_turn(call: Call, ask: Ask) -> Started | None:
    """Resumes or retries the newest turn. None if the request answers nothing that is pending."""
    if ask.replies and (found := answers(await newest_state(call, ask.thread), ask.replies)):
        return await call.start(ask.thread, build_resume(found), key=ask.key)
    return await call.start(ask.thread, None, key=ask.key) if ask.retry else None


async def newest_state(call: Call, thread: str) -> TurnState:
    turn = await turns.newest(call.runs, call.user, thread)
    if turn is None:
        return TurnState(Start("", thread, PROTOCOL), ())
    return TurnState(turn.start, call.api.dialects.browser_tools, await turns.events_of(call.runs, turn))


async def recalled(
    call: Call, stored: AsyncIterator[StoredTurn], new_encoder: Callable[[], Encoder], *, newest: bool
) -> tuple[list[Json], Json]:
    """These turns as a client's messages, oldest first, with their state. `newest` is true of the first."""
    pages: list[list[Json]] = []
    state: Json = {}
    async for turn in stored:
        encoder = new_encoder()
        encoder.recall(await turns.events_of(call.runs, turn))
        if pages or not newest:
            encoder.turn.abandon()
        pages.append(encoder.messages())
        state = {**encoder.turn.state, **state}
    return [message for page in reversed(pages) for message in page], state


async def _turn_of(call: Call, ask: Ask, said: Said) -> StoredTurn | None:
    """Only a branch looks far back, so a new message costs the same on any thread."""
    passed = 0
    async for turn in turns.newest_first(call.runs, call.user, ask.thread):
        id, passed = user_message_id(turn.start), passed + 1
        if id == said.id:
            return turn
        if not ask.branch and (id == said.after or passed > _RECENT_TURNS):
            break
    return None


def _same_text(call: Call, said: Said, start: Start) -> bool:
    """The log has the text redacted, and its parts joined."""
    redact = call.runs.runner.policy.redact or str
    logged, *sent = ("".join(text.split()) for text in (start.message or "", said.text, redact(said.text)))
    return logged in sent


def _input(call: Call, said: Said, state: Mapping[str, Any]) -> Any:
    message = user_message(said.parts, call.api.dialects.attachment_types)
    try:
        return call.input(message, state)
    except TextOnly:
        file = next(part for part in said.parts if isinstance(part, Attachment))
        raise file.refusal("this graph takes text only") from None


async def _same_input(call: Call, turn: StoredTurn, state: Mapping[str, Any]) -> Any:
    """From the server's records: the checkpoint, which alone has files and unredacted text, or the log."""
    input = await turns.first_input(call.runs, turn)
    if input is not None:
        return {**input, **state} if isinstance(input, dict) else input
    if not turn.start.message:
        raise NotPending("The server has no record of that message's content. Send it again as an edit.")
    return call.input(turn.start.message, state)
