"""The `<think>` splitter gives the same result however a reply is cut."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphwire.translate.think import ThinkSplitter
from tests.support.caps import capped

PARTS = st.lists(
    st.sampled_from(["<think>", "</think>", "<", "</", "<th", "think>", " ", "\n", "a", "想"])
    | st.text(max_size=2)
)


def split_whole(text):
    if match := re.match(r"\s*<think>(.*?)(?:</think>\s*(.*))?\Z", text, re.DOTALL):
        return match[1], match[2] or ""
    return "", text if text.strip() else ""


def split_in_pieces(text, sizes):
    splitter, pieces, at, sizes = ThinkSplitter(), [], 0, itertools.cycle(sizes)
    with capped():
        while at < len(text):
            pieces.append(splitter.feed(text[at : (at := at + next(sizes))]))
        pieces.append(splitter.finish())
    return tuple(map("".join, zip(*pieces, strict=True)))


@settings(max_examples=1000)
@given(st.sampled_from(["", "<think>"]), PARTS, st.lists(st.integers(0, 9), max_size=5), st.integers(1, 9))
def test_any_cut_gives_the_same_split(opening, parts, sizes, size):
    text = opening + "".join(parts)
    assert split_in_pieces(text, [*sizes, size]) == split_whole(text)


@pytest.mark.parametrize("opening", ["", "<think>", "<think></think>"])
@pytest.mark.parametrize("filler", [" ", "<", "</think", "<think>"])
def test_a_long_reply_that_never_settles_stays_within_the_caps(opening, filler):
    text = opening + filler * (200_000 // len(filler)) + "end"
    assert split_in_pieces(text, [3]) == split_whole(text)
