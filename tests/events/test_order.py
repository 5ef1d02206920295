"""The checker fails on each kind of fault, so that passing it means something."""

import pytest

from graphwire import Data, Done, Error, Interrupt, Message, Paused, Start, Task, Token, Tool
from graphwire.errors import InvariantError
from graphwire.events import OpenParts, check_events

START, DONE = Start("r", "t", 1), Done("complete")


def task(status, id="a", parent=None):
    return Task(id, "node", "node", status, parent)


def message(status, text=None):
    return Message("m", "answer", status, text=text)


def tool(status):
    return Tool("c", "a", "search", status)


FAULTS = {
    "before `start`": [DONE],
    "after the terminal": [START, DONE, Error("code", "", "")],
    "no terminal": [START],
    "has not ended": [START, Start("r2", "t", 1)],
    "does not resume": [START, DONE, Start("r2", "t", 1, resumes="other")],
    "task a is not open": [START, Data("d", "a", 1)],
    "task p is not open": [START, task("start", parent="p")],
    "already open": [START, task("start"), task("start")],
    "child task": [START, task("start"), task("start", "b", "a"), task("done")],
    "changed its name": [START, task("start"), task("done", parent="p")],
    "task a is still open": [START, task("start"), task("waiting"), DONE],
    "used before": [START, task("start"), Data("d", "a", 1), Data("d", "a", 1)],
    "message is not open": [START, message("start"), message("done"), Token("x", "m", "n")],
    "empty": [START, message("start"), Token("", "m", "n")],
    "another task": [START, task("start"), message("start"), Token("x", "m", "n", "a")],
    "no such message": [START, message("start"), message("retracted"), message("replaced", "x")],
    "goes with `replaced`": [START, message("start"), message("replaced")],
    "message m is still open": [START, message("start"), DONE],
    "never opened": [START, task("start"), tool("done")],
    "announced twice": [START, task("start"), tool("running"), tool("preparing")],
    "tool c is still open": [START, task("start"), tool("running"), task("done"), DONE],
    "come together": [START, Paused()],
    "asked twice": [START, Interrupt("i", 1), Interrupt("i", 1)],
    "unknown tool": [START, Interrupt("i", 1, tools=["c"])],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_named(fault):
    with pytest.raises(InvariantError, match=fault):
        check_events(FAULTS[fault])


def test_closing_ends_a_run_that_was_cut_off_anywhere():
    events = [
        START,
        task("start"),
        task("start", "b", "a"),
        message("start"),
        tool("preparing"),
        tool("running"),
    ]
    for end in range(1, len(events) + 1):
        check_events(
            [*events[:end], *OpenParts(events[:end]).closing("failed"), Error("worker_lost", "", "")]
        )
