"""Only the answer is shown."""

from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, SystemMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, create_react_agent, tools_condition
from pydantic import BaseModel

from graphwire import Done
from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import tagged


def thinker(io, name="plan"):
    async def think(state):
        await io.invoke(ScriptedModel("SECRET plan"), "SECRET prompt")

    return name, think


def test_a_planner_and_a_rewriter_send_nothing(io, connect):
    answer = io.speaker("answer", tagged(Reply(["", "Thirty ", "", "days."])))
    run = connect(io.graph(thinker(io), thinker(io, "rewrite"), answer)).say("How long?")
    assert [event.type for event in run if event.type != "token"] == [
        *("start", "task", "message", "message", "task", "done")
    ]
    assert run.texts == [("answer", "Thirty days.")]
    assert {token.node for token in run.of("token")} == {"answer"}
    assert run[0].message == "How long?"
    assert run.end == Done("complete")


def test_earlier_turns_and_other_roles_are_not_sent(io, connect):
    model = tagged("First.", "Second.")

    async def answer(state):
        return {"messages": [*state["messages"], SystemMessage("SECRET"), await io.invoke(model, "?")]}

    chat = connect(io.graph(answer, saver=True))
    chat.say()
    run = chat.say()
    assert run.answers == ["Second."]
    assert "First" not in run.wire
    assert "SECRET" not in run.wire


def test_answer_nodes_streams_a_node_but_not_its_routing_edge(io, connect):
    async def route(state):
        await io.invoke(ScriptedModel("SECRET route"), "?")
        return END

    builder = StateGraph(MessagesState).add_node("chat", io.node(io.speaker("", ScriptedModel("Hi you"))[1]))
    graph = builder.add_edge(START, "chat").add_conditional_edges("chat", io.node(route)).compile()
    assert connect(graph, answer_nodes=["chat"]).say().texts == [("chat", "Hi you")]


def test_a_node_that_is_a_chain_streams(connect):
    class State(TypedDict):
        question: str
        answer: str

    prompt = ChatPromptTemplate([("user", "{question}")])
    chain = prompt | ScriptedModel("Yes indeed") | StrOutputParser() | (lambda text: {"answer": text})
    graph = StateGraph(State).add_node("chain", chain).add_edge(START, "chain").compile()
    assert connect(graph, answer_nodes="chain").say().texts == [("chain", "Yes indeed")]


def test_nostream_and_structured_calls_beat_an_answer_tag(io, connect):
    class Plan(BaseModel):
        step: str

    structured = ScriptedModel(Reply("SECRET", tool_calls=[call("Plan", step="SECRET")]))

    async def prepare(state):
        await io.invoke(tagged("SECRET"), "?", {"tags": ["nostream"]})
        await io.invoke(structured.with_structured_output(Plan), "?", {"tags": ["final-answer"]})
        await io.invoke(tagged('{"SECRET": 1}'), "?", response_format={"type": "json_object"})

    run = connect(io.graph(prepare, io.speaker("answer", tagged("Done"))), tool_details=True).say()
    assert "SECRET" not in run.wire
    assert (run.answers, run.cards) == (["Done"], [])


@pytest.mark.parametrize("style", ["argument", "with_config"])
def test_a_call_that_replaces_its_callbacks_still_streams_and_keeps_its_tags(io, connect, style):
    from langchain_core.callbacks import BaseCallbackHandler

    def own_callbacks(model):
        async def run(prompt):
            config = {"callbacks": [BaseCallbackHandler()]}
            if style == "argument":
                return await io.invoke(model, prompt, config)
            return await io.invoke(model.with_config(config), prompt)

        return RunnableLambda(io.node(run))

    async def answer(state):
        await io.invoke(own_callbacks(tagged("SECRET")), "?", {"tags": ["nostream"]})
        return {"messages": [await io.invoke(own_callbacks(tagged("Still here")), "?")]}

    assert connect(io.graph(answer)).say().texts == [("answer", "Still here")]


def test_a_model_that_wraps_another_is_shown_once(io, connect):
    inner = ScriptedModel("Only once")

    class Router(ScriptedModel):
        def _stream(self, messages, *args, **kwargs):
            yield from (ChatGenerationChunk(message=chunk) for chunk in inner.stream(messages))

        async def _astream(self, messages, *args, **kwargs):
            async for chunk in inner.astream(messages):
                yield ChatGenerationChunk(message=chunk)

    assert connect(io.graph(io.speaker("chat", Router())), answer_nodes=["chat"]).say().answers == [
        "Only once"
    ]


def hand_built(io, model, tools):
    async def chatbot(state):
        await io.invoke(ScriptedModel("SECRET side call"), "?")
        return {"messages": [await io.invoke(model.bind_tools(tools), state["messages"])]}

    builder = StateGraph(MessagesState).add_node(io.node(chatbot)).add_node(ToolNode(tools))
    builder.add_edge(START, "chatbot").add_conditional_edges("chatbot", tools_condition)
    return builder.add_edge("tools", "chatbot").compile(InMemorySaver())


def make_agent(kind, io, model, tools):
    from deepagents import create_deep_agent
    from langchain.agents import create_agent

    if kind == "hand-built":
        return hand_built(io, model, tools)
    factory = {"create_agent": create_agent, "react": create_react_agent, "deep": create_deep_agent}[kind]
    return factory(model, tools, checkpointer=InMemorySaver())


@pytest.mark.filterwarnings("ignore:create_react_agent has been moved")
@pytest.mark.parametrize("kind", ["create_agent", "react", "deep", "hand-built"])
@pytest.mark.parametrize("wrapped", ["served", "answer node", "tagged"])
def test_an_agent_streams_its_model_step_and_nothing_from_its_tools(io, connect, kind, wrapped):
    @io.tool
    async def look_up(topic: str, state: Annotated[dict, InjectedState]):
        return (await io.invoke(ScriptedModel("SECRET result"), "?")).content

    model = ScriptedModel(Reply("One moment.", tool_calls=[call("look_up", topic="SECRET")]), "Found it.")
    graph, policy = make_agent(kind, io, model, [look_up]), {}
    if wrapped == "answer node":
        graph, policy = io.graph(thinker(io), ("agent", graph)), {"answer_nodes": ["agent"]}
    elif wrapped == "tagged":
        graph = io.graph(("agent", graph.with_config(tags=["final-answer"])))
    run = connect(graph, **policy).say()
    assert run.answers == ["One moment.", "Found it."]
    assert all(message.task for message in run.turn.messages)
    assert run.cards == [("look_up", "done")]
    assert "SECRET" not in run.wire


def test_an_agent_used_as_a_node_sends_only_its_new_text(io, connect):
    from langchain.agents import create_agent

    graph = io.graph(("agent", create_agent(ScriptedModel("First.", "Second."))), saver=True)
    for policy in ({}, {"answer_nodes": ["agent"]}):
        chat = connect(graph, **policy)
        chat.say()
        assert chat.say().answers == ["Second."]


THOUGHTS = {
    "reasoning_content": Reply("The answer", reasoning="SECRET idea"),
    "blocks": Reply(
        [
            AIMessageChunk([{"type": "reasoning", "reasoning": "SECRET idea", "index": 0}]),
            AIMessageChunk([{"type": "text", "text": "The answer", "index": 1}]),
        ]
    ),
    "tags": Reply(["\n<th", "ink>SEC", "RET idea</", "thi", "nk>\n", "\nThe ", "answer"]),
}


@pytest.mark.parametrize("form", THOUGHTS)
@pytest.mark.parametrize("streams", [True, False])
def test_reasoning_is_never_the_answer_and_is_sent_only_when_enabled(io, connect, form, streams):
    graph = io.graph(io.speaker("answer", tagged(THOUGHTS[form], disable_streaming=not streams)))
    run = connect(graph).say()
    assert run.answers == ["The answer"]
    assert "SEC" not in run.wire
    (message,) = connect(graph, reasoning=True).say().turn.messages
    assert (message.reasoning, message.text) == ("SECRET idea", "The answer")


def test_bare_text_among_a_providers_blocks_is_kept(io, connect):
    anthropic = {"response_metadata": {"model_provider": "anthropic"}}
    thinking = AIMessageChunk([{"type": "thinking", "thinking": "SECRET", "index": 0}], **anthropic)
    run = connect(io.graph(io.speaker("answer", tagged(Reply([thinking, "The answer"]))))).say()
    assert (run.answers, run.statuses("message")) == (["The answer"], ["start", "done"])


def test_an_answer_sent_whole_loses_its_thinking(io, connect):
    run = connect(io.graph(io.speaker("answer", ScriptedModel(THOUGHTS["tags"])))).say()
    assert run.answers == ["The answer"]


def test_listed_state_keys_are_sent_when_they_change(io, connect):
    class State(MessagesState):
        cart: list
        total: int
        secret: str

    def fill(state):
        return {"cart": ["tea"], "total": 3, "secret": "SECRET"}

    def add(state):
        return {"cart": ["tea"], "total": 4, "messages": [AIMessage("Added")]}

    graph = io.graph(fill, add, state=State)
    run = connect(graph, state_keys=["cart", "total"]).say()
    assert [event.values for event in run.of("state")] == [{"cart": ["tea"], "total": 3}, {"total": 4}]
    assert "SECRET" not in run.wire
    run = connect(graph, state_keys=["total"], committed_only=True).say()
    assert [event.values for event in run.of("state")] == [{"total": 4}]
    assert not connect(graph).say().of("state")


def test_usage_counts_hidden_calls_too(io, connect):
    plan = io.speaker("plan", ScriptedModel(Reply("Plan", usage=(10, 1))))
    run = connect(io.graph(plan, io.speaker("answer", tagged(Reply("Hi", usage=(20, 2)))))).say()
    assert (run.end.usage.input_tokens, run.end.usage.output_tokens, run.end.usage.total_tokens) == (
        30,
        3,
        33,
    )


@pytest.mark.filterwarnings("ignore:create_react_agent has been moved")
@pytest.mark.parametrize("where", ["prompt function", "prompt runnable", "prompt chain", "dynamic model"])
def test_a_react_agents_side_calls_are_hidden(connect, where):
    side, model = ScriptedModel("SECRET"), ScriptedModel("Paris.")

    def rewrite(state):
        return [side.invoke("?")]

    prompts = {
        "prompt function": rewrite,
        "prompt runnable": RunnableLambda(rewrite),
        "prompt chain": (lambda state: "?") | side | (lambda reply: [reply]),
    }
    chosen = (
        (lambda state, runtime: (side | StrOutputParser()).invoke("?") and model)
        if where not in prompts
        else model
    )
    graph = create_react_agent(chosen, [], prompt=prompts.get(where))
    for policy in ({}, {"answer_nodes": ["agent"]}):
        assert connect(graph, **policy).say().texts == [("agent", "Paris.")]


def test_a_child_graph_in_an_answer_nodes_edge_is_hidden(io, connect):
    router = io.graph(io.speaker("route", ScriptedModel("SECRET")))

    async def route(state):
        return await io.invoke(router, state) and END

    builder = StateGraph(MessagesState).add_node("chat", io.node(io.speaker("", ScriptedModel("Hi"))[1]))
    graph = builder.add_edge(START, "chat").add_conditional_edges("chat", io.node(route)).compile()
    assert connect(graph, answer_nodes=["chat"]).say().answers == ["Hi"]
