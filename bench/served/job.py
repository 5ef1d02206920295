"""What one run should do. It travels as the user's message, which every server can carry."""

import itertools
import json
import re
from dataclasses import asdict, dataclass

_WORDS = {
    "en": re.findall(r" ?\w+|\.", " We repair any appliance for two years at no cost."),
    "zh": ["所有", "家电", "均享", "两年", "保修", "，", "我们", "免费", "维修", "或更换", "。"],
}
PAYLOAD_MARK = "payload-row"
PAYLOADS = 20


@dataclass(frozen=True)
class Job:
    tokens: int = 20
    pace: float = 0
    """Seconds between tokens."""
    thinking: float = 0
    """More seconds before the first of them."""
    size: int = 1
    """Branches, rounds of tool calls, steps, turns, or rows in a progress payload."""
    forget: bool = False
    """Replaces the thread's messages with those of `size` turns."""
    language: str = "en"
    stamped: bool = False
    """Each token holds its position and the time at which it was due."""
    gate: str = ""
    """The model waits for this file to exist, and says so in a file beside it."""

    def __str__(self) -> str:
        return json.dumps({key: value for key, value in asdict(self).items() if value != getattr(Job, key)})

    @classmethod
    def parse(cls, message: str) -> "Job":
        return cls(**json.loads(message))

    def words(self) -> list[str]:
        return list(itertools.islice(itertools.cycle(_WORDS[self.language]), self.tokens))

    def is_whole(self, text: str) -> bool:
        if self.stamped:
            return [position for position, _ in stamps(text)] == list(range(self.tokens))
        return text == "".join(self.words())


def stamp(position: int, due: float) -> str:
    return f"{position}@{due:.5f} "


def stamps(text: str) -> list[tuple[int, float]]:
    return [(int(position), float(due)) for position, due in (word.split("@") for word in text.split())]
