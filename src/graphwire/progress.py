"""Helpers that a node or tool may call to report progress. Outside a run they do nothing."""

from collections.abc import Iterable
from typing import Any

from langgraph.config import get_stream_writer


def stage(stage: str, status: str, text: str = "", **data: Any) -> None:
    """Moves the step bar, as in `stage("retrieve", "done", hits=3)`."""
    _write({**data, "stage": stage, "status": status, "text": text})


def cite(docs: Iterable[Any]) -> None:
    """Shows sources. Call it before the text that they support."""
    _write({"kind": "citation", "docs": [docs] if isinstance(docs, dict) else list(docs)})


def _write(value: dict[str, Any]) -> None:
    try:
        writer = get_stream_writer()
    except (RuntimeError, KeyError):  # no runnable, or one that is not in a graph
        return
    writer(value)
