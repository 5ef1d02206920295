"""LangGraph saves in the background, so a run may break off several steps past its last checkpoint."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from graphwire import Done, Stage, Wire, stage
from graphwire.testing import ScriptedModel
from tests.support.client import answers


class Forgetful(InMemorySaver):
    """While `steps` has one, it saves nothing past that step."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def put(self, config, checkpoint, metadata, versions):
        if self.steps and metadata["step"] > self.steps[0]:
            raise ConnectionError
        return super().put(config, checkpoint, metadata, versions)

    def put_writes(self, config, *args, **kwargs):
        if not self.steps:
            super().put_writes(config, *args, **kwargs)


@pytest.mark.parametrize("last_saved", [-1, 0, 1, 2])
def test_steps_that_run_again_show_their_text_and_progress_once(serve, last_saved):
    saver, model = Forgetful(), ScriptedModel("the answer").with_config(tags=["final-answer"])
    nodes = [
        ("search", lambda state: stage("search", "done")),
        ("rank", lambda state: stage("rank", "done")),
        ("answer", lambda state: {"messages": [model.invoke("")]}),
    ]
    graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "search").compile()
    client = serve(Wire(graph, checkpointer=saver))
    saver.steps.append(last_saved)
    assert client.turn("t", message="hi")[-1].type == "error"
    saver.steps.clear()
    assert client.turn("t", retry=True)[-1] == Done("complete")
    history = client.history("t")
    assert answers(history) == ["the answer"]
    assert [event.stage for event in history if isinstance(event, Stage)] == ["search", "rank"]
