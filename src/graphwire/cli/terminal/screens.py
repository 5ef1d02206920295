"""Where the transcript goes. Finished lines are never drawn again, so the cost of a token is constant."""

import sys
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from graphwire.cli.terminal.text import one_line, printable

_MOST_MARKS = 4


class Screen:
    """Plain text for a pipe or a file, written as it comes."""

    is_live = False

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._in_line = False
        self.busy: dict[object, str] = {}
        """What is in progress. Only a live screen shows it."""

    def write(self, text: str, style: str = "") -> None:
        if text := printable(text):
            self._in_line = not text.endswith("\n")
            self._put(text, style)

    def end_line(self) -> None:
        if self._in_line:
            self.write("\n")

    def start(self) -> None:
        pass

    def stop(self) -> None:
        self.end_line()

    def _put(self, text: str, style: str) -> None:
        self._out.write(text)
        self._out.flush()


class LiveScreen(Screen):
    """Redraws only the row that is being written and, under it, a spinner for each thing in progress."""

    is_live = True

    def __init__(self, console: Console) -> None:
        super().__init__(sys.stdout)
        self._console = console
        self._row, self._style = "", ""
        self._spinner = Spinner("dots")
        self._live: Live | None = None

    def start(self) -> None:
        shared = sys.stderr.isatty()  # then what the graph prints has to go above the live rows
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            refresh_per_second=20,
            transient=True,
            redirect_stdout=shared,
            redirect_stderr=shared,
        )
        self._live.start()

    def stop(self) -> None:
        super().stop()
        if self._live:
            self._live.stop()
            self._live = None

    def _put(self, text: str, style: str) -> None:
        if not self._row:
            self._style = style
        *finished, row = (self._row + text).expandtabs(4).split("\n")
        width = self._console.width
        if len(row) > width * _MOST_MARKS and cell_len(row) <= width:  # marks of no width never fill a row
            finished, row = [*finished, row], ""
        elif cell_len(row) > width:
            *full, last = Text(row.rstrip()).wrap(self._console, width)
            finished += [each.plain for each in full]
            row = last.plain + " " * row.endswith(" ")
        self._row = row
        if finished:
            self._console.print(Text("\n".join(finished), self._style))
            self._style = style

    def _render(self) -> RenderableType:
        busy = list(self.busy.values())  # one step, because this runs in Rich's thread
        room = max(self._console.height // 2, 2)
        if len(busy) > room:
            busy[room - 1 :] = [f"and {len(busy) - room + 1} more"]
        frame = self._spinner.render(self._console.get_time())
        rows = [Text(self._row, self._style)] if self._row else []
        for line in busy or [""] * (not rows):
            rows.append(Text(f"{frame} {one_line(line)}", "cyan", no_wrap=True, overflow="ellipsis"))
        return Group(*rows)


def screen_for(out: TextIO) -> Screen:
    console = Console(file=out)
    return LiveScreen(console) if out.isatty() and console.is_interactive else Screen(out)
