"""Starts the servers, all alike, and reads what each has spent."""

import json
import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from bench.protocols import AgUi, Native, Platform
from graphwire import Limits
from graphwire.cli.server import YOUNG_OBJECTS
from tests.support.servers import ROOT, Process, free_port

FLOOR, GRAPHWIRE, LOOP = "floor", "graphwire", "`messages` loop"
AG_UI, DEV = "ag-ui-langgraph", "`langgraph dev`"
TICKER = "ticker"
OWN, PEERS = (FLOOR, GRAPHWIRE, LOOP), (AG_UI, DEV)

_APPS = {FLOOR: "floor", TICKER: "ticker", LOOP: "messages_loop", AG_UI: "ag_ui"}
_PROTOCOLS = {AG_UI: AgUi, DEV: Platform}
_DEV_JOBS = 2000
_NOTHING_LEAVES = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
}
_ACCOUNTS = ("LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_", "GRAPHWIRE_", "OPENAI_", "OTEL_", "DD_")


def keep_to_loopback() -> None:
    """No key or setting of the user's reaches a server, and none of them traces or calls home."""
    for name in [name for name in os.environ if name.startswith(_ACCOUNTS)]:
        del os.environ[name]
    os.environ.update(_NOTHING_LEAVES)


def program(name: str, install: str, path: str | None = None) -> str:
    if found := shutil.which(name, path=path):
        return found
    raise MissingProgram(f"{name} is missing: {install}")


class MissingProgram(Exception):
    pass


def cpu_seconds(pid: int) -> float:
    """Of all its threads, in user and kernel mode."""
    if sys.platform == "linux":  # the process's own clock, which is finer than the 10 ms of /proc
        return time.clock_gettime(~pid << 3 | 2)
    return sum(psutil.Process(pid).cpu_times()[:2])


@dataclass(frozen=True)
class Setup:
    graph: str = "chat"
    checkpointer: str = "memory"
    store: str = "sqlite:///graphwire.db"
    """Only graphwire has one."""
    module: str = "bench.served.graphs"


class Server(Process):
    def __init__(self, name: str, setup: Setup, folder: Path) -> None:
        self.name, self.setup, self.port = name, setup, free_port()
        self.protocol: Any = _PROTOCOLS.get(name, Native)()
        env = {
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "BENCH_GRAPH": f"{setup.module}:{setup.graph}",
            "BENCH_CHECKPOINTER": setup.checkpointer,
            "BENCH_PROGRESS": "event" if name == AG_UI else "writer",
            "BENCH_YOUNG_OBJECTS": str(YOUNG_OBJECTS),
            "BENCH_THREADS": str(Limits().threads),
            "LOG_LEVEL": "warning",
        }
        super().__init__([sys.executable, "-m", *self._arguments(folder)], folder, None, env=env)

    def _arguments(self, folder: Path) -> list[str]:
        setup, port = self.setup, str(self.port)
        if self.name == GRAPHWIRE:
            stores = ["--store", setup.store, "--checkpointer", setup.checkpointer]
            serve = ["graphwire", "serve", f"{setup.module}:{setup.graph}", "--port", port]
            return [*serve, *stores, "--limit", "runs_per_user=2000"]
        if self.name == DEV:
            graphs, http = {"bench": "bench.served.dev_graph:graph"}, {"app": "bench.served.dev_graph:app"}
            config = {"dependencies": ["."], "graphs": graphs, "http": http, "disable_persistence": True}
            (folder / "langgraph.json").write_text(json.dumps(config))
            fastest = ["--no-reload", "--allow-blocking", "--n-jobs-per-worker", str(_DEV_JOBS)]
            return ["langgraph_cli", "dev", "--no-browser", "--port", port, *fastest]
        return ["bench.served.apps", _APPS[self.name], port]

    def ready(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=60) as probe:
                probe.sendall(b"GET /ready HTTP/1.0\r\nhost: 127.0.0.1\r\n\r\n")
                return probe.recv(4) == b"HTTP"
        except OSError:
            return False

    def cpu(self) -> float:
        return cpu_seconds(self.process.pid)

    def memory(self) -> int:
        return psutil.Process(self.process.pid).memory_info().rss


@contextmanager
def serving(names: Sequence[str], setup: Setup) -> Iterator[list[Server]]:
    """Each in an empty folder. They start together, and are killed at the end, having nothing to save."""
    with ExitStack() as stack:
        servers = []
        for name in names:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphwire-bench-")))
            servers.append(Server(name, setup, folder).launch())
            stack.callback(servers[-1].kill)
        yield [server.start() for server in servers]
