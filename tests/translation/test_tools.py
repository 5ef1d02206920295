"""Tool cards."""

from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, interrupt

from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import tagged


def fragment(args, index=0, id=None, name=None):
    return AIMessageChunk("", tool_call_chunks=[{"args": args, "index": index, "id": id, "name": name}])


STREAMS = {
    "back to back": [
        *(fragment("", 0, "c1", "weather"), fragment('{"city": ', 0), fragment('"Oslo"}', 0)),
        *(fragment('{"city"', 1, "c2", "weather"), fragment(': "Rome"}', 1)),
    ],
    "interleaved": [
        *(fragment('{"city": ', 0, "c1", "weather"), fragment('{"city": ', 1, "c2", "weather")),
        *(fragment('"Oslo"}', 0), fragment('"Rome"}', 1)),
    ],
    "two ids at index 0": [
        fragment('{"city": "Oslo"}', 0, "c1", "weather"),
        fragment('{"city": "Rome"}', 0, "c2", "weather"),
    ],
    "whole calls in one chunk": [
        AIMessageChunk(
            "",
            tool_calls=[
                {"id": "c1", "name": "weather", "args": {"city": "Oslo"}},
                {"id": "c2", "name": "weather", "args": {"city": "Rome"}},
            ],
        )
    ],
}


def weather(city: str, state: Annotated[dict, InjectedState]):
    """The weather."""
    return f"Sun in {city}"


@pytest.mark.parametrize("form", STREAMS)
def test_each_call_has_its_own_card_with_only_the_models_arguments(connect, form):
    graph = create_agent(ScriptedModel(Reply(STREAMS[form]), "Sunny"), [weather])
    run = connect(graph, tool_details=["weather"]).say()
    assert [(t.id, t.status, t.args_text, t.args, t.result) for t in run.turn.tools] == [
        ("c1", "done", '{"city": "Oslo"}', {"city": "Oslo"}, "Sun in Oslo"),
        ("c2", "done", '{"city": "Rome"}', {"city": "Rome"}, "Sun in Rome"),
    ]


def test_details_are_sent_only_for_the_tools_named(connect):
    graph = create_agent(ScriptedModel(Reply(STREAMS["back to back"]), "Sunny"), [weather])
    run = connect(graph, tool_details=["other"]).say()
    assert run.cards == [("weather", "done")] * 2
    assert "Oslo" not in run.wire


def test_a_provider_that_repeats_its_call_id_gets_new_cards(connect):
    again = Reply([fragment('{"city": "Oslo"}', 0, "call_0", "weather")])
    model = ScriptedModel(again, again, "One", again, "Two")
    chat = connect(create_agent(model, [weather], checkpointer=InMemorySaver()))
    tools = chat.say().turn.tools + chat.say().turn.tools
    assert len({tool.id for tool in tools}) == len(tools) >= 2
    assert {tool.status for tool in tools} == {"done"}


def test_a_failed_tool_never_sends_the_exception(io, connect):
    def explode():
        """Fails."""
        raise ValueError("SECRET")

    model = ScriptedModel(Reply(tool_calls=[call("explode")]))
    graph = io.graph(io.speaker("ask", model), ("tools", ToolNode([explode], handle_tool_errors=True)))
    run = connect(graph, tool_details=True).say()
    assert (run.cards, run.end.type) == ([("explode", "failed")], "done")
    assert "SECRET" not in run.wire


def test_a_retried_tool_keeps_its_card(connect):
    attempts = iter([ValueError("SECRET")])

    def flaky():
        """Fails once."""
        if error := next(attempts, None):
            raise error
        return "fine"

    model = ScriptedModel(Reply(tool_calls=[call("flaky")]), "Done")
    run = connect(create_agent(model, [flaky], middleware=[ToolRetryMiddleware(initial_delay=0)])).say()
    assert run.cards == [("flaky", "done")]


def test_a_call_that_no_model_wrote(io, connect):
    ask = {
        "messages": [AIMessage("", tool_calls=[{"id": "c1", "name": "weather", "args": {"city": "Oslo"}}])]
    }
    run = connect(io.graph(("ask", lambda _: ask), ("tools", ToolNode([weather]))), tool_details=True).say()
    assert [(t.status, t.args, t.result) for t in run.turn.tools] == [
        ("done", {"city": "Oslo"}, "Sun in Oslo")
    ]


@pytest.mark.parametrize("runs_a_tool", [True, False])
def test_a_hand_written_tool_node_finishes_the_models_card(io, connect, runs_a_tool):
    @io.tool
    async def add(a: int):
        return a + 1

    async def execute(state):
        (asked,) = state["messages"][-1].tool_calls
        result = await io.invoke(add, asked["args"]) if runs_a_tool else 2
        return {"messages": [ToolMessage(str(result), tool_call_id=asked["id"])]}

    graph = io.graph(io.speaker("ask", tagged(Reply(tool_calls=[call("add", a=1)]))), execute)
    assert [(t.status, t.result) for t in connect(graph, tool_details=True).say().turn.tools] == [
        ("done", "2")
    ]


def test_a_handoff_is_not_a_failure(io, connect):
    def transfer():
        """Hands over."""
        return Command(goto="billing", graph=Command.PARENT)

    triage = create_agent(ScriptedModel(Reply("Handing over.", tool_calls=[call("transfer")])), [transfer])
    builder = StateGraph(MessagesState).add_node("triage", triage).add_edge(START, "triage")
    builder.add_node("billing", create_agent(ScriptedModel("Billing here.")))
    run = connect(builder.compile(), answer_nodes=["triage", "billing"]).say()
    assert (run.answers, run.cards) == (["Handing over.", "Billing here."], [("transfer", "done")])
    assert {task.status for task in run.turn.tasks} == {"done"}


def test_an_agent_inside_a_graph_with_a_string_answer_still_has_its_results(io, connect):
    agent = create_agent(ScriptedModel(Reply(tool_calls=[call("weather", city="Oslo")]), "Sunny"), [weather])

    async def reply(state):
        return {"answer": (await io.invoke(agent, {"messages": ["?"]}))["messages"][-1].content}

    graph = io.graph(reply, state=TypedDict("State", {"question": str, "answer": str}))
    run = connect(graph, tool_details=True, answer_nodes=["reply"]).say()
    assert (run.answers, [tool.result for tool in run.turn.tools]) == (["Sunny"], ["Sun in Oslo"])


def test_a_call_that_is_written_again_after_a_pause_cancels_its_first_card(io, connect):
    model = ScriptedModel(Reply(tool_calls=[call("weather", city="Oslo")]))

    async def ask(state):
        reply = await io.invoke(model, "?")
        interrupt("Go on?")
        return {"messages": [reply]}

    chat = connect(io.graph(ask, ("tools", ToolNode([weather])), saver=True))
    chat.say()
    assert chat.answer(True).statuses("tool") == ["cancelled", "preparing", "running", "done"]
