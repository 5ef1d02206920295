"""The little that is taken from a request. The rest of its history and state never reaches the graph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from graphwire.dialects.attachments import Attachment
from graphwire.errors import BadInput

_T = TypeVar("_T")
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Said:
    """The user message that ends the client's history. It may be one that the server already has."""

    id: str
    parts: Sequence[str | Attachment]
    after: str | None
    """The id of the user message before it."""

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))


class Verdict(NamedTuple):
    approved: bool
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Replies:
    """Whatever might answer a question. Only the server knows which questions are pending."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """Resume values, by interrupt id."""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """By approval id."""
    results: Mapping[str, Any] = field(default_factory=dict)
    """By tool call id."""
    dismissed: Collection[str] = ()
    """Interrupts that the user closed without an answer."""

    def __bool__(self) -> bool:
        return bool(self.values or self.verdicts or self.results or self.dismissed)


@dataclass(frozen=True, slots=True)
class Ask:
    thread: str
    key: str | None
    said: Said | None
    replies: Replies
    state: Mapping[str, Any]
    """Not yet narrowed to the policy's `input_keys`."""
    branch: Literal["regenerate", "edit"] | None = None
    retry: bool = False


def parse(value: object, kind: type[_T], what: str) -> _T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"{what}: {error}.") from None


def previous_user_id(messages: Sequence[Json]) -> str | None:
    ids = (str(message.get("id")) for message in reversed(messages) if message.get("role") == "user")
    next(ids, None)
    return next(ids, None)
