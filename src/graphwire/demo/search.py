"""Ranks short English or Chinese texts with BM25."""

import math
import re
from collections import Counter
from collections.abc import Sequence

HAN = "\u4e00-\u9fff"

_STOP_WORDS = re.compile(
    r"\b(?:a|an|and|are|at|be|can|do|does|for|from|get|have|how|i|if|in|is|it|long|me|much|my|of|on|or"
    r"|please|s|t|that|the|to|was|we|what|when|who|will|with|you|your)\b|怎么|什么|可以|多久|[我你您们的了吗是请帮]"
)
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75  # BM25's k1 and b


def terms(text: str) -> list[str]:
    """Stems of English words, and pairs of Chinese characters, since Chinese has no spaces."""
    text = _STOP_WORDS.sub(" ", text.lower())
    stems = [_SUFFIX.sub("", word) for word in re.findall(r"[a-z0-9]+", text)]
    return stems + re.findall(f"(?=([{HAN}]{{2}}))", text)


def rank(query: str, texts: Sequence[str]) -> list[tuple[int, float]]:
    """Each text's index and score, best first. Equal scores keep their order."""
    counts = [Counter(terms(text)) for text in texts]
    mean_length = sum(count.total() for count in counts) / len(counts) or 1
    scores = [0.0] * len(texts)
    for term in dict.fromkeys(terms(query)):
        holders = [index for index, count in enumerate(counts) if term in count]
        rarity = math.log(1 + (len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for index in holders:
            times, length = counts[index][term], counts[index].total() / mean_length
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length)
            scores[index] += rarity * times * (_SATURATION + 1) / (times + damping)
    return sorted(enumerate(scores), key=lambda scored: -scored[1])
