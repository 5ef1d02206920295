"""The evidence: every request with the bytes that came back, and the graph's own ledger."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

SECRET = "PLANTED"
LEDGER_VARIABLE = "FAULTS_LEDGER"
TERMINAL = ("paused", "done", "error")


class Frame(NamedTuple):
    position: int | None
    data: bytes

    @property
    def event(self):
        return json.loads(self.data)


class Exchange(msgspec.Struct):
    user: str
    thread: str
    purpose: Literal["start", "follow", "cancel", "delete", "list", "pry", "replay", "history", "probe"]
    method: str
    path: str
    body: Any = None
    key: str | None = None
    run: str | None = None
    """The run that was asked for, if the path names one."""
    after: int = 0
    status: int = 0
    """Zero if no answer came."""
    head: bytes = b""
    received: bytes = b""
    end: Literal["closed", "cut", "silence"] = "closed"
    stalled: bool = False
    began: float = 0
    ended: float = 0

    def frames(self):
        """The whole frames. As in a browser, one that was cut short does not count."""
        if self.status != 200 or b"text/event-stream" not in self.head:
            return []
        frames = []
        for block in self.received.split(b"\n\n")[:-1]:
            fields = dict(line.partition(b": ")[::2] for line in block.split(b"\n"))
            if b"data" in fields:
                frames.append(Frame(int(fields[b"id"]) if b"id" in fields else None, fields[b"data"]))
        return frames

    def json(self):
        try:
            return json.loads(self.received)
        except ValueError:
            return {}

    @property
    def is_definite(self):
        return 200 <= self.status < 500


class Deed(msgspec.Struct):
    tag: str
    did: Literal["counted", "said", "paid"]
    value: str


def read_ledger(folder):
    decoder = msgspec.json.Decoder(Deed)
    return [
        deed for path in Path(folder).glob("*.ledger") for deed in decoder.decode_lines(path.read_bytes())
    ]


def save(exchanges, folder):
    Path(folder, "journal.msgpack").write_bytes(msgspec.msgpack.encode(exchanges))


def load(folder):
    return msgspec.msgpack.decode(Path(folder, "journal.msgpack").read_bytes(), type=list[Exchange])
