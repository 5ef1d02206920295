"""The `<think>` splitter gives the same result however a reply is cut."""

import re

from hypothesis import given
from hypothesis import strategies as st

from graphwire.translate.think import ThinkSplitter

PARTS = st.lists(st.sampled_from(["<think>", "</think>", "<", "</", "<th", "think>", " ", "\n", "a", "想"]))


def split_whole(text):
    if match := re.match(r"\s*<think>(.*?)(?:</think>\s*(.*))?\Z", text, re.DOTALL):
        return match[1], match[2] or ""
    return "", text if text.strip() else ""


@given(PARTS, st.integers(1, 9))
def test_any_cut_gives_the_same_split(parts, size):
    text, splitter = "".join(parts), ThinkSplitter()
    pieces = [splitter.feed(text[at : at + size]) for at in range(0, len(text), size)] + [splitter.finish()]
    assert tuple(map("".join, zip(*pieces, strict=True))) == split_whole(text)
