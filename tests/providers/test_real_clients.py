"""The providers' own LangChain clients, over real sockets, through both drivers."""

import asyncio
import json
import logging
import threading
from contextlib import aclosing, closing

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from graphwire import Done, Error, Message, Policy, Reasoning, Token, Tool, Usage, Wire, fold, to_json
from graphwire.events import check_events
from graphwire.testing import Reply, call
from tests.support.providers import ERROR_TEXT, PROVIDERS, ProviderServer

QUESTION = {"messages": [("user", "Weather in Oslo and 北京?")]}
THINKERS = {
    "deepseek": {},
    "anthropic": {"thinking": {"type": "enabled", "budget_tokens": 1024}},
    "openai-responses": {"reasoning": {"summary": "auto"}},
}
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture(scope="module")
def loop():
    """One loop for all, because the clients share a connection pool that belongs to its first loop."""
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(params=["stream", "astream"])
def watch(request, loop):
    """Runs a graph. `see` gets each event as it arrives, and leaves the run by returning true."""

    def stream(wire, see, events):
        with closing(wire.stream(QUESTION, thread="t")) as source:
            for event in source:
                events.append(event)
                if see(event):
                    return
        check_events(events)

    async def astream(wire, see, events):
        async with aclosing(wire.astream(QUESTION, thread="t")) as source:
            async for event in source:
                events.append(event)
                if see(event):
                    return
        check_events(events)

    def run(graph, see=lambda event: False, **policy):
        wire, events = Wire(graph, policy=Policy(**policy)), []
        if request.param == "stream":
            stream(wire, see, events)
        else:
            loop.run(astream(wire, see, events))
        return events

    run.is_async = request.param == "astream"
    return run


@pytest.fixture
def chat(watch):
    """A graph of one node, which calls the client's sync or async side to match the driver."""

    def build(model):
        model = model.with_config(tags=["final-answer"])

        def answer(state):
            return {"messages": [model.invoke(state["messages"])]}

        async def aanswer(state):
            return {"messages": [await model.ainvoke(state["messages"])]}

        builder = StateGraph(MessagesState).add_node("answer", aanswer if watch.is_async else answer)
        return builder.add_edge(START, "answer").compile()

    return build


@tool
def weather(city: str) -> str:
    """Tells a city's weather."""
    return f"{city}: sleet"


class Gate:
    """Holds the server in mid-reply until the client has seen an event, which proves that it came live."""

    def __init__(self, wanted):
        self._wanted, self._seen = wanted, threading.Event()
        self.passed = False

    def see(self, event):
        if isinstance(event, self._wanted):
            self._seen.set()

    def __call__(self):
        self.passed = self._seen.wait(30)


def only_turn(events):
    (turn,) = fold(events).turns
    return turn


def wire_text(events):
    return to_json(events).decode()


@each_provider
def test_text_arrives_while_the_provider_is_still_writing(watch, chat, provider):
    gate = Gate(Token)
    with ProviderServer(Reply(["Sleet ", gate, "in both, ", "雨夹雪 🌨"], usage=(11, 7))) as server:
        events = watch(chat(server.client(provider)), gate.see)
    assert gate.passed
    assert only_turn(events).answers == ["Sleet in both, 雨夹雪 🌨"]
    assert [event.status for event in events if isinstance(event, Message)] == ["start", "done"]
    assert events[-1] == Done("complete", Usage(11, 7, 18))


@pytest.mark.parametrize("provider", THINKERS)
@pytest.mark.parametrize("shown", [False, True])
def test_reasoning_is_apart_from_the_answer_and_off_by_default(watch, chat, provider, shown):
    with ProviderServer(Reply("Take a coat.", reasoning="Privately: it is cold.")) as server:
        events = watch(chat(server.client(provider, **THINKERS[provider])), reasoning=shown)
    (message,) = only_turn(events).messages
    assert (message.text, message.reasoning) == ("Take a coat.", "Privately: it is cold." * shown)
    assert (
        any(isinstance(event, Reasoning) for event in events) == ("Privately" in wire_text(events)) == shown
    )
    assert "c2lnbmVk" not in wire_text(events)


def test_think_tags_from_an_openai_compatible_server_are_reasoning(watch, chat):
    with ProviderServer(Reply(["<thi", "nk>It is ", "cold.</th", "ink>", "Take a coat."])) as server:
        events = watch(chat(server.client("openai")), reasoning=True)
    (message,) = only_turn(events).messages
    assert (message.text, message.reasoning) == ("Take a coat.", "It is cold.")


def two_calls_then_an_answer():
    calls = [call("weather", city="Oslo"), call("weather", city="北京")]
    return Reply("Checking.", tool_calls=calls, usage=(10, 5)), Reply("Take a coat.", usage=(30, 4))


@each_provider
def test_each_tool_call_gets_its_own_card(watch, provider):
    with ProviderServer(*two_calls_then_an_answer()) as server:
        events = watch(create_agent(server.client(provider), [weather]), tool_details=True)
    turn = only_turn(events)
    assert [(card.args, json.loads(card.args_text), card.result) for card in turn.tools] == [
        ({"city": "Oslo"}, {"city": "Oslo"}, "Oslo: sleet"),
        ({"city": "北京"}, {"city": "北京"}, "北京: sleet"),
    ]
    for card in turn.tools:
        statuses = [event.status for event in events if isinstance(event, Tool) and event.id == card.id]
        assert list(dict.fromkeys(statuses)) == ["preparing", "running", "done"]
    # The server gives both replies one id, as some gateways do.
    assert turn.answers == ["Checking.", "Take a coat."]
    assert turn.usage == Usage(40, 9, 49)
    assert "Oslo: sleet" in json.dumps(server.requests[1])


@each_provider
def test_arguments_and_results_stay_private_by_default(watch, provider):
    with ProviderServer(*two_calls_then_an_answer()) as server:
        events = watch(create_agent(server.client(provider), [weather]))
    assert [(card.name, card.status) for card in only_turn(events).tools] == [("weather", "done")] * 2
    assert "city" not in wire_text(events)
    assert "sleet" not in wire_text(events)


@each_provider
def test_a_cut_connection_keeps_the_text_and_ends_in_one_error(watch, chat, provider, caplog):
    with ProviderServer(Reply("Sleet in ", error=ConnectionError())) as server:
        events = watch(chat(server.client(provider)))
    (message,) = only_turn(events).messages
    assert (message.text, message.status) == ("Sleet in ", "stopped")
    assert (type(events[-1]), events[-1].code) == (Error, "model_error")
    assert "127.0.0.1" not in wire_text(events)
    (record,) = [record for record in caplog.records if record.levelno == logging.ERROR]
    assert events[-1].ref in record.getMessage()
    assert record.exc_info


@each_provider
def test_a_retry_after_a_cut_retracts_the_half_answer(watch, chat, provider):
    with ProviderServer(Reply("Sleet in ", error=ConnectionError()), "Take a coat.") as server:
        model = server.client(provider).with_retry(exponential_jitter_params={"initial": 0, "jitter": 0})
        events = watch(chat(model))
    statuses = [event.status for event in events if isinstance(event, Message)]
    assert "retracted" in statuses
    assert only_turn(events).answers == ["Take a coat."]


def test_a_fallback_to_another_provider_retracts_the_half_answer(watch, chat):
    with ProviderServer(Reply("Sleet in ", error=ConnectionError()), "Take a coat.") as server:
        events = watch(chat(server.client("deepseek").with_fallbacks([server.client("anthropic")])))
    assert "Sleet" in wire_text(events)
    assert only_turn(events).answers == ["Take a coat."]


@each_provider
def test_a_refusal_goes_to_the_log_and_not_to_the_stream(watch, chat, provider, caplog):
    with ProviderServer(429) as server:
        events = watch(chat(server.client(provider)))
    assert events[-1].code == "model_error"
    assert ERROR_TEXT not in wire_text(events)
    assert ERROR_TEXT in caplog.text


@each_provider
def test_leaving_early_hangs_up_on_the_provider(watch, chat, provider):
    with ProviderServer(Reply("word " * 3000, delay=0.01)) as server:
        events = watch(chat(server.client(provider)), lambda event: isinstance(event, Token))
        assert isinstance(events[-1], Token)
        assert server.client_left.wait(20)
