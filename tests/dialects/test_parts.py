"""One turn with every kind of part: how each protocol says it, however the log is cut into batches."""

import itertools

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState
from langgraph.types import RetryPolicy, interrupt

import graphwire
from graphwire import Policy, Start
from graphwire.dialects.encoder import Encoder
from graphwire.runs import turns
from graphwire.testing import Reply, ScriptedModel, call
from tests.dialects import graphs
from tests.support.chat import tagged

pytestmark = pytest.mark.browser

POLICY = Policy(reasoning=True, tool_details=True, subtask_text=True, state_keys=["a/b", "mood"])
State = type(MessagesState)("State", (MessagesState,), {"__annotations__": {"a/b": int, "mood": str}})
DOCS = [
    {"title": "Web", "url": "https://example.com/a"},
    {"id": "faq-1", "url": "javascript:void(0)"},
    Document("Text", metadata={"source": "manual.pdf"}),
]


def thinking(text):
    return AIMessageChunk("", additional_kwargs={"reasoning_content": text})


def everything(io):
    attempts = itertools.count()

    async def prepare(state):
        graphwire.stage("search", "running", text="Searching", hits=3)
        graphwire.cite(DOCS)
        get_stream_writer()(None)
        for name in ("weather", "state"):
            await adispatch_custom_event(name, {"sky": None})
        return {"a/b": 1, "mood": "calm"}

    calls = Reply("Looking.", reasoning="I should look.", tool_calls=[call("send", to="安")])
    helper = create_agent(ScriptedModel(calls, "Found."), [graphs.mailer([])], name="helper")

    async def delegate(state):
        await helper.ainvoke({"messages": ["Go"]})
        if not next(attempts):
            raise OSError

    def ask(state):
        return {"mood": interrupt({"question": "Mood?", "options": ["glad", "sad"]})}

    def guard(state):
        return {"messages": [AIMessage("A safe\u2028answer.", id=state["messages"][-1].id)]}

    pieces = [thinking("Hm. "), "A raw ", thinking("Wait."), "answer."]
    answer = io.speaker("answer", tagged(Reply(pieces, usage=(3, 4))))
    retry = RetryPolicy(initial_interval=0, jitter=False, retry_on=OSError)
    return io.graph(prepare, delegate, ask, answer, guard, state=State, saver=True, retry_policy=retry)


@pytest.fixture
def site(serve, io):
    return serve(everything(io), POLICY)


def play(chat):
    chat.say()
    run = chat.answer("glad")
    assert (run.answers, run.turn.usage.total_tokens) == (["A safe\u2028answer."], 7)
    return chat


def test_every_event_may_come_alone(site, monkeypatch):
    encode = Encoder.encode

    def one_by_one(self, events):
        frames = encode(self, ())
        for event in events:
            frames += b"" if self.over else encode(self, [event])
        return frames

    monkeypatch.setattr(Encoder, "encode", one_by_one)
    play(site.chat())


@pytest.mark.parametrize("front_end", ["ai7"])
@pytest.mark.parametrize("runs", [1, 2])
def test_a_reload_may_come_after_any_event(site, monkeypatch, runs):
    chat = site.chat()
    play(chat) if runs == 2 else chat.say()
    start = max(index for index, event in enumerate(chat.events) if isinstance(event, Start))
    for stored in range(start + 1, len(chat.events)):

        async def so_far(*_, stored=stored):
            return chat.events[:stored]

        reloaded = site.chat()
        with monkeypatch.context() as patch:
            patch.setattr(turns, "events_of", so_far)
            reloaded.stock.do("resume", query="always=true")
        assert reloaded.check().turn == chat.check().turn


@pytest.mark.parametrize("front_end", ["ag-ui"])
def test_ag_ui_has_subagents_steps_and_state(site):
    chat = play(site.chat(state={"own": True}))
    started = [event for event in chat.events_heard if event["type"] == "SUBAGENT_STARTED"]
    ids = [event["subagentRunId"] for event in started]
    assert ([event["name"] for event in started], len(set(ids))) == (["helper"] * 2, 2)
    owners = {
        m["content"]: m.get("subagentRunId")
        for m in chat.stock.messages
        if m["role"] == "assistant" and "content" in m
    }
    assert (owners["Found."], owners["A safe\u2028answer."]) == (ids[1], None)
    steps = [
        e["stepName"] for e in chat.events_heard if e["type"] == "STEP_STARTED" and "subagentRunId" not in e
    ]
    assert steps[:2] == ["prepare", "delegate"]
    assert [e["name"] for e in chat.events_heard if e["type"] == "CUSTOM"] == ["data", "weather", "state"]
    assert chat.stock.shown["state"] == {"own": True, "a/b": 1, "mood": "glad"}


@pytest.mark.parametrize("front_end", ["ag-ui"])
def test_an_ag_ui_client_with_nothing_gets_the_whole_thread(site):
    chat = play(site.chat())
    play(chat)
    fresh = site.reloaded()
    assert fresh.stock.shown["state"] == chat.stock.shown["state"]
    assert {m["id"]: m.get("content") for m in fresh.stock.messages} == {
        m["id"]: m.get("content") for m in chat.stock.messages
    }


@pytest.mark.parametrize("front_end", ["ag-ui"])
def test_a_snapshot_spares_the_clients_earlier_messages(site):
    instruction = {"id": "own", "role": "system", "content": "The client's own."}
    chat = play(site.chat(messages=[instruction]))
    before = chat.stock.messages
    assert play(chat).stock.messages[: len(before)] == before
    assert before[0] == instruction


@pytest.mark.parametrize("front_end", ["ai6", "ai7"])
def test_the_ai_sdk_has_sources_and_data_parts(site):
    chat = play(site.chat())
    sources = [(p["type"], p["title"], p.get("url")) for p in chat.parts if p["type"].startswith("source-")]
    assert sources == [
        ("source-url", "Web", "https://example.com/a"),
        ("source-document", "faq-1", None),
        ("source-document", "manual.pdf", None),
    ]
    data = {part["type"]: part["data"] for part in chat.parts if "data" in part}
    assert (data["data-custom"], data["data-weather"], data["data-custom-state"]) == (
        None,
        *[{"sky": None}] * 2,
    )
    assert data["data-state"] == {"a/b": 1, "mood": "glad"}
    assert site.reloaded().stock.do("validate")["messages"][-1]["id"] == chat.stock.messages[-1]["id"]
