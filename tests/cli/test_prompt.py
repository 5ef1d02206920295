import io

import pytest

from graphwire import BadInput, Interrupt
from graphwire.cli.prompt import NoAnswer, Prompt, parse_answer

FREE = Interrupt("i", "Why?")
APPROVAL = Interrupt("i", "Pay?", options=[{"ok": True}, False], approval=True)


def choice(*options):
    return Interrupt("i", "Which?", options=list(options))


@pytest.mark.parametrize(
    ("question", "typed", "value"),
    [
        (FREE, "no thanks\n", "no thanks"),
        (FREE, "no", "no"),
        (FREE, "false", False),
        (FREE, '"false"', "false"),
        (FREE, "null", None),
        (FREE, "{}", {}),
        (APPROVAL, "Y", {"ok": True}),
        (APPROVAL, "reject\r\n", False),
        (APPROVAL, '{"edit": 1}', {"edit": 1}),
        (choice("tea", "coffee"), "2", "coffee"),
        (choice("tea", "coffee"), "TEA", "tea"),
        (choice("a", "A"), "A", "A"),
        (choice(True, None), "2", None),
        (choice(2, 1), "1", 1),
        (choice(2, 1), "#1", 2),
    ],
)
def test_an_answer_is_sent_as_it_was_given(question, typed, value):
    answer = parse_answer(question, typed)
    assert (answer, type(answer)) == (value, type(value))


@pytest.mark.parametrize(
    ("question", "typed"),
    [
        (FREE, "\n"),
        (FREE, "{'a': 1}"),
        (APPROVAL, ""),
        (APPROVAL, "sure"),
        (choice("tea", "coffee"), "y"),
        (choice("tea", "coffee"), "0"),
        (choice("ab", "AB"), "Ab"),
        (choice(20, 10), "1"),
    ],
)
def test_nothing_is_guessed(question, typed):
    with pytest.raises(BadInput):
        parse_answer(question, typed)


def test_a_scripts_wrong_line_does_not_hand_its_next_line_to_the_same_question():
    with pytest.raises(NoAnswer, match="'sure' is not an answer"):
        Prompt((), io.StringIO("sure\napprove\n"), io.StringIO()).answer(APPROVAL)


def test_prepared_answers_come_before_the_keyboard():
    prompt = Prompt(["first"], io.StringIO("second"), io.StringIO())
    assert [prompt.answer(FREE), prompt.answer(FREE)] == ["first", "second"]
    with pytest.raises(NoAnswer, match="--resume"):
        prompt.answer(FREE)
