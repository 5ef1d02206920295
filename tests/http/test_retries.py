"""A retry goes on with the turn that broke off. It answers no question and passes no breakpoint."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from graphwire import Done, Interrupt, MemoryStore, Paused, StoreUnavailable, Wire
from tests.support import lab
from tests.support.client import refusal, text
from tests.support.servers import wait_until

BREAKPOINTS = {
    "before": {"interrupt_before": ["pay"]},
    "after": {"interrupt_after": ["check"]},
    "in a child": {"interrupt_before": ["pay"]},
    "after, in a child": {"interrupt_after": ["check"]},
}


class Flaky(InMemorySaver):
    def __init__(self):
        super().__init__()
        self.outages = []

    def get_tuple(self, config):
        if self.outages:
            raise ConnectionError
        return super().get_tuple(config)


class LosesPauses(MemoryStore):
    """As when a worker dies after the checkpoint, and before it has stored the question."""

    def append(self, appends):
        if any(each.ending == "paused" for each in appends):
            raise StoreUnavailable
        return super().append(appends)


@pytest.fixture(params=BREAKPOINTS)
def gated(request):
    """A graph with a breakpoint before a payment whose first try fails, and the list of tries."""
    tries = []

    def pay(state):
        tries.append(state["messages"][-1].text)
        if len(tries) == 1:
            raise ConnectionError

    builder = StateGraph(MessagesState).add_sequence([("check", lambda state: None), ("pay", pay)])
    graph = builder.add_edge(START, "check").compile(**BREAKPOINTS[request.param])
    return lab.one_node(graph) if "child" in request.param else graph, tries


def go_on(events):
    return {event.id: "continue" for event in events if isinstance(event, Interrupt)}


def test_only_an_answer_passes_a_breakpoint_and_then_a_retry_may_follow(serve, gated):
    graph, tries = gated
    client = serve(Wire(graph))
    asked = client.turn("t", message="hi")
    assert (asked[-1], refusal(client.submit("t", retry=True))) == (Paused(), (409, "not_pending"))
    assert tries == []
    assert client.turn("t", resume=go_on(asked))[-1].code == "graph_error"
    assert (client.turn("t", retry=True)[-1], tries) == (Done("complete"), ["hi", "hi"])


def test_a_breakpoint_that_was_reached_and_never_shown_is_not_passed(serve, gated):
    graph, tries = gated
    client = serve(Wire(graph, store=LosesPauses(), checkpointer="memory"), {"lease": 3})
    with client.start("t", message="hi") as reader:
        assert reader.rest()[-1].type == "error"
    wait_until(lambda: "active" not in client.get("/threads/t").json())
    assert (refusal(client.submit("t", retry=True)), tries) == ((409, "not_pending"), [])


def test_a_question_stays_pending_after_a_refused_retry(client, tmp_path):
    asked = client.turn("t", message=f"pay {tmp_path}/paid")
    assert refusal(client.submit("t", retry=True)) == (409, "not_pending")
    assert [each["id"] for each in client.get("/threads/t").json()["interrupts"]] == list(go_on(asked))


def test_a_turn_whose_message_was_never_saved_does_not_go_on_with_the_one_before(serve, tmp_path):
    saver = Flaky()
    client = serve(Wire(lab.graph, checkpointer=saver))
    with client.start("t", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("half")
        client.post("/threads/t/cancel", json={}).raise_for_status()
    (tmp_path / "go").touch()
    saver.outages.append(True)
    assert client.turn("t", message="never saved")[-1].type == "error"
    saver.outages.clear()
    assert refusal(client.submit("t", retry=True)) == (409, "not_pending")
    assert text(client.turn("t", message="again")) == "2: again"
