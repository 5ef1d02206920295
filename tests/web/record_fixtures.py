"""Records real graphs into tests/fixtures/fold. Run `python -m tests.web.record_fixtures`."""

import asyncio
from pathlib import Path

from langgraph.types import Command

from graphwire import Policy, Wire, fold, to_json
from graphwire.demo import QUESTIONS, build
from graphwire.events import check_events, merge_text
from graphwire.testing import Reply
from tests.web import graphs

FIXTURES = Path(__file__).parents[1] / "fixtures/fold"
POLICY = Policy(subtask_text=True, tool_details=True, reasoning=True, state_keys=["given"])


def say(text):
    return {"messages": [("user", text)]}


def threads():
    returns, close, order, claim = QUESTIONS["en"]
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"to": "Ann", "amount": 1}}}
    decisions = Command(resume={"decisions": [edit, {"type": "reject"}]})
    return {
        "demo_approval": (build(), say(close), Command(resume="approve")),
        "demo_abandoned": (build(), say(close), say(returns)),
        "demo_lookups_and_failure": (build(), say(order), say(claim)),
        "nested_subtasks": (graphs.research(), say("Go")),
        "reviewed_tools": (graphs.paying_agent([], "Ann", "Bob", review=True), say("Pay"), decisions),
        "two_questions": (graphs.asking(a="甲？", b={"options": [1, None]}), say("问")),
        "state": (graphs.asking(a="A?"), say("Ask"), Command(resume=False)),
        "retried": (
            graphs.chat(Reply("Half", error=OSError()), Reply("Whole", usage=(3, 4))),
            say("Hi"),
            None,
        ),
    }


async def record(name, graph, *inputs):
    wire = Wire(graph, POLICY, checkpointer="memory")
    events = merge_text([event for each in inputs async for event in wire.astream(each, thread="t")])
    check_events(events)
    lines = ",\n".join(to_json(event).decode() for event in events)
    text = f'{{"events": [\n{lines}\n],\n"view": {to_json(fold(events)).decode()}}}\n'
    (FIXTURES / f"{name}.json").write_text(text, "utf-8")


if __name__ == "__main__":
    FIXTURES.mkdir(parents=True, exist_ok=True)
    for name, thread in threads().items():
        asyncio.run(record(name, *thread))
