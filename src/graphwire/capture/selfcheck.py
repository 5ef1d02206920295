"""Runs a tiny graph once per process, to prove that capture still works on the installed LangGraph."""

import functools
from contextvars import Context
from typing import Any, TypedDict

from langchain_core.language_models import GenericFakeChatModel
from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph
from langsmith import tracing_context

from graphwire.capture import internals
from graphwire.capture.handler import Handler
from graphwire.capture.signals import CallStarted, Signal, Text, Wrote


class _State(TypedDict):
    text: str


@functools.cache
def check_capture() -> None:
    """Raises `UnsupportedVersion`, since the alternative is to lose events in silence."""
    signals: list[Signal] = []
    try:
        Context().run(_run, Handler(signals.append, lambda node: (), "messages"))
    except BaseException as error:
        raise internals.unsupported("a run") from error
    paths = [[scope.kind for scope in each.scope.lineage()] for each in signals if isinstance(each, Wrote)]
    if paths != [["node", "graph", "node", "graph"]]:
        raise internals.unsupported("progress from a child graph")
    if not any(isinstance(each, Text) for each in signals):
        raise internals.unsupported("tokens")
    if [each.call.aside for each in signals if isinstance(each, CallStarted)] != [False, True]:
        raise internals.unsupported("which model calls are made in an edge")


def _run(handler: Handler) -> None:
    model = GenericFakeChatModel(messages=iter(["text", "__end__"]), cache=False)

    def work(state: _State) -> None:
        get_stream_writer()("progress")
        model.invoke("")

    def call_child(state: _State) -> None:
        child.invoke(state, {"configurable": {"thread_id": "child"}})

    def route(state: _State) -> Any:
        return model.invoke("").content

    child = StateGraph(_State).add_node(work).add_edge(START, "work").compile()
    parent = StateGraph(_State).add_node(call_child).add_edge(START, "call_child")
    with tracing_context(enabled=False), internals.watching(handler):
        parent.add_conditional_edges("call_child", route).compile().invoke({"text": ""})
