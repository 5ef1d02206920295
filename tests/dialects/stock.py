"""The stock clients, which live in one Node process, as Python objects."""

import fcntl
import itertools
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.commands import run
from tests.support.servers import wait_until

NODE_FOLDER = Path(__file__).parent / "node"


def install(npm, folder):
    """Once for each change of its package.json, and one test worker at a time."""
    manifest, installed = folder / "package.json", folder / "node_modules/.installed.json"
    with open(manifest) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != manifest.read_text():
            flags = "--no-package-lock", "--ignore-scripts", "--no-audit", "--prefer-offline", "--include=dev"
            run(npm, "install", *flags, cwd=folder)
            installed.write_text(manifest.read_text())


@contextmanager
def node_process(node):
    """Gives a function from a command to its answer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([node, "clients.mjs"], cwd=NODE_FOLDER, **pipes) as process:

        def ask(**command):
            print(json.dumps(command), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield ask
        finally:
            process.kill()


class Stock:
    """One `HttpAgent`, or one AI SDK chat. `shown` is its state after the last command."""

    _ids = itertools.count()

    def __init__(self, ask, kind, url, **options):
        self._ask, self._id, self.kind = ask, next(self._ids), kind
        self.do("open", kind=kind, url=f"{url}/{'ag-ui' if kind == 'ag-ui' else 'ai-sdk'}", **options)

    def do(self, command, wait=True, **options):
        self.shown = self._ask(id=self._id, command=command, options=options, wait=wait)
        assert "crash" not in self.shown, self.shown["crash"]
        assert self.shown["warnings"] == []
        return self.shown

    def until_shown(self, text):
        wait_until(lambda: text in json.dumps(self.do("shown")["messages"], ensure_ascii=False), repr(text))

    @property
    def messages(self):
        return self.shown["messages"]
