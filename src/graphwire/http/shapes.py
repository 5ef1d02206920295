"""The JSON bodies of the native API."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

_Text = Annotated[str, Meta(min_length=1)]


class NewRun(Struct, forbid_unknown_fields=True):
    """Give `message` and/or `input` for a new turn, `resume` to answer questions, or `retry`."""

    message: _Text | UnsetType = UNSET
    input: dict[str, Any] | UnsetType = UNSET
    resume: Annotated[dict[str, Any], Meta(min_length=1)] | UnsetType = UNSET
    retry: Literal[True] | UnsetType = UNSET
    message_id: _Text | UnsetType = UNSET
    replaces: _Text | UnsetType = UNSET


class RunStarted(Struct):
    """The run is stored and under way."""

    run: str
    thread: str


class Cancel(Struct, forbid_unknown_fields=True):
    """With `run`, a later run of the thread is left alone."""

    run: _Text | UnsetType = UNSET


class Cancelled(Struct, omit_defaults=True):
    """`run` is absent if there was nothing to stop."""

    thread: str
    run: str | None = None


class ThreadSummary(Struct):
    """`updated` is in seconds since the epoch."""

    thread: str
    title: str
    updated: float


class Threads(Struct, omit_defaults=True):
    """Newest first. Pass `next` as `before` to get older ones."""

    threads: list[ThreadSummary]
    next: str | None = None


class Health(Struct):
    """The store answers, and the server takes runs."""

    status: Literal["ok"]
