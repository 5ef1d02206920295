"""A tool call that waits on a question keeps its card, and is never left unanswered."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

import graphwire
from graphwire.testing import Reply, ScriptedModel, call


def paying_tool(paid):
    def pay(amount: int):
        """Pays."""
        if interrupt(f"Pay {amount}?"):
            paid.append(amount)
        return "paid"

    return pay


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_tool_that_asks_waits_and_then_finishes_the_same_card(io, connect, wrapped):
    paid = []
    model = ScriptedModel(Reply("Paying now.", tool_calls=[call("pay", amount=5)]), "Paid.")
    agent = create_agent(model, [paying_tool(paid)], checkpointer=None if wrapped else InMemorySaver())
    chat = connect(
        io.graph(("agent", agent), saver=True) if wrapped else agent, answer_nodes=["agent"] * wrapped
    )
    run = chat.say()
    assert run.statuses("tool") == ["preparing", "running", "waiting"]
    assert run.of("interrupt")[0].tools == [run.turn.tools[0].id]
    run = chat.answer(True)
    assert (run.statuses("tool"), run.cards) == (["running", "done"], [("pay", "done")])
    assert (run.answers, paid) == (["Paying now.", "Paid."], [5])


def approving_agent(ran, model=None):
    def send(to: str, cc: str = ""):
        """Sends."""
        ran.append(to)
        return "sent"

    def look():
        """Needs no approval."""
        return "looked"

    calls = [call("look"), call("send", to="ann"), call("send", to="bob")]
    review = HumanInTheLoopMiddleware({"send": True})
    model = model or ScriptedModel(Reply(tool_calls=calls), "Done.")
    return create_agent(model, [look, send], middleware=[review], checkpointer=InMemorySaver())


@pytest.mark.parametrize("choice", [0, 1])
def test_an_approval_request_names_its_cards_and_its_options_work(connect, choice):
    ran = []
    chat = connect(approving_agent(ran))
    run = chat.say()
    (question,) = run.of("interrupt")
    assert (question.tools, question.approval) == ([tool.id for tool in run.turn.tools[1:]], True)
    run = chat.answer(question.options[choice])
    assert sorted(ran) == [["ann", "bob"], []][choice]
    assert run.cards == [("look", "done"), *[("send", ["done", "cancelled"][choice])] * 2]


def test_an_edited_call_shows_the_arguments_that_ran(library):
    chat = library(approving_agent([]), tool_details=True)
    chat.say()
    edit = {"type": "edit", "edited_action": {"name": "send", "args": {"to": "cy", "cc": "di"}}}
    run = chat.answer({"decisions": [edit, {"type": "approve"}]})
    assert [tool.args for tool in run.turn.tools] == [{}, {"to": "cy", "cc": "di"}, {"to": "bob"}]


def unanswered(prompt):
    results = [message.tool_call_id for message in prompt if isinstance(message, ToolMessage)]
    asked = [each["id"] for message in prompt for each in getattr(message, "tool_calls", ())]
    assert len(results) == len(set(results))
    return set(asked) - set(results)


def test_a_new_message_abandons_the_question_and_leaves_no_call_unanswered(connect):
    ran = []
    first = Reply(tool_calls=[call("look"), call("send", to="ann")])
    chat = connect(
        approving_agent(ran, ScriptedModel(first, lambda prompt: f"{len(unanswered(prompt))} open"))
    )
    chat.say()
    assert (chat.say("Never mind").answers, ran) == (["0 open"], [])
    abandoned = graphwire.fold(chat.events).turns[0]
    assert (abandoned.questions, {tool.status for tool in abandoned.tools}) == ([], {"cancelled"})


def test_abandoning_a_question_keeps_a_finished_siblings_result(connect):
    def look():
        """Finishes."""
        return "the finding"

    first = Reply(tool_calls=[call("look"), call("pay", amount=5)])
    model = ScriptedModel(first, lambda prompt: f"{len(unanswered(prompt))} open, {prompt[2].content}")
    chat = connect(create_agent(model, [look, paying_tool([])], checkpointer=InMemorySaver()))
    chat.say()
    assert chat.say("Never mind").answers == ["0 open, the finding"]
