"""Tells a finalizer whether the garbage collector called it."""

import gc
from functools import cache
from threading import get_ident

_collecting: list[int | None] = [None]


@cache
def watch() -> None:
    gc.callbacks.append(_note)


def _note(phase: str, _: object) -> None:
    _collecting[0] = get_ident() if phase == "start" else None


def is_running() -> bool:
    """On this thread."""
    return _collecting[0] == get_ident()
