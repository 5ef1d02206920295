"""Loads TARGET, which is `module:name` or `file.py:name`."""

import asyncio
import dataclasses
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer
from dotenv import load_dotenv

import graphwire
from graphwire.causes import describe
from graphwire.cli.policy_flags import PolicyFlags
from graphwire.errors import GraphwireError, SetupError
from graphwire.policy import Policy

if TYPE_CHECKING:
    from langgraph.pregel import Pregel

TargetArgument = Annotated[
    str,
    typer.Argument(
        metavar="TARGET",
        help="module:name or file.py:name of a graph, a builder, a function that returns one, or a Wire.",
    ),
]
Wait = Callable[[Coroutine[Any, Any, Any]], Any]


@dataclasses.dataclass(frozen=True)
class Target:
    graph: "Pregel[Any, Any, Any, Any]"
    policy: Policy
    """The Wire's policy, or the default one, with the flags laid over it."""
    wire: "graphwire.Wire | None" = None
    """The Wire as its author made it, if TARGET names one."""


def _wait_on_own_loop(coroutine: Coroutine[Any, Any, Any]) -> Any:
    with ThreadPoolExecutor(1) as thread:  # this thread may be running a loop already
        return thread.submit(asyncio.run, coroutine).result()


def load_target(target: str, flags: PolicyFlags | None = None, *, wait: Wait = _wait_on_own_loop) -> Target:
    """Raises `SetupError` with one line that names the fix.

    `wait` runs an async function. Pass the `Runner.run` of the loop that will run the graph, so that
    connections which the function opens stay usable.
    """
    from langgraph.graph import StateGraph
    from langgraph.pregel import Pregel

    read_dotenv()
    with _blaming(target):
        found = _find(target)
        if callable(found) and not isinstance(found, type | graphwire.Wire):
            found = _call(found, target)
        if inspect.iscoroutine(found):
            found = wait(found)
        if isinstance(found, StateGraph):
            found = found.compile()
    if isinstance(found, Pregel):
        return Target(found, Policy(**flags or {}))
    if isinstance(found, graphwire.Wire):
        return Target(found.graph, dataclasses.replace(found.policy, **flags or {}), found)
    raise SetupError(
        f"{target} gives a value of type {type(found).__name__}, not a graph. "
        "Name a graph, a builder, a function that returns one, or a Wire."
    )


def read_dotenv() -> None:
    """Reads the working folder's `.env`. Variables that are already set win."""
    try:
        load_dotenv(".env", encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SetupError(f"Cannot read .env: {error}. It must be readable UTF-8 text.") from error


def _find(target: str) -> Any:
    place, colon, name = target.rpartition(":")
    if not colon or not all(part.isidentifier() for part in name.split(".")):
        place, name = target.rstrip(":"), ""
    if not place or (place.startswith(".") and not _is_path(place)):
        raise SetupError(f"{target!r} is not a target. Write module:name or file.py:name.")
    _search_in(Path.cwd())
    module = _import_file(Path(place)) if _is_path(place) else _import_module(place)
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            fault = f"{place} has no {name!r}" if name else f"{target} does not name a graph"
            raise SetupError(f"{fault}. {_suggestion(module, place)}")
        found = getattr(found, part)
    return found


def _is_path(place: str) -> bool:
    return place.endswith(".py") or Path(place).name != place


def _suggestion(module: ModuleType, place: str) -> str:
    from langgraph.graph import StateGraph
    from langgraph.pregel import Pregel

    for kinds in ((graphwire.Wire, Pregel), StateGraph):
        if names := [name for name, value in vars(module).items() if isinstance(value, kinds)]:
            return f"Try {' or '.join(f'{place}:{name}' for name in names)}."
    return f"Write {place}:NAME, where NAME is a graph or a function that returns one."


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module exists, and something that it imports does not
        raise SetupError(
            f"There is no module {name!r}. Run from the folder that holds it, or write path/to/file.py:name."
        ) from error


def _import_file(given: Path) -> ModuleType:
    path = given.expanduser().resolve()
    if path.suffix != ".py" or not path.is_file():
        raise SetupError(f"There is no Python file {given}. Give its path from {Path.cwd()}.")
    # A file in a package is imported as part of it, so that its relative imports work.
    root = next((folder for folder in path.parents if not (folder / "__init__.py").exists()), path.parent)
    _search_in(root)
    if root != path.parent:
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        return importlib.import_module(name)
    loaded = sys.modules.get(path.stem)
    if loaded is not None and getattr(loaded, "__file__", None) == str(path):
        return loaded
    return _execute(path, f"_target_{path.stem}" if loaded else path.stem)


def _execute(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    # LangGraph looks a state's type hints up in `sys.modules`.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _call(function: Callable[..., Any], target: str) -> Any:
    required = [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if required == ["config"]:  # the form that langgraph.json accepts
        return function(config={"configurable": {}})
    if required:
        raise SetupError(f"{target} needs {', '.join(required)}. Name a function that takes no arguments.")
    return function()


@contextmanager
def _blaming(target: str) -> Iterator[None]:
    """Turns a failure of the user's own code into one line that says where it happened."""
    try:
        yield
    except GraphwireError:
        raise
    except Exception as error:
        raise SetupError(f"Cannot load {target}: {describe(error)}") from error
