"""Snapshots any Python value as plain JSON data, without raising and without prying."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from numbers import Integral, Real
from pathlib import PurePath
from types import GenericAlias
from typing import Annotated, Any
from uuid import UUID

import msgspec
from pydantic import BaseModel

MAX_DEPTH = 64
_USUAL_DEPTH = 6
_MAX_INT_BITS = 4096
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), lt=2**63 - 1)]


def clean_text(text: str) -> str:
    """A plain `str`, with surrogate pairs joined and lone halves replaced, since UTF-8 cannot carry them."""
    if type(text) is str and text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def plain(value: object) -> Any:
    """A deep copy made of JSON's types. An unknown object, a cycle or a deeper level is its type's name."""
    if type(value) is dict or type(value) is list:
        # What comes back equal was plain already, and the trip through C is twice as fast as the walk.
        with suppress(Exception):
            (copy,) = msgspec.json.decode(msgspec.json.encode(msgspec.convert([value], _shallow_json())))
            if copy == value:
                return copy
    return _plain(value, set())


@cache
def _shallow_json() -> type[msgspec.Struct]:
    """Refuses cycles and objects. The type doubles with each level, and as a struct it is compiled once."""
    scalar: Any = bool | _Int64 | float | str | None
    kind = scalar
    for _ in range(_USUAL_DEPTH):
        kind = scalar | GenericAlias(list, kind) | GenericAlias(dict, (str, kind))
    return msgspec.defstruct("ShallowJson", [("value", kind)], array_like=True)


def map_text(value: Any, rewrite: Callable[[str], str]) -> Any:
    """Rewrites every string of a plain value, keys included."""
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, list):
        return [map_text(item, rewrite) for item in value]
    if isinstance(value, dict):
        return {rewrite(key): map_text(item, rewrite) for key, item in value.items()}
    return value


def _plain(value: Any, ancestors: set[int]) -> Any:
    kind = type(value)
    if kind is str:
        return value if value.isascii() else clean_text(value)
    if value is None or kind is bool:
        return value
    if kind is int:
        return value if value.bit_length() <= _MAX_INT_BITS else "int"
    if kind is float:
        return value if math.isfinite(value) else None
    if id(value) in ancestors or len(ancestors) >= MAX_DEPTH:
        return kind.__name__
    ancestors.add(id(value))
    try:
        if kind is not dict and kind is not list:
            return _plain(_simpler(value), ancestors)
        if kind is list:
            return [_plain(item, ancestors) for item in value]
        return {
            key if type(key) is str and key.isascii() else _key(key): _plain(item, ancestors)
            for key, item in value.items()
        }
    except Exception:
        return kind.__name__
    finally:
        ancestors.remove(id(value))


def _key(key: object) -> str:
    simple = plain(key)
    return simple if isinstance(simple, str) else msgspec.json.encode(simple).decode()


def _simpler(value: Any) -> object:
    """One step towards JSON for the types that exist to hold data."""
    match value:
        case Enum():
            return value.value
        case str():
            return "".join(value)
        case Integral():
            return int(value)
        case Real() | Decimal():
            return float(value)
        case Mapping():
            return dict(value)
        case list() | tuple() | deque():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
        case date() | time() | timedelta() | UUID():
            return msgspec.to_builtins(value)
        case PurePath():
            return str(value)
        # Models, tools and retrievers are Pydantic objects too, and hold prompts and keys.
        case BaseModel() if not hasattr(value, "invoke"):
            return value.model_dump()
        case msgspec.Struct():
            return msgspec.structs.asdict(value)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    return type(value).__name__
