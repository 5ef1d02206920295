"""Text that the graph throws away goes, and nothing else takes a shown answer's place."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, AIMessageChunk, RemoveMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import tagged


class Plain(TypedDict):
    question: str
    answer: str


class Notes(MessagesState):
    notes: str


def canned(text):
    return f"say_{len(text)}", lambda state: {"messages": [AIMessage(text)]}


def ask(state):
    interrupt("Go on?")


@pytest.mark.parametrize("ending", ["pauses", "writes another key"])
def test_an_earlier_canned_message_does_not_take_a_later_texts_place(io, connect, ending):
    async def draft(state):
        text = (await io.invoke(tagged("The draft."), "?")).content
        return ask(state) if ending == "pauses" else {"notes": text}

    assert (
        "The draft." in connect(io.graph(canned("One moment."), draft, state=Notes, saver=True)).say().answers
    )


def test_trimming_the_history_does_not_erase_the_answer(io, connect):
    def trim(state):
        return {"messages": [RemoveMessage(message.id) for message in state["messages"][:-1]]}

    run = connect(io.graph(io.speaker("answer", tagged("Paris.")), canned("Anything else?"), trim)).say()
    assert run.answers == ["Paris.", "Anything else?"]


def test_a_summary_does_not_replace_the_answer(io, connect):
    async def summarise(state):
        text = (await io.invoke(ScriptedModel("A SECRET summary"), "?")).content
        return {
            "messages": [*(RemoveMessage(each.id) for each in state["messages"]), AIMessage(f"So: {text}")]
        }

    assert connect(io.graph(io.speaker("answer", tagged("Paris.")), summarise)).say().answers == ["Paris."]


def test_a_reply_that_a_guard_removes_is_retracted(io, connect):
    def guard(state):
        return {"messages": [RemoveMessage(state["messages"][-1].id)]}

    assert connect(io.graph(io.speaker("answer", tagged("Unsafe.")), guard)).say().answers == []


def test_a_string_answer_that_a_loop_writes_anew_leaves_one(io, connect):
    model = tagged("Made up.", "Grounded.")

    async def generate(state):
        return {"answer": (await io.invoke(model, "?")).content}

    builder = StateGraph(Plain).add_node(io.node(generate)).add_edge(START, "generate")
    builder.add_conditional_edges(
        "generate", lambda state: END if state["answer"] == "Grounded." else "generate"
    )
    assert connect(builder.compile()).say().answers == ["Grounded."]


def test_a_middleware_that_asks_the_model_again_leaves_one_answer(connect):
    @wrap_model_call
    def again(request, handler):
        handler(request)
        return handler(request)

    assert connect(create_agent(ScriptedModel("Rejected.", "Good."), middleware=[again])).say().answers == [
        "Good."
    ]


@pytest.mark.parametrize("how", ["with_retry", "with_fallbacks", "child graph"])
def test_a_retry_after_a_parser_fails_leaves_one_answer(io, connect, how):
    def parse(reply):
        if reply.content == "Bad.":
            raise ValueError
        return reply

    model = tagged("Bad.", "Good.")
    chain = model | parse
    node = io.speaker("answer", chain.with_retry(wait_exponential_jitter=False))
    if how == "with_fallbacks":
        node = io.speaker("answer", chain.with_fallbacks([chain]))
    elif how == "child graph":
        child = io.graph(
            io.speaker("answer", model), ("parse", lambda state: parse(state["messages"][-1]) and None)
        )
        node = "child", child.with_retry(wait_exponential_jitter=False)
    assert connect(io.graph(node)).say().answers == ["Good."]


def test_a_graders_verdict_stays_hidden_however_it_reaches_the_messages(io, connect):
    class Grade(BaseModel):
        reason: str

    grader = ScriptedModel(Reply(tool_calls=[call("Grade", reason="A SECRET verdict")]))

    async def grade(state):
        return {"notes": (await io.invoke(grader.with_structured_output(Grade), "?")).reason}

    note = "note", lambda state: {"messages": [AIMessage(f"Critique: {state['notes']}")]}
    run = connect(io.graph(io.speaker("answer", tagged("Paris.")), grade, note, state=Notes)).say()
    assert run.answers == ["Paris."]


def test_a_graders_no_does_not_hide_a_canned_message_that_has_those_letters(io, connect):
    async def check(state):
        await io.invoke(ScriptedModel("no"), "Grounded?")
        return {"messages": [AIMessage("I could not verify this.")]}

    run = connect(io.graph(io.speaker("answer", tagged("Two pills.")), check)).say()
    assert run.answers == ["Two pills.", "I could not verify this."]


def test_a_provider_that_repeats_its_message_id(io, connect):
    def replying(model, text):
        return io.speaker(text, model(Reply([AIMessageChunk(text, id="same")])))

    class State(TypedDict):
        messages: Annotated[list, operator.add]

    nodes = replying(tagged, "One"), replying(tagged, "Two"), replying(ScriptedModel, "SECRET")
    assert connect(io.graph(*nodes, state=State)).say().answers == ["One", "Two"]


def test_committed_only_sends_nothing_at_a_pause_before_the_guard(io, connect):
    def guard(state):
        return {"messages": [AIMessage("Safe", id=state["messages"][-1].id)]}

    graph = io.graph(
        ("note", lambda _: {"notes": "kept"}),
        io.speaker("a", tagged("RAW")),
        ask,
        guard,
        state=Notes,
        saver=True,
    )
    chat = connect(graph, committed_only=True, state_keys=["notes"])
    assert "RAW" not in chat.say().wire
    run = chat.answer(True)
    assert (run.answers, run.of("state")[0].values) == (["Safe"], {"notes": "kept"})


def test_a_resumed_subgraph_does_not_hand_back_the_last_turns_answer(io, connect):
    def respond(state):
        return {"answer": "First answer."} if state["question"] == "one" or interrupt("Again?") else None

    chat = connect(io.graph(("child", io.graph(respond, state=Plain)), state=Plain, saver=True))
    chat.say("one")
    for again, shown in ((False, []), (True, ["First answer."])):
        chat.say("two")
        assert chat.answer(again).answers == shown


def test_an_empty_input_does_not_resend_the_last_turns_answer(io, library):
    updates = iter([{"messages": [AIMessage("First answer.")]}, {"notes": "later"}])
    chat = library(io.graph(("node", lambda state: next(updates)), state=Notes, saver=True))
    chat.say()
    assert chat.send({}).answers == []
