"""The terminal view, fed by events alone."""

import io

import pyte
import pytest

from graphwire.cli.terminal.transcript import Transcript
from graphwire.events import (
    Citation,
    Data,
    Done,
    Error,
    Interrupt,
    Message,
    Paused,
    Reasoning,
    Stage,
    Start,
    State,
    Task,
    Token,
    Tool,
    check_events,
)

START, DONE = Start("run", "thread", 1), Done("complete")


class Tty(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def xterm(monkeypatch):
    for name, value in {"TERM": "xterm", "COLUMNS": "40", "LINES": "20"}.items():
        monkeypatch.setenv(name, value)


def shown(*events, out=None):
    check_events([START, *events])
    out = out or io.StringIO()
    transcript = Transcript(out)
    for event in (START, *events):
        transcript.show(event)
    return out.getvalue()


def task(id, status, name="write", **fields):
    return Task(id, name, "node", status, **fields)


def message(id, status, task=None, text=None):
    return Message(id, "answer", status, task, text)


def token(text, message, task=None):
    return Token(text, message, "write", task)


def answer(*tokens):
    return [message("m", "start"), *(token(text, "m") for text in tokens), message("m", "done"), DONE]


def test_interleaved_answers_of_one_node_are_apart_and_numbered():
    text = shown(
        *(task("a", "start"), message("1", "start", "a"), token("A1 ", "1", "a")),
        *(task("b", "start"), message("2", "start", "b"), token("B1 ", "2", "b")),
        *(Stage("s", "b", "check", "done", "Checked"), token("A2", "1", "a"), message("1", "done", "a")),
        *(task("a", "done"), token("B2", "2", "b"), message("2", "done", "b"), task("b", "done"), DONE),
    )
    assert text == "\nwrite:\nA1 A2\n\nwrite #2:\nB1 B2\n✓ write #2: Checked\n"


def test_a_sub_task_is_named_by_its_path_and_key():
    text = shown(
        *(task("a", "start", "ask"), task("b", "start", "desk", parent="a", key="eu")),
        Tool("c", "b", "search", "running", args={"q": "tea"}),
        Tool("c", "b", "search", "done", result=["green"]),
        *(task("b", "done", "desk", parent="a", key="eu"), task("a", "done", "ask"), DONE),
    )
    assert text.endswith('✓ ask › desk [eu]: tool search {"q":"tea"} → ["green"]\n')


def test_text_that_is_taken_back_is_marked_if_shown_and_dropped_if_not():
    text = shown(
        *(message("1", "start"), token("half", "1"), message("2", "start"), token("unseen", "2")),
        *(message("2", "retracted"), message("1", "retracted")),
        *(message("3", "start"), token("rude", "3"), message("3", "done")),
        *(message("3", "replaced", text="polite"), DONE),
    )
    assert text == (
        "\nanswer:\nhalf\n(the text of answer above is withdrawn)\n"
        "\nanswer:\nrude\n\nanswer (replaces its text above):\npolite\n"
    )


def test_reasoning_is_told_from_the_answer_without_colour():
    text = shown(message("m", "start"), Reasoning("Hm", "m"), Reasoning("m.", "m"), *answer("Yes.")[1:])
    assert text == "\nanswer:\n(thinking) Hmm.\nYes.\n"


def test_a_failed_task_settles_its_open_step_and_keeps_its_text():
    text = shown(
        *(task("a", "start"), Stage("s", "a", "draft", "start", ""), message("1", "start", "a")),
        *(token("Half", "1", "a"), message("1", "stopped", "a"), task("a", "failed")),
        Error("model_error", "No luck.", "r1"),
    )
    assert text == "· draft\n\nwrite:\nHalf\n(stopped)\n✗ draft\nError: No luck. (model_error, ref r1)\n"


@pytest.mark.parametrize("kind", [io.StringIO, Tty])
def test_no_field_can_drive_the_terminal(kind):
    odd = "\x1b]0;title\x07\x9b2J\x08\u202e[/x]"
    text = shown(
        *(task("a", "start", odd, key=odd), Stage("s", "a", odd, odd, odd), Data("d", "a", odd, odd)),
        *(Citation("c", "a", [odd, {"title": odd}, {"metadata": {"source": odd}}]), State({odd: odd})),
        *(Tool("t", "a", odd, "running", args={odd: odd}), Tool("t", "a", odd, "done", result=odd)),
        *answer(*odd)[:-1],
        *(task("a", "waiting", odd, key=odd), Interrupt("i", {odd: odd}), Paused()),
        out=kind(),
    )
    assert not any(sequence in text for sequence in ("\x1b]", "\x07", "\x9b", "\x08", "\u202e"))
    assert "\\x1b]0;title\\x07\\x9b2J\\x08\\u202e[/x]" in text


def test_a_live_screen_wraps_without_losing_or_joining_words():
    words = [f"{'字' * (n % 3)}{'w' * (n % 7)}{n}" for n in range(150)]
    text = " ".join(words)
    raw = shown(*answer(*(text[at : at + 3] for at in range(0, len(text), 3))), out=Tty())
    screen = pyte.Screen(40, 100)
    pyte.Stream(screen).feed(raw.replace("\n", "\r\n"))
    assert " ".join(screen.display).split() == ["answer:", *words]


@pytest.mark.parametrize("piece", ["word ", "字", "line\n"])
def test_a_live_screen_never_redraws_finished_text(piece):
    raw = shown(*answer("FIRST\n", *[piece] * 500), out=Tty())
    assert "FIRST" not in raw[raw.index(piece.strip()) :]
    assert raw.count(piece.strip()) >= 500
