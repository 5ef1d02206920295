import pytest

from graphwire import Policy, demo
from graphwire.recordings import write_recording
from graphwire.testing import play

POLICY = Policy(subtask_text=True, tool_details=True)


@pytest.fixture(scope="session")
def approval(tmp_path_factory):
    """A recording of the demo with a pause, two parallel child graphs, tools and Chinese text."""
    path = tmp_path_factory.mktemp("recordings") / "approval.jsonl"
    run = play(demo.graph, "请帮我注销账户，订单 A1001", answers=["approve"], policy=POLICY)
    write_recording(path, run.assert_ended().assert_tool("track_parcel").recording)
    return path
