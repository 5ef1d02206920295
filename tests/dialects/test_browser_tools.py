"""Tools that the server describes and the front end runs."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from langgraph.types import interrupt

import graphwire
from graphwire import Policy
from graphwire.testing import Reply, ScriptedModel, call
from tests.dialects import graphs

pytestmark = pytest.mark.browser


@graphwire.browser_tool
def where(precise: bool):
    """Finds the user."""


def open_calls(chat):
    """What an AG-UI front end would run: calls with no result."""
    answered = {message.get("toolCallId") for message in chat.stock.messages}
    return [
        c for message in chat.stock.messages for c in message.get("toolCalls", ()) if c["id"] not in answered
    ]


def run_in_browser(chat, **result):
    """AG-UI leaves this loop to the front end. The AI SDK has done it already."""
    if chat.stock.kind != "ag-ui":
        return chat.stock.shown["toolCalls"]
    calls = open_calls(chat)
    assert chat.events_heard[-1]["outcome"] == {
        "type": "success",
        "pendingToolCallIds": [c["id"] for c in calls],
    }
    chat.run(add=[{"id": f"own-{c['id']}", "role": "tool", "toolCallId": c["id"], **result} for c in calls])
    return [[c["function"]["name"], json.loads(c["function"]["arguments"])] for c in calls]


def browser_chat(site):
    chat = site.chat(tools={"where": {"output": "Oslo"}})
    chat.browser_results["where"] = "Oslo"
    return chat


@pytest.mark.parametrize("policy", [Policy(), Policy(tool_details=True, approval_values=(1, 0))])
def test_browser_tools_run_once_each_and_their_results_reach_the_model(serve, policy):
    calls = [call("where", precise=True), call("look"), call("where", precise=False)]
    chat = browser_chat(serve(graphs.agent([where, graphs.look], calls), policy, browser_tools=["where"]))
    chat.begin("Hello", wait=True)
    assert run_in_browser(chat, content="Oslo") == [
        ["where", {"precise": True}],
        ["where", {"precise": False}],
    ]
    run = chat.check()
    assert (sorted(run.answers[1].split(" | ")), run.end.type) == (["Oslo", "Oslo", "looked"], "done")
    assert len([event for event in chat.events if event.type == "start"]) == 2


def test_a_browser_tool_beside_an_approval(serve, front_end):
    sent = []
    calls = [call("where", precise=True), call("send", to="ann")]
    agent = graphs.agent([where, graphs.mailer(sent)], calls, gated=["send"], interrupt_mode="per_call")
    chat = browser_chat(serve(agent, browser_tools=["where"]))
    chat.begin("Hello", wait=True)
    if front_end == "ag-ui":
        (question,), (browser, _) = (
            chat.stock.shown["interrupts"],
            sorted(open_calls(chat), key=lambda each: each["function"]["name"] != "where"),
        )
        result = {"id": "own", "role": "tool", "toolCallId": browser["id"], "content": "Oslo"}
        chat.run(answers={question["id"]: True}, add=[result])
    else:
        shown = chat.stock.do("approve", responses=[{"id": chat.approvals[0]["id"], "approved": True}])
        assert len(shown["toolCalls"]) == 1
    assert (chat.check().answers[-1], sent) == ("Oslo | sent to ann", ["ann"])


def test_a_browser_tools_failure_reaches_the_model(serve):
    site = serve(graphs.agent([where], [call("where", precise=True)]), browser_tools=["where"])
    chat = site.chat(tools={"where": {"state": "output-error", "errorText": "No GPS"}})
    chat.begin("Hello", wait=True)
    run_in_browser(chat, content="", error="No GPS")
    assert chat.texts[-1] == '{"error": "No GPS"}'


def test_a_tool_that_the_app_does_not_name_stays_a_question(serve, front_end):
    chat = serve(graphs.agent([where], [call("where", precise=True)])).chat(
        tools={"where": {"output": "Oslo"}}
    )
    (question,) = chat.say().of("interrupt")
    assert (question.value, chat.stock.shown.get("toolCalls", [])) == ({"precise": True}, [])
    if front_end == "ag-ui":
        result = {"id": "own", "role": "tool", "toolCallId": question.tools[0], "content": "Oslo"}
        chat.native.post("/ag-ui", json={"threadId": "thread", "runId": "r", "messages": [result]})
    else:
        part = {
            "type": "tool-where",
            "toolCallId": question.tools[0],
            "state": "output-available",
            "output": "Oslo",
        }
        chat.native.post(
            "/ai-sdk", json={"id": "thread", "messages": [{**chat.stock.messages[-1], "parts": [part]}]}
        )
    assert chat.check().end.type == "paused"


@pytest.mark.parametrize("approved", [True, False])
def test_a_gated_browser_tool_is_not_handed_over_before_its_approval(serve, front_end, approved):
    agent = graphs.agent([where], [call("where", precise=True)], gated=["where"])
    chat = browser_chat(serve(agent, browser_tools=["where"]))
    chat.begin("Hello", wait=True)
    assert (open_calls(chat), chat.stock.shown.get("toolCalls", [])) == ([], [])
    if front_end == "ag-ui":
        chat.run(answers={chat.stock.shown["interrupts"][0]["id"]: approved})
    else:
        chat.stock.do("approve", responses=[{"id": chat.approvals[0]["id"], "approved": approved}])
    if approved:
        assert run_in_browser(chat, content="Oslo") == [["where", {"precise": True}]]
    else:
        chat.browser_results.clear()
    assert chat.check().cards == [("where", "done" if approved else "cancelled")]


@pytest.mark.parametrize("front_end", ["ag-ui", "ai7"])
def test_a_retraction_does_not_run_a_finished_browser_tool_again(serve):
    model = ScriptedModel(
        Reply(tool_calls=[call("where", precise=True)]), Reply("Half", error=OSError()), graphs.report
    )
    agent = create_agent(model, [where], middleware=[ModelRetryMiddleware(initial_delay=0, jitter=False)])
    chat = browser_chat(serve(agent, browser_tools=["where"]))
    chat.begin("Hello", wait=True)
    assert len(run_in_browser(chat, content="Oslo")) == 1
    run = chat.check()
    assert (run.answers, "retracted" in run.statuses("message")) == (["Oslo"], True)


def test_a_browser_tool_is_described_by_its_signature():
    assert (where.name, where.description) == ("where", "Finds the user.")
    assert where.args == {"precise": {"title": "Precise", "type": "boolean"}}


@pytest.mark.parametrize("front_end", ["ai6", "ai7"])
def test_a_body_that_the_client_repeats_does_not_spoil_its_next_answer(serve):
    def ask(state):
        interrupt("Sure?")

    agent = graphs.agent([where], [call("where", precise=True)])
    chat = serve(
        graphs.io.graph(ask, ("agent", agent), saver=True),
        Policy(answer_nodes=["agent"]),
        browser_tools=["where"],
    )
    chat = chat.chat(tools={"where": {"output": "Oslo"}})
    chat.browser_results["where"] = "Oslo"
    chat.say()
    assert chat.answer("yes").answers == ["On it.", "Oslo"]
