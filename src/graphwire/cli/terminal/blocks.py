"""Keeps parallel text apart: one block streams at a time, and the others wait their turn."""

from collections import deque
from dataclasses import dataclass, field

from graphwire.cli.terminal.screens import Screen

_PREVIEW = 40


@dataclass(eq=False)
class Block:
    """A message, or a finished line. `pieces` holds the text and style that are not yet on screen."""

    title: str = ""
    pieces: list[tuple[str, str]] = field(default_factory=list)
    is_open: bool = True
    is_shown: bool = False
    preview: str = ""


class Blocks:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._queue: deque[Block] = deque()
        self._style = ""

    def line(self, text: str, style: str = "") -> None:
        self._queue.append(Block(pieces=[(text, style)], is_open=False))
        self._advance()

    def append(self, block: Block, text: str, style: str = "") -> None:
        if not block.is_shown and not block.pieces:  # a silent message holds nobody up
            self._queue.append(block)
        block.pieces.append((text, style))
        if block is not self._queue[0]:
            block.preview = (block.preview + text)[-_PREVIEW:]
            self._screen.busy[block] = f"{block.title}: …{block.preview}"
        self._advance()

    def close(self, block: Block) -> None:
        block.is_open = False
        self._screen.busy.pop(block, None)
        self._advance()

    def withdraw(self, block: Block) -> None:
        """Drops whatever is not on screen yet."""
        block.pieces.clear()
        self.close(block)

    def flush(self) -> None:
        for block in list(self._queue):
            self.close(block)

    def _advance(self) -> None:
        while self._queue:
            block = self._queue[0]
            self._draw(block)
            if block.is_open:
                return
            self._queue.popleft()
            self._screen.end_line()

    def _draw(self, block: Block) -> None:
        if block.pieces and not block.is_shown:
            block.is_shown = True
            self._screen.busy.pop(block, None)
            if block.title:
                self._screen.write(f"\n{block.title}:\n", "bold")
        for text, style in block.pieces:
            if style != self._style:
                self._screen.end_line()
                self._style = style
            self._screen.write(text, style)
        block.pieces.clear()
