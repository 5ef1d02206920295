"""Every sample of JSON, of the wire or of a command's output is what the real code reads or writes."""

import json
import re

import msgspec
import pytest
from langgraph.graph import START, MessagesState, StateGraph

from graphwire import Done, Start, stage, to_json, to_sse
from graphwire.events import from_json
from graphwire.http.shapes import Threads
from graphwire.recordings import FORMAT, Entry, Header, Raw, Recording, diff, read_recording, write_recording
from graphwire.testing import play
from tests.docs import app
from tests.docs.pages import blocks
from tests.support.client import Client
from tests.support.commands import graphwire
from tests.support.servers import Serve


def a_frame(text, folder):
    fields = dict(line.split(": ", 1) for line in text.strip().splitlines())
    position = int(fields["id"]) if "id" in fields else None
    assert to_sse(from_json(fields["data"]), position).decode() == f"{text.strip()}\n\n"


def a_list_of_threads(text, folder):
    assert json.loads(to_json(msgspec.json.decode(text, type=Threads))) == json.loads(text)


def a_recording(text, folder):
    (folder / "sample.jsonl").write_text(text)
    write_recording(folder / "again.jsonl", read_recording(folder / "sample.jsonl"))
    assert (folder / "again.jsonl").read_text() == text


def a_finding(text, folder):
    assert text in graphwire("check", f"{app.__file__}:graph", cwd=folder).stdout


def a_log_line(text, folder):
    def without_ids(line):
        return re.sub(r"\b(ref|run)=\w+", r"\1=", line)

    auth = "--auth", "tests.support.lab:by_header"
    with Serve(folder, "tests.docs.app:failing", *auth) as server, Client(server.url, "ann") as client:
        client.turn("t1", message="Hello")
    assert without_ids(text) in without_ids(server.log)


def a_diff_of_events(text, folder):
    def recording(*stages):
        def retrieve(state):
            for name in stages:
                stage(name, "done")

        graph = StateGraph(MessagesState).add_node(retrieve).add_edge(START, "retrieve").compile()
        return Recording.of(play(graph, "Hello"))

    assert f"{diff(recording('search', 'rank'), recording('search'))}\n" == text


def a_diff_of_raw_parts(text, folder):
    """Of stand-ins. tests/recordings/test_upgrade.py records on the two releases themselves."""

    def recording(version, parts):
        raw = [Entry(raw=Raw("messages", [], {}))] * parts
        entries = [Entry(event=Start("r", "t", 1)), *raw, Entry(event=Done("complete"))]
        return Recording(Header("graphwire", FORMAT, {"langgraph": version}, raw=True), entries)

    assert f"{diff(recording('1.2.21', 1), recording('1.2.22', 4))}\n" == text


CHECKS = {
    "event: ": a_frame,
    "id: ": a_frame,
    '{"threads"': a_list_of_threads,
    '{"recording"': a_recording,
    "answer-not-streamed": a_finding,
    "INFO graphwire": a_log_line,
    "Events by type": a_diff_of_events,
    "Packages": a_diff_of_raw_parts,
}


@pytest.mark.parametrize("block", [*blocks("json"), *blocks("text")], ids=str)
def test_a_sample_is_real(block, tmp_path):
    checks = [check for opening, check in CHECKS.items() if block.text.startswith(opening)]
    assert checks, f"Add a check for the sample at {block} to CHECKS."
    checks[0](block.text, tmp_path)
