"""The project's Markdown pages, and the fenced blocks in them."""

import re
import textwrap
from dataclasses import dataclass

from tests.support.servers import ROOT

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/**/*.md", "examples/*/*.md")
    for path in sorted(ROOT.glob(pattern))
}


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


BLOCKS = [
    Block(page, text.count("\n", 0, match.start()) + 1, match[1] or "text", textwrap.dedent(match[2]))
    for page, text in PAGES.items()
    for match in _FENCED.finditer(text)
]


def blocks(language, page=None):
    return [block for block in BLOCKS if block.language == language and page in (None, block.page)]


def prose(page):
    return _FENCED.sub("", PAGES[page])
