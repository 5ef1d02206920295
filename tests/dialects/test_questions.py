"""Approvals and other questions, each answered in the client's own way."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, after_model
from langchain_core.tools import tool
from langgraph.types import interrupt

from graphwire import Policy
from graphwire.testing import Reply, ScriptedModel, call
from tests.dialects import graphs
from tests.dialects.chats import user_message

pytestmark = pytest.mark.browser

ai_sdk_only = pytest.mark.parametrize("front_end", ["ai6", "ai7"])
ag_ui_only = pytest.mark.parametrize("front_end", ["ag-ui"])
MAILS = [call("look"), call("send", to="ann"), call("send", to="bob")]


@pytest.fixture
def sent():
    return []


@pytest.fixture(params=[{}, {"interrupt_mode": "per_call"}], ids=["batched", "per_call"])
def mail(request, serve, sent):
    return serve(graphs.agent([graphs.look, graphs.mailer(sent)], MAILS, gated=["send"], **request.param))


@ai_sdk_only
def test_each_call_is_approved_or_denied_on_its_own(mail, sent):
    chat = mail.chat()
    chat.say()
    approvals = {p["input"]["to"]: p["approval"]["id"] for p in chat.parts if p["type"] == "tool-send"}
    assert (
        chat.stock.do(
            "approve", responses=[{"id": approvals["ann"], "approved": False, "reason": "Not her."}]
        )["posts"]
        == 1
    )
    assert chat.stock.do("approve", responses=[{"id": approvals["bob"], "approved": True}])["posts"] == 2
    run = chat.check()
    assert (sent, "Not her." in run.answers[-1], len(chat.stock.messages)) == (["bob"], True, 2)
    assert [p["state"] for p in chat.parts if p["type"] == "tool-send"] == [
        "output-denied",
        "output-available",
    ]
    assert chat.stock.shown["toolCalls"] == []


@ai_sdk_only
def test_an_approval_counts_once_and_only_for_a_pending_question(mail, sent):
    chat = mail.chat()
    chat.say()
    approved = chat.stock.messages
    for part in approved[-1]["parts"]:
        if part.get("state") == "approval-requested":
            part |= {
                "state": "approval-responded",
                "approval": {"id": part["approval"]["id"], "approved": True},
            }
    other = json.loads(json.dumps(approved).replace(':0"', ':9"'))
    statuses = [
        chat.native.post("/ai-sdk", json={"id": "thread", "messages": each}).status_code
        for each in (other, approved, approved)
    ]
    assert (statuses, sorted(sent)) == ([409, 200, 409], ["ann", "bob"])


@ag_ui_only
@pytest.mark.parametrize(
    ("entry", "value"),
    [
        ({"payload": {"approved": True}}, "go"),
        ({"payload": {"approved": False}}, "stop"),
        ({"payload": False}, "stop"),
        ({"status": "cancelled"}, "stop"),
        ({"payload": "other"}, "other"),
        ({}, None),
    ],
)
def test_ag_uis_ways_to_say_yes_and_no_become_the_graphs_own(serve, io, entry, value):
    answers = []
    graph = io.graph(("ask", lambda _: answers.append(interrupt({"question": "Sure?"}))), saver=True)
    chat = serve(graph, Policy(approval_values=("go", "stop"))).chat()
    chat.say()
    (asked,) = chat.stock.shown["interrupts"]
    assert (asked["reason"], asked["message"]) == ("confirmation", "Sure?")
    chat.stock.do("run", resume=[{"interruptId": asked["id"], "status": "resolved", **entry}])
    assert (chat.check().end.type, answers) == ("done", [value])


@ag_ui_only
def test_a_cancelled_question_with_no_known_refusal_is_never_answered(serve):
    answers = []
    chat = serve(graphs.speaking("Hi", before=[("ask", lambda _: answers.append(interrupt("Name?")))])).chat()
    chat.say()
    assert chat.run()["events"][-1]["outcome"] == {"type": "cancelled"}
    assert (chat.stock.shown["interrupts"], answers) == ([], [])
    assert chat.say("Something else").end.type == "paused"


def test_an_answer_with_a_new_message_is_refused(mail, sent, front_end):
    chat = mail.chat()
    question = chat.say().of("interrupt")[0]
    answers = {question.id: question.options[0]}
    if front_end == "ag-ui":
        chat.run(answers=answers, add=[user_message("More")])
    else:
        chat.begin("More", wait=True, body={"resume": answers})
    assert ("either answers or a new message" in chat.stock.shown["error"], sent) == (True, [])


def test_questions_may_be_answered_one_at_a_time(serve, io):
    answers = []
    nodes = [(name, lambda _, name=name: answers.append(interrupt(name))) for name in "ab"]
    chat = serve(io.graph(*nodes, parallel=True, saver=True)).chat()
    first, second = chat.say().of("interrupt")
    assert chat.resume({first.id: 1}).of("interrupt") == [second]
    assert (chat.answer({"n": 2}).end.type, answers) == ("done", [1, {"n": 2}])


def test_an_approval_inside_a_sub_agent(serve, sent):
    inner = graphs.agent([graphs.mailer(sent)], [call("send", to="ann")], gated=["send"])

    @tool
    async def delegate():
        """Delegates."""
        return (await inner.ainvoke({"messages": ["Go"]}))["messages"][-1].text

    chat = serve(graphs.agent([delegate], [call("delegate")]), Policy(subtask_text=True)).chat()
    (question,) = chat.say().of("interrupt")
    assert (chat.answer(question.options[0]).answers, sent) == (["On it.", "sent to ann"], ["ann"])


def test_edited_arguments_take_the_place_of_those_shown(serve, sent):
    agent = graphs.agent([graphs.mailer(sent)], [call("send", to="ann")], gated=["send"])
    chat = serve(agent, Policy(tool_details=True)).chat()
    chat.say()
    run = chat.answer(
        {"decisions": [{"type": "edit", "edited_action": {"name": "send", "args": {"to": "cy"}}}]}
    )
    assert (run.turn.tools[0].args, sent) == ({"to": "cy"}, ["cy"])


@ai_sdk_only
def test_an_approved_call_that_never_starts_is_not_shown_as_denied(serve, sent):
    @after_model
    def explode(state, runtime):
        raise OSError

    model = ScriptedModel(Reply(tool_calls=[call("send", to="ann")]))
    middleware = [explode, HumanInTheLoopMiddleware({"send": True})]
    chat = serve(create_agent(model, [graphs.mailer(sent)], middleware=middleware)).chat()
    (question,) = chat.say().of("interrupt")
    assert chat.answer(question.options[0]).end.type == "error"
    assert [part["state"] for part in chat.parts if part["type"] == "tool-send"] == ["output-error"]
