"""Each rule finds its fault, and the fix that it names clears it."""

import sqlite3

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from graphwire import Wire
from graphwire.testing import Reply, ScriptedModel
from tests.check import graphs
from tests.check.graphs import ANSWER, graph, speaker
from tests.support.chat import tagged

YES = {"resume": ["yes"]}
FAULTS = [
    (graphs.hidden_answer, {}, "answer-not-streamed", "chatbot", "--answer-node chatbot"),
    (graphs.hidden_answer_passed_on, {}, "answer-not-streamed", "draft", "--answer-node draft"),
    (graphs.streaming_off, {}, "model-not-streaming", "answer", "acme-1"),
    (graphs.silent, {"max_silence": 2}, "long-silence", "search", "graphwire.stage() in search"),
    (graphs.swallowed, YES, "interrupt-swallowed", "pay", "child graph payment"),
    (graphs.unsaved, {}, "no-checkpointer", "confirm", "Pay?"),
    (graphs.unsaved, YES, "no-checkpointer", "confirm", "checkpointer="),
    (graphs.forgetful_child, YES, "no-checkpointer", "confirm", "payment without checkpointer=False"),
    (graphs.tagged_planner, {}, "intermediate-shown", "outline", "input to the model in answer"),
    (graphs.planner_in_messages, {}, "intermediate-shown", "planner", "Take the answer tag off"),
    (graphs.tag_on_the_wrong_call, {}, "intermediate-shown", "outline", "Look up the returns policy"),
    (graphs.late_sources, {}, "late-citation", "sources", "thirty days"),
    (graphs.timestamped, YES, "unstable-progress", "confirm", '"at":'),
    (graphs.random_id_in_text, YES, "unstable-progress", "confirm", "Request "),
    (graphs.blocking, {}, "loop-blocked", "slow_fetch", "in fetch()"),
    (graphs.crunching, {}, "loop-blocked", "crunch", "in crunch()"),
]


@pytest.mark.parametrize(("build", "options", "rule", "node", "words"), FAULTS)
def test_a_fault_is_found_and_its_fix_clears_it(check, build, options, rule, node, words):
    (finding,) = check(build(), **options).findings
    assert (finding.rule, finding.node) == (rule, node)
    assert words in f"{finding.evidence} {finding.fix}"
    assert check(build(fixed=True), **options).findings == []


def test_the_flag_that_a_finding_names_clears_it(check):
    assert check(graphs.hidden_answer(), answer_nodes=["chatbot"]).findings == []


def test_no_answer_names_the_likeliest_key_first(check):
    (finding,) = check(graphs.answer_elsewhere()).findings
    assert (finding.rule, finding.node) == ("no-answer", "reply")
    assert finding.evidence.index("'response'") < finding.evidence.index("'intent'")
    assert "'question'" not in finding.evidence
    assert "--answer-key response" in finding.fix
    assert check(graphs.answer_elsewhere(), answer_key="response").findings == []


def test_no_answer_with_nothing_that_looks_like_one(check):
    (finding,) = check(graph(("idle", lambda state: None))).findings
    assert (finding.rule, finding.node) == ("no-answer", "idle")
    assert "Return the reply under 'messages'" in finding.fix


def test_a_silence_names_the_model_that_was_at_work(check):
    slow = ScriptedModel(Reply([4.0, "plan"]), model_name="thinker")
    thinking = graph(("think", lambda state: slow.invoke("?") and None), speaker(tagged(ANSWER)))
    (finding,) = check(thinking, max_silence=2).findings
    assert (finding.rule, finding.node, finding.model) == ("long-silence", "think", "thinker")


def test_a_slow_hidden_answer_has_one_fix_for_both_findings(check):
    slow = graph(speaker(ScriptedModel(Reply([4.0, ANSWER]))))
    whole, silence = check(slow, max_silence=2).findings
    assert (whole.rule, silence.rule, silence.fix) == ("answer-not-streamed", "long-silence", whole.fix)


def test_a_sync_model_call_in_an_async_node_blocks_the_loop(check):
    async def answer(state):
        return {"messages": [tagged(Reply(ANSWER, delay=0.35)).invoke(state["messages"])]}

    (finding,) = check(graph(answer)).findings
    assert (finding.rule, finding.node) == ("loop-blocked", "answer")
    assert finding.evidence.startswith("test_faults.py:")


def test_a_fault_that_repeats_is_reported_once(check):
    model = tagged(ANSWER, disable_streaming=True)
    twice = graph(("answer", lambda state: {"messages": model.batch(["a", "b"])}))
    assert [finding.rule for finding in check(twice).findings] == ["model-not-streaming"]


def test_the_sync_driver_finds_the_same(check):
    (finding,) = check(graphs.swallowed(), sync=True).findings
    assert finding.rule == "interrupt-swallowed"


def test_a_wires_checkpointer_counts(check):
    assert check(Wire(graphs.unsaved(), checkpointer=InMemorySaver()), **YES).findings == []


def test_the_graphs_own_database_is_left_alone(check):
    saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    report = check(graphs.unsaved().builder.compile(saver), **YES)
    assert ("Ending", "done") in report.facts
    assert list(saver.list(None)) == []
