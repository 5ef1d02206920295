"""`run --record`, `replay` and `diff` as processes."""

import signal
import subprocess
import time
from importlib.metadata import version
from pathlib import Path

import pytest

from graphwire import fold
from graphwire.events import from_json
from graphwire.recordings import Recording, diff, read_recording
from tests.support.commands import COMMAND, ENV, graphwire, refusal
from tests.support.servers import wait_until

GRAPHS = "tests.recordings.graphs"


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """One graph recorded without raw parts and with them, and what `run` printed each time."""
    folder = tmp_path_factory.mktemp("private")
    plain, raw = folder / "plain.jsonl", folder / "new" / "raw.jsonl"
    runs = [
        graphwire("run", f"{GRAPHS}:private", "Hi", "--record", *args) for args in ([plain], [raw, "--raw"])
    ]
    assert [run.returncode for run in runs] == [0, 0], runs
    return plain, raw, runs


def test_a_recording_holds_only_what_the_policy_shows(private):
    plain, _, (run, _) = private
    recording = read_recording(plain)
    assert recording.header.packages["langgraph"] == version("langgraph")
    assert fold(recording.events).turns[0].answers == ["Call 555-0100 😀 \u2028\x1b[2J[red]ok"]
    times = [entry.at for entry in recording.entries]
    assert times == sorted(times)
    assert times[-1] > 0
    assert "SECRET" not in plain.read_text("utf-8")
    assert run.stderr == ""


def test_raw_parts_come_with_a_warning_and_change_no_event(private):
    plain, raw, (_, run) = private
    assert "private data" in run.stderr
    parts = [entry.raw for entry in read_recording(raw).entries if entry.raw]
    assert {part.type for part in parts} == {"values", "tasks", "messages", "updates"}
    assert [part.data[0]["content"] for part in parts if part.type == "messages"][:2] == ["SECRET ", "plan"]
    result = graphwire("diff", plain, raw)
    assert (result.returncode, result.stdout) == (0, "The user's view is the same.\n")


def test_replay_shows_what_run_showed_and_text_stays_text(private):
    plain, _, (run, _) = private
    assert graphwire("replay", plain).stdout == run.stdout
    assert "\\x1b[2J[red]ok" in run.stdout


def test_diff_exits_1_and_text_stays_text(private, tmp_path):
    plain, changed = private[0], tmp_path / "changed.jsonl"
    changed.write_bytes(
        plain.read_bytes().replace(b"]ok", b"]no\xc2\x9b").replace(b'"answer","kind', b'"\\u001b","kind')
    )
    result = graphwire("diff", plain, changed)
    assert result.returncode == 1
    assert "[red]no\\x9b" in result.stdout
    assert not {"\x1b", "\x9b"} & set(result.stdout)
    changed.write_bytes(plain.read_bytes().replace(b"]ok", b"]no"))
    assert [graphwire("diff", plain, changed, flag).returncode for flag in ("--text", "--no-text")] == [1, 0]


def test_a_paused_turn_is_recorded_with_its_resume(tmp_path):
    file = tmp_path / "run.jsonl"
    args = "graphwire.demo:graph", "Please close my account.", "--resume", "reject", "--jsonl"
    printed = [from_json(line) for line in graphwire("run", *args, "--record", file).stdout.splitlines()]
    assert [event.type for event in printed].count("start") == 2
    assert not diff(Recording.of(printed), read_recording(file))


def test_redaction_applies(tmp_path):
    graphwire("run", f"{GRAPHS}:redacted", "Hi", "--record", tmp_path / "run.jsonl")
    assert fold(read_recording(tmp_path / "run.jsonl").events).turns[0].answers == ["Call [phone]"]


def test_a_run_that_its_observer_does_not_see_to_the_end(tmp_path):
    assert graphwire("run", f"{GRAPHS}:broken_redaction", "Hi", "--record", tmp_path / "r").returncode == 1
    assert read_recording(tmp_path / "r").events[-1].code == "internal_error"


def test_ctrl_c_on_a_node_that_blocks_leaves_a_whole_recording(tmp_path):
    command = [*COMMAND, "run", f"{GRAPHS}:hangs", "Hi", "--record", "run.jsonl"]
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background job ignores it)
    with subprocess.Popen(command, cwd=tmp_path, env=ENV, preexec_fn=default) as process:
        wait_until((tmp_path / "started").exists)
        process.send_signal(signal.SIGINT)
    assert fold(read_recording(tmp_path / "run.jsonl").events).status == "cancelled"


def test_replay_keeps_the_pace_when_asked(approval):
    events, began = read_recording(approval), time.monotonic()
    result = graphwire("replay", approval, "--jsonl", "--speed", "1")
    assert time.monotonic() - began >= events.entries[-1].at > 0.5
    assert [from_json(line) for line in result.stdout.splitlines()] == events.events


def test_mistakes_get_one_line(approval, tmp_path):
    cut = tmp_path / "cut.jsonl"
    cut.write_bytes(approval.read_bytes()[:-40])
    assert "cut off" in refusal(graphwire("diff", approval, cut))
    assert "cut off" in refusal(graphwire("replay", cut))
    assert "--speed" in refusal(graphwire("replay", approval, "--speed", "nan"))
    assert "--record FILE" in refusal(graphwire("run", f"{GRAPHS}:private", "Hi", "--raw"))
    assert "Cannot write" in refusal(graphwire("run", f"{GRAPHS}:private", "Hi", "--record", tmp_path))


def test_a_full_disk_is_reported_after_the_run():
    if not Path("/dev/full").exists():
        pytest.skip("/dev/full is missing: run this on Linux")
    result = graphwire("run", f"{GRAPHS}:redacted", "Hi", "--record", "/dev/full")
    assert (result.returncode, "Call [phone]" in result.stdout) == (2, True)
    assert "No space left" in result.stderr
