"""Names that a package imports on first use, since importing LangGraph takes seconds."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any


def on_first_use(package: dict[str, Any], names: Mapping[str, Sequence[str]]) -> Callable[[str], Any]:
    """A module's `__getattr__`. It takes the module's globals, and the names by the module that has them."""
    homes = {name: module for module, listed in names.items() for name in listed}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        try:
            package[name] = getattr(importlib.import_module(homes[name]), name)
        except AttributeError as error:  # `from ... import` would hide it, and say that the name is unknown
            raise ImportError(f"Cannot import {homes[name]}: {error}") from error
        return package[name]

    return find
