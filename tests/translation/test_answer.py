"""The answer is always shown, once, in the words that the graph commits."""

import dataclasses
import operator
import uuid
from typing import Annotated, TypedDict

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeStreamingListLLM
from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langgraph.cache.memory import InMemoryCache as NodeCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import CachePolicy, Command, interrupt
from pydantic import BaseModel

from graphwire import Done
from graphwire.testing import ScriptedModel
from tests.support.chat import tagged


class Plain(TypedDict):
    question: str
    answer: str


def test_a_model_that_cannot_stream_is_shown_whole_and_named_once(io, connect, caplog):
    name = uuid.uuid4().hex
    chat = connect(
        io.graph(io.speaker("answer", tagged("All at once", model_name=name, disable_streaming=True)))
    )
    assert [chat.say().texts for _ in range(2)] == [[("answer", "All at once")]] * 2
    assert caplog.text.count(name) == 1


def test_a_hidden_models_answer_is_sent_whole_and_the_fix_is_logged_once(io, connect, caplog):
    node = f"node{uuid.uuid4().hex}"
    chat = connect(io.graph(io.speaker(node, ScriptedModel("Not streamed"))))
    chat.say()
    (token,) = chat.say().of("token")
    assert (token.text, token.node) == ("Not streamed", node)
    assert caplog.text.count(f"--answer-node {node}") == 1


@pytest.mark.parametrize("shown", [True, False])
def test_a_model_cache_hit_is_shown_in_every_turn(io, connect, shown):
    model = (tagged if shown else ScriptedModel)("From the cache", "Not this", cache=InMemoryCache())

    async def answer(state):
        return {"messages": [await io.invoke(model, "the same prompt")]}

    chat = connect(io.graph(answer, saver=True))
    assert [chat.say().answers for _ in range(3)] == [["From the cache"]] * 3


@pytest.mark.parametrize("shown", [True, False])
def test_text_of_a_str_subclass_is_sent_as_plain_text(io, connect, shown):
    async def draft(state):
        return {"answer": (await io.invoke((tagged if shown else ScriptedModel)("Draft"), "?")).text}

    def polish(state):
        return {"answer": AIMessage("Final").text}

    chat = connect(io.graph(draft, polish, state=Plain), redact=lambda text: AIMessage(text).text)
    assert chat.say().answers == ["Final"]


def test_a_node_cache_hit_is_shown(io, connect):
    _, speak = io.speaker("", tagged("Cached", "Not this"))
    builder = StateGraph(MessagesState).add_node(
        "answer", io.node(speak), cache_policy=CachePolicy(key_func=lambda _: "k")
    )
    chat = connect(builder.add_edge(START, "answer").compile(InMemorySaver(), cache=NodeCache()))
    assert [chat.say().answers for _ in range(3)] == [["Cached"]] * 3


def test_a_run_with_nothing_to_say_ends_in_done(io, connect):
    replies = iter([{"messages": [AIMessage("Earlier")]}, None, {"messages": [AIMessage(" ")]}])
    chat = connect(io.graph(("quiet", lambda state: next(replies)), saver=True))
    chat.say()
    assert [chat.say()[1:] for _ in range(2)] == [[Done("complete")]] * 2


@dataclasses.dataclass
class DataState:
    messages: Annotated[list, add_messages]


class ModelState(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]


class AppendState(TypedDict):
    messages: Annotated[list, operator.add]


UPDATES = {
    "message": lambda: {"messages": [AIMessage("Canned")]},
    "dict": lambda: {"messages": [{"role": "assistant", "content": "Canned"}]},
    "tuple": lambda: {"messages": [("ai", "Canned")]},
    "blocks": lambda: {"messages": [AIMessage([{"type": "text", "text": "Canned"}])]},
    "command": lambda: Command(update={"messages": [AIMessage("Canned")]}),
    "pairs": lambda: Command(update=[("messages", [AIMessage("Canned")])]),
    "list": lambda: [Command(update={"messages": []}), Command(update={"messages": [AIMessage("Canned")]})],
    "dataclass": lambda: DataState([AIMessage("Canned")]),
    "pydantic": lambda: ModelState(messages=[AIMessage("Canned")]),
}


@pytest.mark.parametrize("state", [MessagesState, DataState, ModelState, AppendState])
def test_every_form_of_update_and_state_gives_the_same_events(io, library, state):
    for form, update in UPDATES.items():
        graph = io.graph(
            ("nothing", lambda _: None), ("canned", lambda _, u=update: u()), state=state, saver=True
        )
        for policy, path in (({}, ""), ({"answer_nodes": ["canned"]}, "canned")):
            chat = library(graph, **policy)
            assert [chat.say().texts for _ in range(2)] == [[(path, "Canned")]] * 2, form


def test_a_state_that_is_a_bare_list(io, connect):
    graph = io.graph(
        ("canned", lambda _: AIMessage("Listed")), state=Annotated[list, add_messages], saver=True
    )
    chat = connect(graph)
    assert [chat.say().answers for _ in range(2)] == [["Listed"]] * 2


def test_a_node_that_appends_to_its_history_in_place(io, connect):
    class State(TypedDict):
        messages: list

    def canned(state):
        state["messages"].append(AIMessage("In place"))
        return state

    for policy in ({}, {"answer_nodes": ["canned"]}):
        assert connect(io.graph(canned, state=State), **policy).say().answers == ["In place"]


def test_a_string_answer_is_sent_in_each_turn_that_writes_it_and_in_no_other(io, connect):
    def reply(state):
        return {"answer": "Same words"} if state["question"] == "write" else state

    chat = connect(io.graph(reply, state=Plain, saver=True))
    assert [chat.say(text).answers for text in ("write", "write", "pass")] == [["Same words"]] * 2 + [[]]


def test_a_streamed_string_answer_is_not_sent_twice(io, connect):
    async def reply(state):
        return {"answer": (await io.invoke(tagged("Once only\n"), state["question"])).content.strip()}

    run = connect(io.graph(reply, state=Plain)).say()
    assert (run.answers, run.statuses("message")) == (["Once only\n"], ["start", "done"])


def test_a_completion_model(io, connect):
    async def reply(state):
        return {"answer": await io.invoke(FakeStreamingListLLM(responses=["Old style"]), state["question"])}

    assert connect(io.graph(reply, state=Plain), answer_nodes=["reply"]).say().texts == [
        ("reply", "Old style")
    ]


def test_answer_key_and_message_key(io, connect):
    class State(TypedDict):
        topic: str
        poem: str

    graph = io.graph(("write", lambda state: {"poem": f"Ode to {state['topic']}"}), state=State)
    run = connect(graph, message_key="topic", answer_key="poem").say("tea")
    assert (run[0].message, run.answers) == ("tea", ["Ode to tea"])


@pytest.mark.parametrize("pauses", [False, True])
def test_a_grader_after_the_answer_stays_hidden(io, connect, pauses):
    ask = [("ask", lambda state: interrupt("Go on?") and None)] if pauses else []
    graph = io.graph(
        io.speaker("answer", tagged("The answer")),
        io.speaker("grade", ScriptedModel("SECRET grade")),
        *ask,
        saver=True,
    )
    chat = connect(graph)
    run = chat.say()
    assert (chat.answer(True) if pauses else run).answers == ["The answer"]


def test_a_canned_message_after_the_answer_is_shown(io, connect):
    graph = io.graph(
        io.speaker("answer", tagged("The answer")), ("bye", lambda _: {"messages": [("ai", "Bye")]})
    )
    assert connect(graph).say().answers == ["The answer", "Bye"]


def rewrite_same_id(state):
    return {"messages": [AIMessage("Safe", id=state["messages"][-1].id)]}


def rewrite_in_place(state):
    state["messages"][-1].content = "Safe"
    return {"messages": [state["messages"][-1]]}


def remove_and_add(state):
    return {"messages": [RemoveMessage(state["messages"][-1].id), AIMessage("Safe")]}


@pytest.mark.parametrize("guard", [rewrite_same_id, rewrite_in_place, remove_and_add])
def test_a_later_nodes_rewrite_replaces_the_text(io, connect, guard):
    graph = io.graph(io.speaker("answer", tagged("RAW text")), guard)
    run = connect(graph).say()
    assert (run.answers, run.statuses("message")) == (["Safe"], ["start", "done", "replaced"])
    run = connect(graph, committed_only=True).say()
    assert run.answers == ["Safe"]
    assert "RAW" not in run.wire


def test_a_rewrite_after_a_pause_replaces_the_text(io, connect):
    def review(state):
        interrupt("Send it?")
        return rewrite_same_id(state)

    chat = connect(io.graph(io.speaker("answer", tagged("RAW text")), review, saver=True))
    assert chat.say().answers == ["RAW text"]
    assert chat.answer(True).answers == ["Safe"]


@pytest.mark.parametrize("named", [False, True])
def test_a_node_that_commits_other_text_than_it_streamed(io, connect, named):
    async def answer(state):
        return {"messages": [AIMessage((await io.invoke(tagged("RAW text"), "?")).content.lower())]}

    run = connect(io.graph(answer), answer_nodes=["answer"] * named).say()
    assert (run.answers, run.statuses("message")) == (["raw text"], ["start", "done", "replaced"])


def test_a_hidden_guard_that_overwrites_a_string_answer_replaces_it(io, connect):
    def writer(model):
        async def write(state):
            return {"answer": (await io.invoke(model, "?")).content}

        return write

    graph = io.graph(("draft", writer(tagged("RAW"))), ("guard", writer(ScriptedModel("Safe"))), state=Plain)
    assert connect(graph).say().answers == ["Safe"]


@pytest.mark.parametrize(
    ("template", "shown"), [("{}\n\n{}", ["Left", "Right"]), ("A: {}, B: {}", ["A: Left, B: Right"])]
)
def test_an_answer_made_of_shown_parts_does_not_double_them(io, connect, template, shown):
    async def both(state):
        parts = [(await io.invoke(tagged(text), "?")).content for text in ("Left", "Right")]
        return {"answer": template.format(*parts)}

    assert connect(io.graph(both, state=Plain)).say().answers == shown


def test_an_entrypoint_streams_from_its_tasks_and_shows_what_it_returns(io, connect):
    @task
    @io.node
    async def write(topic):
        return (await io.invoke(tagged(f"On {topic}"), "?")).content

    @entrypoint(checkpointer=InMemorySaver())
    @io.node
    async def essay(topic: str):
        return await io.result(write(topic)) if topic == "tea" else "No idea"

    chat = connect(essay)
    assert chat.say("tea").texts == [("essay/write", "On tea")]
    assert chat.say("other").answers == ["No idea"]


def test_an_entrypoint_that_returns_its_history_sends_only_this_turn(io, connect):
    @entrypoint(checkpointer=InMemorySaver())
    @io.node
    async def talk(messages: list, *, previous=None):
        reply = [AIMessage("Hello")] if messages[-1].content == "speak" else []
        return [*(previous or ()), *messages, *reply]

    chat = connect(talk)
    assert [chat.say(text).answers for text in ("speak", "hush", "speak")] == [["Hello"], [], ["Hello"]]
