"""A user's text and files as LangChain content blocks. A URL is passed on and never fetched."""

import base64
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote_to_bytes

from graphwire.capture.inputs import UserMessage
from graphwire.errors import BadInput

WEB_URL = re.compile(r"https?://\S", re.IGNORECASE)
_DATA_URL = re.compile(r"data:([^,]*?)(;base64)?,(.*)", re.IGNORECASE | re.DOTALL)
_NAME_LENGTH = 120


class UnsupportedAttachment(BadInput):
    code = "unsupported_attachment"


@dataclass(frozen=True, slots=True)
class Attachment:
    """Any part of a user message but its text."""

    kind: str
    """The protocol's word for the part."""
    filename: str | None = None
    media_type: str | None = None
    url: str | None = None
    """None for a part that holds no file, or only a provider's handle, which could be another user's."""

    def refusal(self, cause: str) -> UnsupportedAttachment:
        name = (self.filename or self.media_type or self.kind)[:_NAME_LENGTH]
        return UnsupportedAttachment(f"The attachment {name!r} is not supported: {cause}.")


def user_message(parts: Sequence[str | Attachment], media_types: Collection[str]) -> UserMessage:
    filled = [part for part in parts if part]
    if not filled:
        raise BadInput("The user's message is empty.")
    if all(isinstance(part, str) for part in filled):
        return "\n".join(map(str, filled))
    return [{"type": "text", "text": p} if isinstance(p, str) else _block(p, media_types) for p in filled]


def _block(file: Attachment, media_types: Collection[str]) -> dict[str, Any]:
    if file.url is None:
        raise file.refusal(f"this `{file.kind[:_NAME_LENGTH]}` part holds neither a file's data nor its URL")
    inline = _DATA_URL.fullmatch(file.url)
    if not inline and not WEB_URL.match(file.url):
        raise file.refusal("its URL is not a data, http or https URL")
    media_type = (file.media_type or (inline[1] if inline else "")).partition(";")[0].strip().lower()
    if not any(fnmatchcase(media_type, pattern.lower()) for pattern in media_types):
        taken = ", ".join(media_types) or "no files"
        raise file.refusal(
            f"its type is {media_type[:_NAME_LENGTH] or 'unknown'}, and this app takes {taken}"
        )
    kind = _block_type(media_type)
    block: dict[str, Any] = {"type": kind, **(_content(file, inline, kind) if inline else {"url": file.url})}
    if "*" not in media_type:
        block["mime_type"] = "text/plain" if kind == "text-plain" else media_type
    if file.filename:
        block |= {"title": file.filename} if kind == "text-plain" else {"extras": {"filename": file.filename}}
    return block


def _block_type(media_type: str) -> str:
    family = media_type.partition("/")[0]
    if family == "text" or media_type == "application/json":
        return "text-plain"
    return family if family in ("image", "audio", "video") else "file"


def _content(file: Attachment, url: re.Match[str], kind: str) -> dict[str, str]:
    try:
        data = base64.b64decode(url[3], validate=True) if url[2] else unquote_to_bytes(url[3])
        if not data:
            raise file.refusal("it is empty")
        return (
            {"text": data.decode()} if kind == "text-plain" else {"base64": base64.b64encode(data).decode()}
        )
    except UnicodeDecodeError:
        raise file.refusal("its text is not UTF-8") from None
    except ValueError:
        raise file.refusal("its data is not valid base64") from None
