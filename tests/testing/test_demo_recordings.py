"""The demo shows what it showed when these recordings were saved, on every LangGraph version."""

import pytest

from graphwire import Policy, demo
from graphwire.testing import play

QUESTIONS = dict(zip(("answer", "approval", "lookups", "failure"), demo.QUESTIONS["en"], strict=True))


@pytest.mark.parametrize("name", QUESTIONS)
def test_demo(match_recording, name):
    answers = ["approve"] if name == "approval" else []
    policy = Policy(subtask_text=True, tool_details=True)
    match_recording(play(demo.graph, QUESTIONS[name], answers=answers, policy=policy))
