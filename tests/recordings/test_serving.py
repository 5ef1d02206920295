"""`graphwire replay --serve`: the usual API, with a recording in place of a graph."""

import json
import time
from contextlib import contextmanager

import pytest

from graphwire import PUBLIC, Wire, demo, fold
from graphwire.events import check_events
from graphwire.recordings import Recording, diff, read_recording
from graphwire.recordings.playback import Script
from graphwire.recordings.serving import play_on, stand_in
from graphwire.testing import Reply, play
from tests.support.chat import IO, tagged
from tests.support.client import Client, refusal, yes
from tests.support.commands import COMMAND, ENV
from tests.support.servers import Process, in_thread

io = IO(asynchronous=True)
USER = {"id": "u1", "role": "user"}


@contextmanager
def serving(recording, speed=0):
    app = Wire(stand_in.compile(), store="memory", checkpointer="memory").asgi(auth=PUBLIC)
    play_on(app, Script(recording, speed))
    with in_thread(app) as url, Client(url) as client:
        yield client


def whole_turn(client, thread, message):
    paused = client.turn(thread, message=message)
    return paused + client.turn(thread, resume=yes(paused))


@pytest.fixture
def recording(approval):
    return read_recording(approval)


def test_the_command_serves_the_page_and_the_recording_at_its_pace(approval, recording, tmp_path):
    command = [*COMMAND, "replay", str(approval), "--serve", "--port", "0"]
    message = recording.events[0].message
    with (
        Process(command, tmp_path, r"serving .*approval.jsonl at (\S+)\n", env=ENV) as server,
        Client(server.ready()[1]) as client,
    ):
        assert message in client.get("/").text
        began = time.monotonic()
        events = whole_turn(client, "t", message)
        assert time.monotonic() - began >= recording.entries[-1].at
        assert client.get("/threads", headers={"host": "elsewhere.example"}).status_code >= 400
    assert not diff(recording, Recording.of(events))
    assert [path.suffix for path in tmp_path.iterdir()] == [".log"]


def test_one_thread_plays_it_again_and_again_and_can_reconnect(recording):
    with serving(recording) as client:
        first, second = (whole_turn(client, "t", "Anything") for _ in range(2))
        assert [turn.answers for turn in fold(client.history("t")).turns] == [
            fold(recording.events).turns[0].answers
        ] * 2
        assert not diff(Recording.of(first), Recording.of(second))
        assert client.replay(first[0].run, after=3)[0] == first[3]
        assert client.delete("/threads/t").status_code == 204


def test_only_a_pending_question_can_be_answered(recording):
    with serving(recording) as client:
        assert refusal(client.submit("t", resume={"x": 1})) == (409, "not_pending")
        paused = client.turn("t", message="Hi")
        assert refusal(client.submit("t", resume={"x": 1})) == (409, "not_pending")
        assert client.turn("t", resume=yes(paused))[-1].type == "done"
        assert refusal(client.submit("t", resume=yes(paused))) == (409, "not_pending")


def test_a_recording_that_ends_at_its_question():
    with serving(play(demo.graph, demo.QUESTIONS["en"][1]).recording) as client:
        assert whole_turn(client, "t", "Hi")[-1].code == "recording_ended"


def test_cancel_keeps_the_text_so_far():
    slow = play(io.graph(io.speaker("answer", tagged(Reply(["Half ", 0.6, "more"])))), "Hi").recording
    with serving(slow, speed=0.01) as client, client.start("t", message="Hi") as reader:
        reader.until_text("Half")
        client.post("/threads/t/cancel")
        events = reader.rest()
    check_events(events)
    assert (fold(events).status, fold(events).turns[0].answers) == ("cancelled", ["Half "])


@pytest.mark.parametrize(
    ("path", "body", "kind"),
    [
        (
            "/ag-ui",
            {"threadId": "t", "runId": "r", "messages": [{**USER, "content": "Hi"}]},
            "TEXT_MESSAGE_CONTENT",
        ),
        (
            "/ai-sdk",
            {"id": "t", "messages": [{**USER, "parts": [{"type": "text", "text": "Hi"}]}]},
            "text-delta",
        ),
    ],
)
def test_the_other_protocols_play_it_too(path, body, kind):
    with serving(play(io.graph(io.speaker("answer", tagged("Thirty days."))), "Hi").recording) as client:
        lines = client.post(path, json=body).raise_for_status().text.splitlines()
    frames = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    assert "".join(frame["delta"] for frame in frames if frame["type"] == kind) == "Thirty days."


def test_a_message_picks_its_own_turn():
    wire = Wire(io.graph(io.speaker("answer", tagged("First", "Second"))))
    events = [event for message in ("one", "two") for event in play(wire, message, thread="t")]
    with serving(Recording.of(events)) as client:
        answers = [fold(client.turn("t", message=each)).turns[0].answers for each in ("two", "other")]
    assert answers == [["Second"], ["First"]]
