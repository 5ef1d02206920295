"""`graphwire run` on a pseudo-terminal, read through a terminal emulator."""

import os
import time
from contextlib import suppress

import pexpect
import pyte
import pytest

ROWS, COLUMNS = 40, 100


class Terminal:
    def __init__(self, command):
        env = {**os.environ, "TERM": "xterm", "COLUMNS": str(COLUMNS), "LINES": str(ROWS)}
        self.process = pexpect.spawn(command[0], command[1:], env=env, dimensions=(ROWS, COLUMNS))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self._feed = pyte.ByteStream(self.screen).feed

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self.screen.display).strip()

    def wait_for(self, *texts):
        deadline = time.monotonic() + 90
        while not all(text in self.text for text in texts):
            assert time.monotonic() < deadline, self.text
            with suppress(pexpect.TIMEOUT):
                self._feed(self.process.read_nonblocking(65536, timeout=1))

    def finish(self):
        self.process.timeout = 90
        self._feed(self.process.read())
        assert not self.screen.cursor.hidden
        return self.process.wait()


@pytest.fixture
def terminal(run_command):
    opened = []

    def start(*args):
        opened.append(Terminal(run_command(*args)))
        return opened[-1]

    yield start
    for each in opened:
        each.process.close(force=True)


def test_parallel_answers_show_live_stay_apart_and_stay_text(terminal, tmp_path):
    window = terminal("waits_for_file", "hi")
    window.wait_for("left-one", "right-one", "Writing left", "Writing right")
    (tmp_path / "go").touch()
    assert window.finish() == 0
    for name in ("left", "right"):
        assert f"{name}:\n{name}-one {name}-two \\x1b[2J[red]x[/red]" in window.text
        assert (window.text.count(f"{name}-one"), window.text.count(f"Writing {name}")) == (1, 1)
        assert f"✓ Writing {name}" in window.text


def test_the_prompt_asks_again_until_it_gets_an_option(terminal):
    window = terminal("graphwire.demo:graph", "Please close my account.")
    window.wait_for("Go ahead?", "[2] reject", ">")
    window.process.sendline("maybe")
    window.wait_for("'maybe' is not an answer")
    window.process.sendline("2")
    assert window.finish() == 0
    assert window.text.endswith("Your account stays open, and nothing was changed.")


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
def test_leaving_the_prompt_answers_nothing(terminal, key, code):
    window = terminal("asks", "hi")
    window.wait_for("Send it?", ">")
    window.process.sendcontrol(key)
    assert window.finish() == code
    assert "To whom?" not in window.text
    assert "Traceback" not in window.text
