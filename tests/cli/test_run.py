"""`graphwire run` as a real process, on pipes."""

import os
import signal
import subprocess

import pytest

from graphwire import Done, Start, Token, fold, to_sse
from graphwire.demo import QUESTIONS
from graphwire.events import check_events, from_json

DEMO = "graphwire.demo:graph"
RETURNS, CLOSE, ORDER, CLAIM = QUESTIONS["en"]


def events_of(jsonl):
    events = [from_json(line) for line in jsonl.splitlines()]
    check_events(events)
    return events


def test_a_piped_approval_resumes_the_demo_and_the_output_is_plain(run):
    result = run(DEMO, CLOSE, stdin="1\n", env={**os.environ, "FORCE_COLOR": "1"})
    assert (result.returncode, result.stderr) == (0, "")
    in_order = [
        "Searching the FAQ",
        "faq-08 · Closing your account",
        "Go ahead?",
        "Approved",
        "To close your",
    ]
    places = [result.stdout.index(text) for text in in_order]
    assert places == sorted(places)
    assert result.stdout.count("Checking the request") == 1
    assert "\x1b" not in result.stdout


def test_sse_is_all_that_standard_output_holds_in_any_locale(run):
    result = run("noisy", "hi", "--sse", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    events = events_of(
        "\n".join(line[6:] for line in result.stdout.splitlines() if line.startswith("data: "))
    )
    assert result.stdout == b"".join(map(to_sse, events)).decode()
    assert fold(events).turns[0].answers == ["Quiet, 安静."]
    assert (result.returncode, result.stderr.count("noise from")) == (0, 3)


def test_plain_keys_and_async_code_need_no_flag(run, tmp_path):
    (tmp_path / "more.json").write_text('{"topic": "茶"}', encoding="utf-8-sig")
    result = run("echo", "Why?", "--input", "@more.json", "--jsonl")
    assert result.returncode == 0
    assert fold(events_of(result.stdout)).turns[0].answers == ["茶: Why?"]


def test_a_missing_state_key_is_named_with_the_fix(run):
    result = run("echo", "Why?", "--jsonl")
    assert (result.returncode, events_of(result.stdout)[-1].type) == (1, "error")
    (line,) = result.stderr.splitlines()
    assert "KeyError at graphs.py:" in line
    assert """--input '{"topic": ...}'""" in line


def test_a_failure_keeps_the_text_and_can_show_its_traceback(run):
    result = run(DEMO, CLAIM, "--traceback")
    assert result.returncode == 1
    assert (
        result.stdout.index("two-year warranty")
        < result.stdout.index("✗ Filing")
        < result.stdout.index("Error:")
    )
    assert "on purpose" not in result.stdout
    assert "in file_claim" in result.stderr


def test_a_graph_without_a_checkpointer_resumes_with_exactly_what_was_given(run):
    result = run("asks", "hi", "--jsonl", "--resume", "false", "--resume", "Ann")
    assert (result.returncode, result.stderr) == (0, "")
    assert fold(events_of(result.stdout)).turns[0].answers == ["Got False and 'Ann'."]


def test_the_raw_stream_stops_at_a_pause_and_reads_nothing(run):
    result = run("asks", "hi", "--jsonl", stdin="yes\nyes\n")
    assert (result.returncode, events_of(result.stdout)[-1].type) == (3, "paused")
    assert "--resume" in result.stderr


def test_with_standard_input_closed_the_run_stays_paused(run_command):
    command = ["sh", "-c", 'exec "$@" <&-', "sh", *run_command("asks", "hi")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout.strip()) == (3, "? Send it?")
    assert len(result.stderr.splitlines()) == 1


def test_parallel_questions_each_get_their_own_answer_on_a_sync_only_saver(run):
    result = run("on_sqlite", "hi", stdin="small\nlarge\n")
    box_first = "Question 1 of 2\n? Which size of box?" in result.stdout
    assert ("item='large' box='small'" if box_first else "item='small' box='large'") in result.stdout
    assert result.returncode == 0


def test_a_graph_that_works_only_in_sync_runs(run):
    assert "In sync." in run("sync_only_agent", "hi").stdout


def test_a_tool_that_refuses_async_names_the_flag_that_runs_it(run):
    result = run("sync_only_tool", "hi")
    assert (result.returncode, "add --sync" in result.stderr) == (1, True)
    assert "In sync." in run("sync_only_tool", "hi", "--sync").stdout


def test_a_set_up_fault_is_one_line_and_nothing_runs(run):
    result = run("graphwire.demo:grahp", "hi", "--sse")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "graphwire: graphwire.demo has no 'grahp'. Try graphwire.demo:graph.\n"


@pytest.mark.parametrize("flags", [[], ["--sync"]])
def test_ctrl_c_ends_the_stream_and_does_not_wait_for_a_blocked_node(run_command, flags):
    with subprocess.Popen(
        run_command("stuck", "hi", "--jsonl", *flags),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            seen = b""
            while b'answer","message"' not in seen:
                seen += process.stdout.readline() or pytest.fail(process.stderr.read().decode())
            process.send_signal(signal.SIGINT)
            rest, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    events = events_of(seen + rest)
    assert (process.returncode, errors, events[-1]) == (130, b"", Done("cancelled"))
    assert "".join(event.text for event in events if isinstance(event, Token)) == "Half an answer"


def test_a_closed_pipe_stops_the_run_quietly(run_command):
    command = run_command("endless", "hi", "--jsonl")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert isinstance(from_json(process.stdout.readline()), Start)
            process.stdout.close()
            assert (process.wait(60), process.stderr.read()) == (141, b"")
        finally:
            process.kill()


@pytest.mark.parametrize(("typed", "paid"), [("y", True), ("n", False)])
def test_a_gated_tool_shows_its_arguments_and_runs_only_if_approved(run, typed, paid):
    result = run("gated_agent", "hi", stdin=typed)
    assert result.returncode == 0
    assert '"amount":5' in result.stdout
    assert ("Paid 5." in result.stdout) == paid
