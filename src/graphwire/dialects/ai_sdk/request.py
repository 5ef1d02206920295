"""Reads what `useChat` posts."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from graphwire.dialects.ask import Ask, Json, Replies, Said, Verdict, parse, previous_user_id
from graphwire.dialects.attachments import Attachment
from graphwire.errors import BadInput
from graphwire.translate.ids import digest


class ChatRequest(Struct, rename="camel"):
    """The AI SDK's request. Only the last message is read. Further keys may set the policy's `input_keys`."""

    id: str
    messages: list[dict[str, Any]] = []
    message: dict[str, Any] | None = None
    trigger: Literal["submit-message", "regenerate-message"] = "submit-message"
    message_id: str | None = None
    resume: dict[str, Any] | None = None
    retry: bool = False


class _Approval(Struct):
    id: str
    approved: bool | None = None
    reason: str | None = None


class _Part(Struct, rename="camel"):
    type: str
    text: str = ""
    url: str | None = None
    media_type: str | None = None
    filename: str | None = None
    tool_call_id: str = ""
    state: str = ""
    output: Any = None
    error_text: str | None = None
    approval: _Approval | None = None


class _Message(Struct):
    id: str
    role: str
    parts: list[_Part]


class Posted(NamedTuple):
    ask: Ask
    continued: str | None
    """The id of the assistant message that the client will add this response to."""


def read(body: Json, key: str | None) -> Posted:
    request = parse(body, ChatRequest, "The body")
    messages = request.messages or ([request.message] if request.message else [])
    if not (messages or request.resume or request.retry):
        raise BadInput("`messages` is empty.")
    last = parse(messages[-1], _Message, "The last message") if messages else _Message("", "", [])
    state = {name: value for name, value in body.items() if name not in ChatRequest.__struct_encode_fields__}
    if last.role != "user":
        replies = _replies(last.parts, request.resume or {})
        return Posted(Ask(request.id, key, None, replies, state, retry=request.retry), last.id)
    said = Said(last.id, [_content(part) for part in last.parts], previous_user_id(messages))
    branch = _branch(request, said)
    if key is None and not (branch or request.resume or request.retry):
        key = f"message-{digest(said.id)}"  # two posts of one message are one run
    replies = Replies(request.resume or {})
    return Posted(Ask(request.id, key, said, replies, state, branch, request.retry), None)


def _branch(request: ChatRequest, said: Said) -> Literal["regenerate", "edit"] | None:
    if request.retry:
        return None
    if request.trigger == "regenerate-message":
        return "regenerate"
    return "edit" if request.message_id == said.id else None


def _content(part: _Part) -> str | Attachment:
    if part.type == "text":
        return part.text
    return Attachment(part.type, part.filename, part.media_type, part.url if part.type == "file" else None)


def _replies(parts: list[_Part], values: Json) -> Replies:
    verdicts, results = {}, {}
    for part in parts:
        if part.state == "approval-responded" and part.approval and part.approval.approved is not None:
            verdicts[part.approval.id] = Verdict(part.approval.approved, part.approval.reason)
        elif part.state == "output-available":
            results[part.tool_call_id] = part.output
        elif part.state == "output-error":
            results[part.tool_call_id] = {"error": part.error_text or ""}
    return Replies(values, verdicts, results)
