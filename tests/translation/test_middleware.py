"""An agent's middleware sends nothing of its own."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    LLMToolSelectorMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    after_model,
    before_agent,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt
from pydantic import BaseModel

from graphwire import fold
from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import IO, tagged

EMAIL = "ann@example.com"
HALF = Reply("Half an ", error=ConnectionError("SECRET host"))


def contact(note: str = ""):
    """Finds a contact."""
    return f"Write to {EMAIL}"


def test_summarising_is_not_shown_and_earlier_turns_stay(connect):
    summary = SummarizationMiddleware(
        ScriptedModel("SECRET summary"), trigger=("messages", 3), keep=("messages", 1)
    )
    model = ScriptedModel("One.", "Two.", "Three.")
    chat = connect(create_agent(model, middleware=[summary], checkpointer=InMemorySaver()))
    assert "SECRET" not in "".join(chat.say().wire for _ in range(3))
    assert [turn.answers for turn in fold(chat.events).turns] == [["One."], ["Two."], ["Three."]]
    assert "SECRET summary" in chat.values["messages"][0].content


def test_selecting_tools_is_not_shown(connect):
    selector = ScriptedModel(Reply("SECRET", tool_calls=[call("ToolSelectionResponse", tools=["contact"])]))
    graph = create_agent(
        ScriptedModel("Hi"), [contact], middleware=[LLMToolSelectorMiddleware(model=selector)]
    )
    run = connect(graph, tool_details=True, subtask_text=True).say()
    assert (run.texts, run.cards) == ([("model", "Hi")], [])


@pytest.mark.parametrize("wrapper", ["plain", "with_retry", "with_fallbacks"])
def test_a_side_call_is_hidden_while_the_real_call_streams(driver, connect, wrapper):
    io, side = IO(asynchronous=driver != "stream"), tagged("SECRET side")  # `astream` needs async hooks

    @before_model
    @io.node
    async def classify(state, runtime):
        await io.invoke(side, "?")

    @wrap_model_call
    @io.node
    async def check(request, handler):
        await io.invoke(side.with_retry(), "?")
        if wrapper == "with_retry":
            request = request.override(model=request.model.with_retry())
        elif wrapper == "with_fallbacks":
            request = request.override(model=request.model.with_fallbacks([side]))
        response = await handler(request) if io.asynchronous else handler(request)
        await io.invoke(side, "?")
        return response

    run = connect(create_agent(ScriptedModel("The real one"), middleware=[classify, check])).say()
    assert run.texts == [("model", "The real one")]


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("guarded", ["output", "tool_results"])
def test_pii_never_reaches_the_wire(io, connect, guarded, wrapped):
    mention = f" {EMAIL}" * (guarded == "output")
    first = Reply(f"Looking{mention}", reasoning=mention, tool_calls=[call("contact", note=mention)])
    pii = PIIMiddleware("email", apply_to_input=False, **{f"apply_to_{guarded}": True})
    graph = create_agent(ScriptedModel(first, f"Found{mention}"), [contact], middleware=[pii])
    policy = {"tool_details": True, "reasoning": True, "subtask_text": True, "state_keys": ["messages"]}
    run = connect(
        io.graph(("agent", graph)) if wrapped else graph, answer_nodes=["agent"] * wrapped, **policy
    ).say()
    assert EMAIL not in "".join(each.text for each in run.of("token"))
    assert run.answers[-1] == "Found" + " [REDACTED_EMAIL]" * (guarded == "output")
    assert run.turn.tools[0].result == "Write to [REDACTED_EMAIL]"
    # The wrapping graph's own state holds the tool's text, which an output rule leaves alone.
    assert EMAIL not in "".join(repr(event) for event in run if event.type != "state" or not wrapped)


def test_pii_is_redacted_at_a_pause_that_comes_before_its_guard(connect):
    review = after_model(lambda state, runtime: interrupt("Send?") and None, name="review")
    pii = PIIMiddleware("email", apply_to_output=True)
    chat = connect(create_agent(ScriptedModel(EMAIL), middleware=[pii, review], checkpointer=InMemorySaver()))
    assert chat.say().answers == ["[REDACTED_EMAIL]"]
    assert chat.answer(True).answers == ["[REDACTED_EMAIL]"]


def test_pii_on_input_alone_leaves_the_answer_streaming(connect):
    run = connect(create_agent(ScriptedModel("Live text"), middleware=[PIIMiddleware("email")])).say()
    assert run.texts == [("model", "Live text")]


@pytest.mark.parametrize("kind", ["retry", "fallback"])
def test_a_recovered_call_retracts_the_half_answer(connect, kind):
    retry, fallback = ModelRetryMiddleware(initial_delay=0), ModelFallbackMiddleware(ScriptedModel("Whole"))
    graph = create_agent(ScriptedModel(HALF, "Whole"), middleware=[retry if kind == "retry" else fallback])
    run = connect(graph).say()
    assert (run.answers, run.statuses("message")) == (["Whole"], ["start", "retracted", "start", "done"])


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_retry_that_gives_up_is_an_error_not_an_answer(io, connect, caplog, wrapped):
    graph = create_agent(
        ScriptedModel(HALF), middleware=[ModelRetryMiddleware(max_retries=1, initial_delay=0)]
    )
    run = connect(io.graph(("agent", graph)) if wrapped else graph, answer_nodes=["agent"] * wrapped).say()
    assert run.end.code == "model_error"
    assert "SECRET" not in run.wire
    assert "SECRET" in caplog.text


def test_a_sub_agents_failure_text_is_not_sent_as_a_tool_result(io, connect):
    expert = create_agent(ScriptedModel(HALF), middleware=[ModelRetryMiddleware(max_retries=0)])

    @io.tool
    async def ask():
        return (await io.invoke(expert, {"messages": ["?"]}))["messages"][-1].content

    model = ScriptedModel(Reply(tool_calls=[call("ask")]), "The expert is away.")
    run = connect(create_agent(model, [ask]), tool_details=True).say()
    assert run.answers == ["The expert is away."]
    assert "SECRET" not in run.wire


@pytest.mark.parametrize("hook", [wrap_model_call, wrap_tool_call])
@pytest.mark.parametrize("wrapped", [False, True])
def test_middleware_with_only_sync_hooks_runs_under_every_driver(io, connect, hook, wrapped):
    middleware = [hook(lambda request, handler: handler(request), name="sync"), ModelRetryMiddleware()]
    model = ScriptedModel(Reply(tool_calls=[call("contact")]), "In sync.")
    graph = create_agent(model, [contact], middleware=middleware)
    run = connect(io.graph(("agent", graph)) if wrapped else graph).say()
    assert (run.answers, run.cards) == (["In sync."], [("contact", "done")])


def test_a_call_limit_is_an_error(connect):
    model = ScriptedModel(Reply(tool_calls=[call("contact")]))
    run = connect(create_agent(model, [contact], middleware=[ModelCallLimitMiddleware(run_limit=1)])).say()
    assert (run.answers, run.end.code) == ([], "call_limit")


def test_a_guards_own_refusal_is_the_answer(connect):
    @before_agent(can_jump_to=["end"])
    def refuse(state, runtime):
        return {"messages": [AIMessage("I cannot help with that.")], "jump_to": "end"}

    run = connect(create_agent(ScriptedModel("Never"), middleware=[refuse])).say()
    assert run.answers == ["I cannot help with that."]


def test_a_middleware_exception_is_one_error(connect):
    @before_model
    def broken(state, runtime):
        raise KeyError("SECRET")

    run = connect(create_agent(ScriptedModel("Never"), middleware=[broken])).say()
    assert [event.type for event in run] == ["start", "error"]
    assert "SECRET" not in run.wire


def test_a_response_formats_made_up_tool_has_no_card(connect):
    class Verdict(BaseModel):
        note: str

    model = ScriptedModel(Reply(tool_calls=[call("Verdict", note="SECRET")]))
    run = connect(create_agent(model, response_format=ToolStrategy(Verdict)), tool_details=True).say()
    assert [event.type for event in run] == ["start", "done"]
