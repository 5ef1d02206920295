"""Types a page's commands as its reader would, with a loopback stand-in for every address."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from graphwire import Wire
from tests.docs import app
from tests.docs.pages import blocks
from tests.support.commands import ENV
from tests.support.providers import ProviderServer
from tests.support.servers import ROOT, Nginx, Postgres, Process, Redis, in_thread

_TOKEN = "secret"
_HTTP_ADDRESS = re.compile(r"(?:localhost|127\.0\.0\.1):(8\d\d\d)")


def commands(page):
    """One line each, without comments."""
    text = "".join(block.text for block in blocks("sh", page)).replace("\\\n", "")
    return [line for each in text.splitlines() if (line := re.sub(r"(^|\s)#.*", "", each).strip())]


class Shell:
    """`folder` gets app.py, the cluster example and the page's own tests. `stack` stops what is started."""

    def __init__(self, page, folder, stack, program):
        self._folder, self._stack, self._program = folder, stack, program
        self._beside_page = (ROOT / page).parent
        self._servers = {}  # by the port that the page names
        self.provider = stack.enter_context(ProviderServer(app.ANSWER))
        self._env = {
            **ENV,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}",
            "PYTHONPATH": "",
            "BROWSER": "true",
            # The other plugins of this environment take longer to load than all the rest.
            "PYTEST_ADDOPTS": "--disable-plugin-autoload -p graphwire",
            "TOKEN": _TOKEN,
            "DEEPSEEK_API_BASE": f"{self.provider.url}/v1",
        }
        shutil.copy(app.__file__, folder)
        (folder / "examples").mkdir()
        (folder / "examples/cluster").symlink_to(ROOT / "examples/cluster")
        tests = [block.text for block in blocks("python", page) if "def test_" in block.text]
        (folder / "test_page.py").write_text("\n".join(tests))

    def export(self, line):
        self._env.update(word.split("=", 1) for word in shlex.split(self._on_loopback(line))[1:])

    def serve(self, line):
        """Starts it on a free port, and gives its URL. It takes the place of the last one on that port."""
        named = re.search(r" --port (\d+)", line)
        port, line = (named[1], line.replace(named[0], "")) if named else ("8000", line)
        command = ["bash", "-c", f"exec {line.removesuffix('&')} --port 0"]
        server = Process(command, self._folder, r"serving .* at (http://\S+)\n", env=self._env)
        self._servers[port] = self._stack.enter_context(server).ready()[1]
        return self._servers[port]

    def run(self, line):
        if line.startswith("curl"):
            self._program("curl", "apt-get install curl")
        return subprocess.run(
            ["bash", "-c", self._on_loopback(line)],
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )

    def _on_loopback(self, line):
        enter = self._stack.enter_context
        line = re.sub(r"redis://\S+", lambda _: enter(Redis(self._program, self._folder)).url, line)
        line = re.sub(r"postgresql://\S+", lambda _: enter(Postgres(self._program)).url, line)
        line = _HTTP_ADDRESS.sub(self._address, line)
        line = re.sub(r"https://example\.com/agent", lambda _: enter(_deployment()), line)
        assert not re.search(r"://(?!(\w+@)?127\.0\.0\.1:|/)", line), f"Not on loopback: {line}"
        return line

    def _address(self, match):
        """A port that no command opened is that of the nginx.conf beside the page."""
        if match[1] not in self._servers:
            site = (self._beside_page / "nginx.conf").read_text().replace(f":{match[1]};", ":{port};")
            nginx = Nginx(self._program, self._folder, _HTTP_ADDRESS.sub(self._address, site))
            self._servers[match[1]] = self._stack.enter_context(nginx).url
        return self._servers[match[1]].removeprefix("http://")


def _deployment():
    def auth(request):
        return "ann" if request.headers.get("authorization") == f"Bearer {_TOKEN}" else None

    return in_thread(Wire(app.graph, store="memory", checkpointer="memory").asgi(auth=auth))
