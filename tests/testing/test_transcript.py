"""Each assertion passes on what is true, and fails with what the user saw."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.types import interrupt

from graphwire import Policy, Wire, cite, stage
from graphwire.testing import Reply, ScriptedModel, Transcript, aplay, call, play
from tests.support.chat import IO, tagged

io = IO(asynchronous=True)


@tool
def search(query: str) -> str:
    """Searches."""
    stage("fetch", "done")
    stage("rank", "done")
    cite([{"id": "faq-01", "title": 'The "returns"\npage'}])
    return "an internal note"


def agent():
    asks = Reply(tool_calls=[call("search", query="private query")], reasoning="my thoughts")
    return create_agent(ScriptedModel(asks, "You have thirty days."), [search])


@pytest.fixture(scope="module")
def run():
    return play(agent(), "How long?")


def test_true_assertions_chain(run):
    checked = run.assert_ended().assert_answer("thirty days").assert_streamed().assert_stages("fetch", "rank")
    checked = checked.assert_tool("search").assert_cited("faq-01")
    assert checked.assert_hidden("private query", "internal note", "my thoughts") is run
    assert run.texts == [("model", "You have thirty days.")]


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("ended", ["paused"], "ended as done, not paused"),
        ("answer", ["sixty"], "one answer with 'sixty', but 0"),
        ("stages", ["rank", "fetch"], r"but saw \['fetch', 'rank'\]"),
        ("tool", ["search", "failed"], "search to be failed"),
        ("cited", ["faq-02"], r"but saw \['faq-01'\]"),
        ("hidden", ["absent", "have thirty"], "'have thirty' was sent"),
        ("hidden", ['"returns"\npage'], "was sent"),
    ],
)
def test_a_false_one_shows_the_run(run, name, args, message):
    with pytest.raises(AssertionError, match=message) as failure:
        getattr(run, f"assert_{name}")(*args)
    assert "model: text='You have thirty days.'" in str(failure.value)


@pytest.mark.parametrize("secret", ["private query", "internal note", "my thoughts"])
def test_what_a_policy_opens_up_is_no_longer_hidden(secret):
    run = play(agent(), "How long?", policy=Policy(tool_details=True, reasoning=True))
    with pytest.raises(AssertionError, match="was sent to the user"):
        run.assert_hidden(secret)


def test_an_answer_that_came_whole():
    run = play(io.graph(io.speaker("chatbot", ScriptedModel("Hi there"))), "Hi").assert_answer("Hi there")
    with pytest.raises(AssertionError, match="arrived whole"):
        run.assert_streamed()


def test_events_that_break_an_invariant_are_refused(run):
    with pytest.raises(AssertionError, match="no terminal event"):
        Transcript(run[:-1])


def test_a_failure_in_mid_answer_keeps_the_text():
    cut = tagged(Reply("You have", error=ConnectionError("SECRET"), delay=0.001))
    run = play(io.graph(io.speaker("answer", cut)), {"messages": ["Hi"]})
    assert (
        run.assert_ended("error").assert_answer("You have").assert_hidden("SECRET").end.code == "model_error"
    )


async def test_questions_are_answered_in_order_and_a_spare_answer_fails():
    wire = Wire(
        io.graph(("ask", lambda _: {"messages": [("ai", interrupt("A?") + interrupt("B?"))]}), saver=True)
    )
    (await aplay(wire, "Hi", answers=["a"])).assert_ended("paused")
    assert (await aplay(wire, "Hi", answers=["a", "b"])).answers == ["ab"]
    with pytest.raises(AssertionError, match=r"No question was asked for the answers \['c'\]"):
        await aplay(wire, "Hi", answers=["a", "b", "c"])
