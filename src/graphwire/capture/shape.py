"""Reads a compiled graph's structure: is it an agent, which tools does it run, is it guarded."""

import copy
from collections.abc import Sequence
from typing import Any, Literal
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableBinding, RunnableWithFallbacks
from langchain_core.runnables.retry import RunnableRetry
from langgraph.constants import START
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from graphwire.capture.internals import Graph, check_agent_step, lacks_async_hook, wraps_calls
from graphwire.capture.signals import Guard, Shape

ERROR_HANDLER_PREFIX = "__error_handler__"

_shapes: WeakKeyDictionary[Graph, Shape] = WeakKeyDictionary()


def shape_of(graph: Graph) -> Shape:
    shape = _shapes.get(graph)
    if shape is None:
        shape = _shapes[graph] = _read(graph)
    return shape


def _read(graph: Graph) -> Shape:
    nodes = {
        name: _unwrap(node.bound)
        for name, node in graph.nodes.items()
        if name != START and not name.startswith(ERROR_HANDLER_PREFIX)
    }
    tool_nodes = {name: node for name, node in nodes.items() if isinstance(node, ToolNode)}
    functions = {name: getattr(node, "func", None) for name, node in nodes.items()}
    guards = [
        getattr(function, "__self__", None)
        for name, function in functions.items()
        if name.endswith(".after_model")
    ]
    guards = [each for each in guards if any(kind.__name__ == "PIIMiddleware" for kind in type(each).__mro__)]
    agent = _agent_kind(functions, len(tool_nodes))
    return Shape(
        nodes=frozenset(nodes),
        tools=frozenset(name for node in tool_nodes.values() for name in node.tools_by_name),
        tool_nodes=frozenset(tool_nodes),
        wraps_tools=any(map(wraps_calls, tool_nodes.values())),
        agent=agent,
        output_guard=_guard([each for each in guards if getattr(each, "apply_to_output", False)]),
        guard=_guard([each for each in guards if _guards_anything_sent(each)]),
        sync_only=(agent == "create_agent" and any(map(lacks_async_hook, nodes.values())))
        or any(shape_of(node).sync_only for node in nodes.values() if isinstance(node, Pregel)),
        forgets=graph.checkpointer is False,
    )


def _guards_anything_sent(middleware: Any) -> bool:
    return bool(middleware.apply_to_output or middleware.apply_to_tool_results)


def _unwrap(node: Any) -> Any:
    """Sees through `with_config`, `with_retry` and `with_fallbacks`."""
    while isinstance(node, RunnableBinding | RunnableRetry | RunnableWithFallbacks):
        node = node.runnable if isinstance(node, RunnableWithFallbacks) else node.bound
    return node


def _agent_kind(
    functions: dict[str, Any], tool_nodes: int
) -> Literal["create_agent", "react", "hand-built"] | None:
    if getattr(functions.get("model"), "__module__", "") == "langchain.agents.factory":
        check_agent_step(functions["model"])
        return "create_agent"
    if getattr(functions.get("agent"), "__module__", "") == "langgraph.prebuilt.chat_agent_executor":
        return "react"
    return "hand-built" if tool_nodes and len(functions) == tool_nodes + 1 else None


def _guard(middleware: Sequence[Any]) -> Guard | None:
    """Runs text through each middleware's own output hook, so that its rule is not written again here."""
    hooks = [copy.copy(each) for each in middleware]
    for hook in hooks:
        hook.apply_to_output = True

    def guard(text: str) -> str:
        for hook in hooks:
            try:
                update = hook.after_model({"messages": [AIMessage(content=text)]}, None)
            except Exception:  # the "block" strategy
                return "[blocked]"
            text = update["messages"][0].content if update else text
        return text

    return guard if hooks else None
