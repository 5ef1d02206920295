"""Generated graphs keep the invariants, and end in the state that an unwatched run ends in."""

from hypothesis import HealthCheck, given, settings
from langgraph.types import Command

from tests.support.chat import IO
from tests.support.generated import Generated, plans, play


def run_unwatched(plan):
    graph, config = Generated(plan, IO(False)).graph, {"configurable": {"thread_id": "thread"}}
    try:
        state = graph.invoke({"messages": ["Hello"]}, config)
        while questions := state.get("__interrupt__"):
            state = graph.invoke(
                Command(resume={each.id: f"answer to {each.value}" for each in questions}), config
            )
    except ValueError:
        return None
    return [list(entry) for entry in state["log"]]


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(plan=plans)
def test_generated_graphs(io, connect, plan):
    generated = Generated(plan, io)
    chat = connect(generated.graph)
    run = play(generated, chat)
    log = [list(entry) for entry in chat.values["log"]] if run.end.type == "done" else None
    assert log == run_unwatched(plan)
