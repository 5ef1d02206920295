"""Parallel work never mixes, and each sub-task's events land under its own task."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config, get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.types import Send

import graphwire
from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import tagged

WORDS = ["a1 a2 a3", "b1 b2 b3"]


def asking(io, model, prompt):
    async def ask(state):
        await io.invoke(model, prompt)

    return prompt, ask


def test_sibling_nodes(io, connect):
    model = tagged(io.lockstep(2))
    run = connect(io.graph(asking(io, model, "a"), asking(io, model, "b"), parallel=True)).say()
    assert run.texts == [("a", WORDS[0]), ("b", WORDS[1])]


def test_send_fan_out_to_one_node(io, connect):
    model = tagged(io.lockstep(2))

    async def work(topic):
        graphwire.stage(topic, "running")
        await io.invoke(model, topic)

    builder = StateGraph(MessagesState).add_node(io.node(work))
    run = connect(
        builder.add_conditional_edges(START, lambda _: [Send("work", t) for t in "ab"]).compile()
    ).say()
    topics = {step.task: step.stage for step in run.turn.steps}
    assert sorted((topics[each.task], each.text) for each in run.turn.messages) == [
        ("a", WORDS[0]),
        ("b", WORDS[1]),
    ]


@pytest.mark.parametrize("how", ["gather", "batch"])
def test_parallel_calls_in_one_node(io, connect, how):
    model = tagged(io.lockstep(2))

    async def both(state):
        await (
            io.batch(model, ["a", "b"]) if how == "batch" else io.gather(*(io.invoke(model, p) for p in "ab"))
        )

    assert connect(io.graph(both)).say().texts == [("both", WORDS[0]), ("both", WORDS[1])]


def researcher(io, model, saver=False):
    @io.tool
    async def search(topic: str):
        get_stream_writer()({"searching": topic})
        return "hit"

    async def work(state):
        topic = state["messages"][-1].content
        get_stream_writer()({"stage": topic, "status": "running"})
        await io.invoke(search, {"topic": topic})
        await io.invoke(model, topic)

    return io.graph(work, name="child", saver=saver)


CHILD_CONFIGS = {
    "no config": lambda key: {},
    "own thread": lambda key: {"thread_id": f"own-{key}"},
    "parent's thread": lambda key: {"thread_id": get_config()["configurable"]["thread_id"]},
    "own namespace": lambda key: {"checkpoint_ns": f"ns-{key}"},
    "own checkpoint": lambda key: {"checkpoint_id": f"1f0a0000-0000-6000-8000-00000000000{key}"},
    "through a runnable": lambda key: {"mine": key},
}


@pytest.mark.parametrize("config", CHILD_CONFIGS)
def test_two_children_at_once_each_land_under_their_own_task(io, connect, config):
    child = researcher(io, ScriptedModel(io.lockstep(2)))

    async def call_child(state):
        return await io.invoke(child, state)

    runnable = RunnableLambda(io.node(call_child)) if config == "through a runnable" else child

    async def both(state):
        configs = {
            key: {"configurable": CHILD_CONFIGS[config](key), "metadata": {"task_key": key}} for key in "ab"
        }
        await io.gather(
            *(io.invoke(runnable, {"messages": [HumanMessage(key)]}, configs[key]) for key in "ab")
        )

    run = connect(io.graph(both, saver=True), subtask_text=True).say()
    a, b = "both/child[a]/work", "both/child[b]/work"
    assert run.texts == [(a, WORDS[0]), (b, WORDS[1])]
    assert {message.role for message in run.turn.messages} == {"subtask"}
    assert sorted((run.path(each.task), each.stage) for each in run.of("stage")) == [(a, "a"), (b, "b")]
    assert sorted((run.path(each.task), each.value["searching"]) for each in run.of("data")) == [
        (a, "a"),
        (b, "b"),
    ]
    assert sorted((run.path(each.task), each.status) for each in run.turn.tools) == [(a, "done"), (b, "done")]


def test_a_subgraph_at_depth(io, connect):
    graph = researcher(io, ScriptedModel("Deep down"))
    for level in ("third", "second", "first"):
        graph = io.graph((level, graph))
    run = connect(graph, subtask_text=True).say()
    assert run.texts == [("first/first/second/second/third/child/work", "Deep down")]
    assert [task.kind for task in run.turn.tasks] == ["node", "graph"] * 3 + ["node"]
    assert (len(run.of("stage")), run.cards) == (1, [("search", "done")])


def test_subtask_text_is_hidden_unless_selected(io, connect):
    def parent():
        shown, hidden = researcher(io, ScriptedModel("Shown")), researcher(io, ScriptedModel("SECRET"))
        return io.graph(("open", shown), ("closed", hidden))

    run = connect(parent()).say()
    assert (run.texts, len(run.of("stage"))) == ([], 2)
    assert connect(parent(), subtask_text=["open"]).say().texts == [("open/child/work", "Shown")]


@pytest.mark.parametrize("config", ["no config", "own thread"])
def test_progress_that_a_node_forwards_from_its_child_comes_once(io, connect, config):
    child = researcher(io, ScriptedModel("Text"))

    def forward(state):
        for part in child.stream(state, {"configurable": CHILD_CONFIGS[config]("a")}, stream_mode="custom"):
            get_stream_writer()(part)

    async def aforward(state):
        async for part in child.astream(
            state, {"configurable": CHILD_CONFIGS[config]("a")}, stream_mode="custom"
        ):
            get_stream_writer()(part)

    run = connect(io.graph(aforward if io.asynchronous else forward)).say()
    assert (len(run.of("stage")), len(run.of("data"))) == (1, 1)


@pytest.mark.filterwarnings("ignore:create_react_agent has been moved")
@pytest.mark.parametrize("kind", ["create_agent", "one ToolNode", "deep"])
def test_two_delegations_to_one_sub_agent_are_each_tied_to_their_call(io, connect, kind):
    expert = create_agent(ScriptedModel(io.lockstep(2)), name="expert")

    @io.tool
    async def task(description: str, subagent_type: str):
        return (await io.invoke(expert, {"messages": [("user", description)]}))["messages"][-1].content

    calls = [call("task", description=topic, subagent_type="expert") for topic in "ab"]
    model = ScriptedModel(Reply(tool_calls=calls), "Both are in.")
    if kind == "deep":
        from deepagents import create_deep_agent

        graph = create_deep_agent(
            model, subagents=[{"name": "expert", "description": "-", "runnable": expert}]
        )
    elif kind == "create_agent":
        graph = create_agent(model, [task], checkpointer=InMemorySaver())
    else:
        graph = create_react_agent(model, [task], version="v1")
    run = connect(graph, subtask_text=True, tool_details=True).say()
    tasks, cards = {each.id: each for each in run.turn.tasks}, {each.id: each for each in run.turn.tools}
    launched = [
        (cards[tasks[tasks[m.task].task].tool], m.text) for m in run.turn.messages if m.role == "subtask"
    ]
    assert sorted((card.args["description"], card.result, text) for card, text in launched) == [
        ("a", WORDS[0], WORDS[0]),
        ("b", WORDS[1], WORDS[1]),
    ]
    assert run.answers == ["Both are in."]
