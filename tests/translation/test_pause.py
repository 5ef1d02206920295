"""A pause is not an end, and an answer reaches only its own question."""

import itertools
import threading

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import graphwire
from graphwire import BadInput, NotPending, Paused
from graphwire.testing import ScriptedModel
from tests.support.chat import tagged


def asker(name, answers, value=None):
    def ask(state):
        graphwire.stage(name, "running")
        answers.append((name, interrupt(value or name)))

    return name, ask


def test_all_pending_questions_are_sent_and_may_be_answered_one_by_one(io, library):
    answers = []
    chat = library(io.graph(asker("a", answers), asker("b", answers), parallel=True, saver=True))
    run = chat.say()
    questions = {each.value: each for each in run.of("interrupt")}
    assert {run.path(each.task) for each in questions.values()} == questions.keys() == {"a", "b"}
    assert (run.end, {task.status for task in run.turn.tasks}) == (Paused(), {"waiting"})
    with pytest.raises(BadInput, match="2 questions"):
        chat.reply("for whom?")
    run = chat.resume({questions["b"].id: 2})
    assert (run.of("interrupt"), run.of("stage")) == ([questions["a"]], [])
    with pytest.raises(NotPending):
        chat.resume({questions["b"].id: 2})
    run = chat.answer(1)
    assert (answers, {task.status for task in run.turn.tasks}) == ([("b", 2), ("a", 1)], {"done"})


def test_several_questions_answered_at_once(io, connect):
    answers = []
    chat = connect(io.graph(asker("a", answers), asker("b", answers), parallel=True, saver=True))
    run = chat.answer(*(question.value.upper() for question in chat.say().of("interrupt")))
    assert (sorted(answers), run.end.type) == ([("a", "A"), ("b", "B")], "done")


def test_a_resume_sends_only_new_progress_and_the_next_turn_sends_it_all(io, connect):
    passes = itertools.cycle([True, False])

    def pay(state):
        if next(passes):
            graphwire.stage("load", "done")
        graphwire.stage("check", "done")
        interrupt("Pay?")
        graphwire.stage("check", "done")
        graphwire.stage("save", "done")

    chat = connect(io.graph(pay, saver=True))
    for _ in range(2):
        assert [event.stage for event in chat.say().of("stage")] == ["load", "check"]
        assert [event.stage for event in chat.answer(True).of("stage")] == ["check", "save"]


def test_text_whose_call_runs_again_is_retracted_and_its_tokens_are_sent_again(io, connect):
    async def draft(state):
        reply = await io.invoke(tagged("The draft"), "?")
        interrupt("Send?")
        return {"messages": [reply]}

    chat = connect(io.graph(draft, saver=True))
    chat.say()
    run = chat.answer(True)
    assert (run.answers, run.statuses("message")) == (["The draft"], ["retracted", "start", "done"])


def test_finished_tasks_keep_their_text(io, connect):
    @task
    @io.node
    async def write(text):
        return (await io.invoke(tagged(text), "?")).content

    @entrypoint(checkpointer=InMemorySaver())
    @io.node
    async def flow(text: str):
        await io.result(write("Before"))
        interrupt("Go on?")
        return await io.result(write("After"))

    chat = connect(flow)
    assert len(chat.say().of("interrupt")) == 1
    run = chat.answer(True)
    assert (run.answers, run.statuses("message")) == (["Before", "After"], ["start", "done"])


def test_children_with_their_own_threads_keep_their_tasks_when_they_start_in_another_order(io, connect):
    child = io.graph(("work", lambda state: graphwire.stage(state["messages"][0].content, "done")))
    orders = iter(["ab", "ba"])

    async def parent(state):
        for key in next(orders):
            await io.invoke(child, {"messages": [key]}, {"configurable": {"thread_id": key}})
        interrupt("Go on?")

    chat = connect(io.graph(parent, saver=True))
    assert len(chat.say().of("stage")) == 2
    assert chat.answer(True).of("stage") == []


def test_an_answer_that_is_sent_whole_comes_once_before_the_question(io, connect):
    before, after = io.speaker("before", ScriptedModel("Before")), io.speaker("after", ScriptedModel("After"))
    chat = connect(io.graph(before, asker("a", []), asker("b", []), after, saver=True))
    assert [event.type for event in chat.say() if event.type in ("token", "interrupt")] == [
        "token",
        "interrupt",
    ]
    assert chat.answer(1).answers == ["Before"]
    assert chat.answer(1).answers == ["Before", "After"]


def test_a_question_two_subgraphs_deep_is_asked_once(io, connect):
    answers = []
    chat = connect(io.graph(("outer", io.graph(("inner", io.graph(asker("ask", answers))))), saver=True))
    run = chat.say()
    assert [run.path(each.task) for each in run.of("interrupt")] == ["outer/outer/inner/inner/ask"]
    run = chat.answer("yes")
    assert (answers, run.of("stage"), {each.status for each in run.turn.tasks}) == (
        [("ask", "yes")],
        [],
        {"done"},
    )


@pytest.mark.parametrize("value", [None, False, {}, 0, "", {"abc": 1}])
@pytest.mark.parametrize("by_id", [True, False])
def test_an_answer_is_delivered_as_given(io, library, value, by_id):
    answers = []
    chat = library(io.graph(asker("ask", answers), saver=True))
    chat.say()
    chat.answer(value) if by_id else chat.reply(value)
    assert repr(answers) == repr([("ask", value)])


def test_a_resume_that_has_no_question_is_refused_before_the_graph_runs(io, library):
    ran = []

    def twice(state):
        ran.append("node")
        return {"messages": [AIMessage(f"{interrupt('First?')} {interrupt('Second?')}")]}

    graph = io.graph(twice, saver=True)
    chat = library(graph)

    def assert_refused(resume):
        ran.clear()
        for client in (chat, library(graph)):  # with the turn's memory, and with none
            with pytest.raises(NotPending):
                client.send(resume)
        assert not ran

    assert_refused(Command(resume="unknown thread"))
    (first,) = chat.say().of("interrupt")
    assert_refused(Command(resume={"0" * 32: "unknown id"}))
    chat.answer("one")
    assert_refused(Command(resume={first.id: "double click"}))
    assert chat.answer("two").answers == ["one two"]
    assert_refused(Command(resume="finished thread"))


def test_an_approval_whose_run_failed_cannot_be_given_again(io, library):
    paid = []

    def pay(state):
        paid.append(interrupt("Pay?"))
        raise ConnectionError

    chat = library(io.graph(pay, saver=True))
    (question,) = chat.say().of("interrupt")
    assert chat.answer(True).end.type == "error"
    with pytest.raises(NotPending):
        chat.resume({question.id: True})
    assert paid == [True]


def test_another_wire_can_take_the_resume(io, library):
    graph = io.graph(io.speaker("before", ScriptedModel("Before")), asker("ask", []), saver=True)
    paused = library(graph).say()
    run = library(graph).reply(True)
    assert (run.answers, run.end.type) == ([], "done")
    assert run.of("task")[0].id == paused.of("interrupt")[0].task


def breakpoint_graph(ran):
    builder = StateGraph(MessagesState).add_node("act", lambda _: ran.append("act")).add_edge(START, "act")
    return builder.compile(InMemorySaver(), interrupt_before=["act"])


def test_a_static_breakpoint_is_a_resumable_pause(connect):
    ran = []
    chat = connect(breakpoint_graph(ran))
    (question,) = chat.say().of("interrupt")
    assert (question.value, question.options, ran) == ({"breakpoint": ["act"]}, ["continue"], [])
    assert (chat.answer("continue").end.type, ran) == ("done", ["act"])


def test_a_breakpoint_takes_none_but_never_a_refusal(library):
    ran = []
    chat = library(breakpoint_graph(ran))
    chat.say()
    with pytest.raises(BadInput):
        chat.answer(False)
    assert (chat.send(None).end.type, ran) == ("done", ["act"])


def test_a_question_and_then_a_siblings_exception_is_an_error(io, connect):
    asked = threading.Event()

    def ask(state):
        asked.set()
        interrupt("Go on?")

    async def explode(state):
        await io.until(asked)
        await io.sleep(0.05)
        raise ValueError

    run = connect(io.graph(ask, explode, parallel=True, saver=True)).say()
    assert (run.of("interrupt"), run.end.type) == ([], "error")


def test_a_question_with_no_checkpointer_is_an_error_that_names_the_cause(io, library):
    end = library(io.graph(asker("ask", []))).say().end
    assert end.code == "no_checkpointer"
    assert "checkpointer" in end.message


def test_a_detached_childs_question_does_not_pause_its_parent(io, connect):
    child = io.graph(asker("ask", []), saver=True)

    async def parent(state):
        await io.invoke(child, state, {"configurable": {"thread_id": "own"}})

    run = connect(io.graph(parent, saver=True)).say()
    assert (run.of("interrupt"), run.end.type) == ([], "done")


@pytest.mark.parametrize(
    ("value", "policy", "options", "approval"),
    [
        ("Sure?", {}, None, False),
        ({"options": ["red", "blue"]}, {"approval_values": (1, 0)}, ["red", "blue"], False),
        ("Sure?", {"approval_values": ("yes", "no")}, ["yes", "no"], True),
    ],
)
def test_options_are_only_ever_known_values(io, connect, value, policy, options, approval):
    (question,) = connect(io.graph(asker("ask", [], value), saver=True), **policy).say().of("interrupt")
    assert (question.options, question.approval) == (options, approval)


def test_a_question_outlives_an_update_to_the_state(io, library):
    async def review(state):
        graphwire.stage("draft", "done")
        await io.invoke(tagged("Draft."), "?")
        return {"messages": [AIMessage(f"{state['messages'][-1].content} {interrupt('Send?')}")]}

    for asks_again in (False, True):
        chat = library(io.graph(("first", lambda _: None), review, saver=True))
        chat.say()
        chat.graph.update_state({"configurable": {"thread_id": chat.thread}}, {"messages": ["edited"]})
        if asks_again:
            assert chat.send(None).answers == ["Draft."]
        assert chat.answer("yes").answers == ["edited yes"]
        assert [event.type for event in chat.events].count("stage") == 1
