"""Graphs that look a little like a fault, and have none."""

import asyncio
import itertools
import time

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from langchain_core.caches import InMemoryCache
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

from graphwire import cite, demo, stage
from graphwire.testing import Reply, ScriptedModel, call
from tests.check.graphs import ANSWER, Elsewhere, Plain, Planned, graph, speaker
from tests.support.chat import tagged

HEALTHY = {}


def healthy(**options):
    return lambda build: HEALTHY.setdefault(build.__name__, (build, options))


@tool
def search(query: str) -> str:
    """Searches."""
    stage("search", "done")
    cite([{"id": "faq-01"}])
    return "30 days"


def _agent(**options):
    remark = Reply("Let me look that up in the policy.", tool_calls=[call("search", query="returns")])
    return create_agent(ScriptedModel(remark, ANSWER), [search], **options)


@healthy()
def two_tokens():
    return graph(speaker(tagged("Hi there")))


@healthy()
def a_canned_reply():
    return graph(("greet", lambda state: {"messages": [AIMessage("Hello!")]}))


@healthy()
def an_agent_that_speaks_before_its_tool():
    return _agent()


@healthy(resume=["approve"])
def an_agent_that_asks_first():
    return _agent(middleware=[HumanInTheLoopMiddleware({"search": True})], checkpointer=InMemorySaver())


@healthy()
def an_output_guard():
    return _agent(middleware=[PIIMiddleware("email", apply_to_output=True)])


@healthy(committed_only=True)
def only_committed_text():
    return graph(speaker(tagged(ANSWER)))


@healthy()
def a_history_that_holds_the_same_answer():
    history = [AIMessage(ANSWER), HumanMessage("Say it again.")]
    return graph(("recall", lambda state: {"messages": history}), speaker(tagged(ANSWER)))


@healthy()
def a_grader_that_writes_to_the_messages():
    return graph(speaker(tagged(ANSWER)), speaker(ScriptedModel("Grounded: yes"), "grade"))


@healthy()
def a_grader_of_an_answer_under_another_key():
    return graph(
        ("write", lambda state: {"response": tagged(ANSWER).invoke("?").text}),
        ("grade", lambda state: {"intent": ScriptedModel("yes").invoke(state["response"]).text}),
        state=Elsewhere,
    )


@healthy()
def a_grader_that_sends_the_answer_back():
    writer, grader = tagged("Some days, I think.", ANSWER), ScriptedModel("no", "yes")
    builder = StateGraph(Elsewhere).add_node("write", lambda state: {"response": writer.invoke("?").text})
    builder.add_conditional_edges(
        "write", lambda s: END if grader.invoke(s["response"]).text == "yes" else "write"
    )
    return builder.add_edge(START, "write").compile()


@healthy()
def a_guard_that_repeats_a_canned_answer():
    guard = "guard", lambda state: {"plan": ScriptedModel(ANSWER).invoke(state["answer"]).text}
    return graph(("reply", lambda state: {"answer": ANSWER}), guard, state=Plain)


@healthy()
def two_speakers():
    return graph(speaker(tagged("I argue for returns."), "pro"), speaker(tagged("And I against."), "con"))


@healthy()
def a_hidden_planner_and_a_signed_answer():
    return graph(
        ("plan_it", lambda state: {"plan": ScriptedModel("Look it up.").invoke("?").text}),
        ("write", lambda state: {"answer": f"{tagged(ANSWER).invoke(state['plan']).text} Regards."}),
        state=Plain,
    )


@healthy(subtask_text=True)
def parallel_subtasks_that_cite():
    def desk(name):
        def look(state):
            cite([{"id": name}])
            return {"notes": [ScriptedModel(f"The {name} desk found the order.").invoke("?").text]}

        child = graph(look, state=Planned)
        return name, lambda _: {"notes": child.invoke({}, {"configurable": {"thread_id": name}})["notes"]}

    desks = graph(desk("billing"), desk("shipping"), state=Planned, parallel=True)
    answer = "answer", lambda state: {"messages": [tagged(ANSWER).invoke(" ".join(state["notes"]))]}
    return graph(("desks", desks), answer, state=Planned)


@healthy()
def sources_that_are_cited_again_at_the_end():
    def sources(state):
        cite([{"id": "faq-01"}])

    return graph(("before", sources), speaker(tagged(ANSWER)), ("after", sources))


@healthy()
def a_cache_hit():
    model = tagged(ANSWER, cache=InMemoryCache())
    model.invoke("?")
    return graph(("answer", lambda state: {"messages": [model.invoke("?")]}))


@healthy(state_keys=["response"])
def an_answer_sent_as_state():
    return graph(("reply", lambda state: {"response": ANSWER}), state=Elsewhere)


@healthy(resume=["no"])
def nothing_to_add_after_a_refusal():
    return graph(("confirm", lambda state: interrupt("Pay?") and None), saver=True)


@healthy(resume=["yes"])
def other_progress_after_a_resume():
    words = iter(["loading", "saving"])

    def confirm(state):
        stage("step", "running", "Step 1")
        get_stream_writer()({"status": next(words)})
        interrupt("Pay?")
        stage("step", "running", "Step 2")

    return graph(confirm, speaker(tagged(ANSWER)), saver=True)


@healthy()
def a_retry_that_counts_its_attempts():
    attempts = itertools.count(1)

    def fetch(state):
        stage("fetch", "running", f"Attempt {(attempt := next(attempts))}")
        if attempt == 1:
            raise ConnectionError

    return graph(fetch, speaker(tagged(ANSWER)), retry_policy=RetryPolicy(initial_interval=0, jitter=False))


def _calls_an_asking_child(answer):
    child = graph(("confirm", lambda state: interrupt("Pay?") and None), saver=True)

    def pay(state):
        own = {"configurable": {"thread_id": "own"}}
        child.invoke(Command(resume=answer(child.invoke(state, own)["__interrupt__"][0].value)), own)

    return graph(pay, speaker(tagged(ANSWER)), saver=True)


@healthy(resume=["yes"])
def a_childs_question_passed_on():
    return _calls_an_asking_child(interrupt)


@healthy()
def a_childs_question_answered_by_its_caller():
    return _calls_an_asking_child(lambda question: "yes")


@healthy()
def slow_work_off_the_loop():
    async def threaded(state):
        await asyncio.to_thread(time.sleep, 0.4)

    def computes(state):
        deadline = time.monotonic() + 0.4
        while time.monotonic() < deadline:
            pass

    return graph(("work", graph(threaded, computes, parallel=True)), speaker(tagged(ANSWER)))


@healthy()
def an_entrypoint():
    @entrypoint(checkpointer=InMemorySaver())
    def workflow(question: str):
        answer = task(lambda: tagged(ANSWER).invoke(question).text, name="write")().result()
        ScriptedModel("good").invoke(answer)
        return answer

    return workflow


@pytest.mark.parametrize("name", HEALTHY)
def test_no_finding(check, name):
    build, options = HEALTHY[name]
    report = check(build(), **options)
    assert report.findings == []
    assert ("Ending", "done") in report.facts


@pytest.mark.parametrize(
    ("message", "resume"),
    [
        *((question, ["approve"]) for questions in demo.QUESTIONS.values() for question in questions[:3]),
        (demo.QUESTIONS["en"][1], ["reject"]),
        (demo.QUESTIONS["en"][1], []),
        ("Hello", []),
    ],
)
def test_the_demo_has_none(check, message, resume):
    assert check(demo.graph, message, resume=resume, max_silence=2).findings == []
