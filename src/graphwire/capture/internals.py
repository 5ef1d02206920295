"""Everything that leans on LangGraph's and LangChain's private parts. `selfcheck` proves that it holds.

Nothing here has any effect outside a watched run.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from types import FrameType
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from langchain_core.callbacks import (
    AsyncCallbackManagerForChainRun,
    AsyncCallbackManagerForLLMRun,
    CallbackManagerForLLMRun,
    manager,
)
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime

from graphwire.errors import UnsupportedVersion

Graph = Pregel[Any, Any, Any, Any]
Writer = Callable[[Any], None]

_AGENT_STEPS = ("_execute_model_sync", "_execute_model_async")
_MODEL_BODIES = ("_generate_with_cache", "_agenerate_with_cache")
_PLUMBING = ("graphwire.capture", "langchain_core.callbacks")
_NODE_RUNNERS = ("run_with_retry", "arun_with_retry")
_NEAREST_REPORTER = 6
"""Nearer frames are ours, the dispatch's and the manager's. Each frame that is looked at has to be built."""


class Watcher(Protocol):
    def adopt(self, writer: Writer, *, idle: bool) -> Writer: ...
    def take_token(self, run_id: UUID, token: Any, chunk: Any) -> None: ...


_watcher: ContextVar[Any] = ContextVar("graphwire_watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    _install()
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@functools.cache
def _install() -> None:
    # A call that passes its own `callbacks` drops the inherited ones; this hook puts ours back.
    register_configure_hook(_watcher, inheritable=True)
    _wrap_writers()
    _shorten_token_path()
    _shorten_dispatch()
    _unshield(AsyncCallbackManagerForChainRun, "on_chain_end")
    _unshield(AsyncCallbackManagerForLLMRun, "on_llm_end")


def _wrap_writers() -> None:
    merge = Runtime.merge

    # Every graph run, attached or not, passes its stream writer through here.
    @functools.wraps(merge)
    def merge_watched(self: Runtime[Any], other: Runtime[Any]) -> Runtime[Any]:
        merged = merge(self, other)
        watcher: Watcher | None = _watcher.get()
        if watcher is None:
            return merged
        # When nobody reads custom parts, the writer is a function that closes over nothing.
        idle = getattr(merged.stream_writer, "__closure__", ()) is None
        object.__setattr__(merged, "stream_writer", watcher.adopt(merged.stream_writer, idle=idle))
        return merged

    Runtime.merge = merge_watched  # type: ignore[method-assign]


def _shorten_token_path() -> None:
    """LangChain's dispatch to handlers costs more than all else that we do per token. It is skipped where
    ours is the only handler; with any other, as under tracing, it runs as ever.
    """
    dispatch, adispatch = (
        CallbackManagerForLLMRun.on_llm_new_token,
        AsyncCallbackManagerForLLMRun.on_llm_new_token,
    )

    @functools.wraps(dispatch)
    def on_token(self: Any, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        handlers = self.handlers
        if len(handlers) == 1 and handlers[0] is _watcher.get():
            handlers[0].take_token(self.run_id, token, chunk)
        elif handlers:
            dispatch(self, token, chunk=chunk, **kwargs)

    @functools.wraps(adispatch)
    async def aon_token(self: Any, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        handlers = self.handlers
        if len(handlers) == 1 and handlers[0] is _watcher.get():
            handlers[0].take_token(self.run_id, token, chunk)
        elif handlers:
            await adispatch(self, token, chunk=chunk, **kwargs)

    CallbackManagerForLLMRun.on_llm_new_token = on_token  # type: ignore[method-assign]
    AsyncCallbackManagerForLLMRun.on_llm_new_token = aon_token  # type: ignore[method-assign]


def _shorten_dispatch() -> None:
    """For each callback, LangChain inspects the handler and its result, and gathers no tasks."""
    dispatch, adispatch = manager.handle_event, manager.ahandle_event

    @functools.wraps(dispatch)
    def report(handlers: Any, event: str, ignored_if: Any, /, *args: Any, **kwargs: Any) -> None:
        if handlers == [_watcher.get()]:
            getattr(handlers[0], event)(*args, **kwargs)
        else:
            dispatch(handlers, event, ignored_if, *args, **kwargs)

    @functools.wraps(adispatch)
    async def areport(handlers: Any, event: str, ignored_if: Any, /, *args: Any, **kwargs: Any) -> None:
        if handlers == [_watcher.get()]:
            getattr(handlers[0], event)(*args, **kwargs)
        else:
            await adispatch(handlers, event, ignored_if, *args, **kwargs)

    manager.handle_event, manager.ahandle_event = report, areport  # type: ignore[assignment]


def _unshield(kind: type, name: str) -> None:
    """LangChain reports each ending from a task of its own, so that no cancellation cuts a handler short.
    Ours never awaits, so where it is the only one, that task and three turns of the loop are saved.
    """
    shielded = getattr(kind, name)
    bare = getattr(shielded, "__wrapped__", shielded)

    @functools.wraps(shielded)
    async def report(self: Any, *args: Any, **kwargs: Any) -> None:
        await (bare if self.handlers == [_watcher.get()] else shielded)(self, *args, **kwargs)

    setattr(kind, name, report)


def unsupported(what: str) -> UnsupportedVersion:
    versions = ", ".join(f"{name} {version(name)}" for name in ("langgraph", "langchain-core"))
    return UnsupportedVersion(
        f"graphwire cannot capture {what} on {versions}. "
        "Upgrade graphwire, or pin the last release that worked."
    )


def in_runnable() -> bool:
    return var_child_runnable_config.get() is not None


def ambient_callbacks() -> Any:
    """The callback manager of the runnable that the caller is in, if there is one."""
    config = var_child_runnable_config.get()
    return config.get("callbacks") if config else None


def _reporter() -> FrameType | None:
    """In an inline callback: the code that made it."""
    frame: FrameType | None = sys._getframe(_NEAREST_REPORTER)
    while frame and frame.f_globals.get("__name__", "").startswith(_PLUMBING):
        frame = frame.f_back
    return frame


def _caller(names: tuple[str, ...]) -> FrameType | None:
    """The nearest of LangChain's or LangGraph's functions with such a name, within the current node."""
    frame: FrameType | None = sys._getframe(2)
    while frame and (name := frame.f_code.co_name) not in _NODE_RUNNERS:
        if name in names and frame.f_globals.get("__name__", "").startswith("lang"):
            return frame
        frame = frame.f_back
    return None


class GraphStart(NamedTuple):
    graph: Graph
    attached: bool
    thread: str


def starting_graph() -> GraphStart | None:
    """In `on_chain_start`: the graph that is starting, if the chain is one."""
    frame = _reporter()
    if frame is None or frame.f_code.co_qualname not in ("Pregel.stream", "Pregel.astream"):
        return None
    names = frame.f_locals
    configurable = names["config"]["configurable"]
    thread = f"{configurable.get('thread_id')}|{configurable.get('checkpoint_ns')}"
    return GraphStart(names["self"], "__pregel_task_id" in configurable, thread)


class NodeStart(NamedTuple):
    """One attempt's own runtime and scratchpad."""

    runtime: Any
    scratchpad: Any

    @property
    def writer(self) -> Writer:
        return self.runtime.stream_writer  # type: ignore[no-any-return]

    def set_writer(self, writer: Writer) -> None:
        object.__setattr__(self.runtime, "stream_writer", writer)

    def wrap_counter(self, name: str, wrapper: Callable[[Callable[[], int]], int]) -> None:
        count = getattr(self.scratchpad, f"{name}_counter")
        # A retry keeps the counter of child graphs, wrapped as it was.
        count = count.args[0] if isinstance(count, functools.partial) else count
        object.__setattr__(self.scratchpad, f"{name}_counter", functools.partial(wrapper, count))


def starting_node() -> NodeStart:
    """In a node's `on_chain_start`."""
    frame = _reporter()
    configurable = frame.f_locals["config"]["configurable"] if frame else {}
    return NodeStart(configurable["__pregel_runtime"], configurable["__pregel_scratchpad"])


def in_edge() -> bool:
    return _caller(("_route", "_aroute")) is not None


def in_agent_step() -> bool:
    """`create_agent`'s own model call starts under these functions. A middleware's side call does not."""
    return _caller(_AGENT_STEPS) is not None


def in_model() -> bool:
    """A model that wraps another one reports the same text twice."""
    return _caller(_MODEL_BODIES) is not None


def react_model_tag() -> str | None:
    """In `on_chain_start`: if the chain is `create_react_agent`'s prompt and model, the model's tag."""
    frame = _reporter()
    if (
        frame is None
        or frame.f_back is None
        or frame.f_back.f_code.co_name not in ("call_model", "acall_model")
    ):
        return None
    return f"seq:step:{len(getattr(frame.f_locals.get('self'), 'steps', ()))}"


def running_call() -> str | None:
    """The id of the call that a `ToolNode` is running on this stack."""
    frame = _caller(("_run_one", "_arun_one"))
    return frame.f_locals["call"]["id"] if frame else None


def wraps_calls(tool_node: Any) -> bool:
    return bool(tool_node._wrap_tool_call or tool_node._awrap_tool_call)


def check_agent_step(model_node: Callable[..., Any]) -> None:
    if _AGENT_STEPS[0] not in model_node.__code__.co_freevars:
        raise unsupported(f"the model step of langchain {version('langchain')}'s create_agent")


def lacks_async_hook(node: Any) -> bool:
    """Whether an agent's model or tool node wraps a middleware hook that exists only in sync form."""
    found, seen = [getattr(node, "afunc", None), getattr(node, "_awrap_tool_call", None)], set()
    for function in found:
        if inspect.ismethod(function) and function.__qualname__.startswith("AgentMiddleware.awrap_"):
            return True
        if inspect.isfunction(function) and function not in seen:
            seen.add(function)
            if function.__code__.co_filename.endswith(("factory.py", "run_helpers.py")):
                found += inspect.getclosurevars(function).nonlocals.values()
    return False


def without_edges(graph: Graph, node: str) -> Graph:
    """A copy in which an update made as `node` runs none of the app's routing functions."""
    quiet = graph.nodes[node].copy({"writers": graph.nodes[node].writers[:1]})
    return graph.copy({"nodes": {**graph.nodes, node: quiet}})
