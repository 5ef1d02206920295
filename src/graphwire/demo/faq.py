"""Finds the FAQ entries that match a question."""

import tomllib
from importlib.resources import files
from typing import TypedDict

from graphwire.demo.search import rank
from graphwire.demo.words import language_of

_ENTRIES = tomllib.loads(files("graphwire.demo").joinpath("faq.toml").read_text("utf-8"))
_MOST_HITS = 3


class Source(TypedDict):
    id: str
    title: str
    text: str


def search_faq(question: str) -> list[Source]:
    """The best entries in the question's language. One that scores far below the first is left out."""
    entries = _ENTRIES[language_of(question)]
    ranked = rank(question, [f"{e['title']} {e['title']} {e['keywords']} {e['text']}" for e in entries])
    hits = [entries[index] for index, score in ranked[:_MOST_HITS] if score > ranked[0][1] / 3]
    return [Source(id=hit["id"], title=hit["title"], text=hit["text"]) for hit in hits]
