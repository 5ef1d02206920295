"""Real servers for tests, each on a free loopback port and each a context manager that stops it.

`program` is the fixture of that name, which skips the test if a program is missing.
"""

import glob
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

ROOT = Path(__file__).parents[2]
_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what="the condition", seconds=60):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.02)
    return value


class Process:
    """A program in a process group of its own, which can be killed, frozen and started again."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, folder, ready, **options):
        self.command, self.folder, self._sign, self._options = command, Path(folder), ready, options
        self.process = None

    def launch(self):
        descriptor, name = tempfile.mkstemp(".log", dir=self.folder)
        self._log = Path(name)
        with open(descriptor, "wb") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )
        return self

    def start(self):
        """Launches it, unless that was done, and waits until it is ready."""
        if self.process is None or self.process.returncode is not None:
            self.launch()
        try:
            wait_until(lambda: self.process.poll() is not None or self.ready(), f"{self.command[0]}", 120)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise
        return self

    def ready(self):
        return re.search(self._sign, self.log)

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def signal(self, number):
        """Signals the whole group, workers included."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        """Asks it to stop, and gives its exit code."""
        self.signal(signal.SIGCONT)
        self.process.send_signal(self.stop_signal)
        try:
            return self.process.wait(40)
        finally:
            self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


class Redis(Process):
    def __init__(self, program, folder, *options):
        server = program("redis-server", "apt-get install redis-server", _PATH)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [server, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *options]
        super().__init__(command, folder, "Ready to accept connections")


class Postgres(Process):
    stop_signal = signal.SIGINT  # does not wait for clients

    def __init__(self, program):
        initdb, server = (
            program(name, "apt-get install postgresql", _PATH) for name in ("initdb", "postgres")
        )
        # It refuses to run as root, and another user cannot enter pytest's folders.
        folder = tempfile.mkdtemp(prefix="graphwire-postgres-")
        user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        create = [
            initdb,
            "-D",
            "data",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **user)
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        command = [server, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        super().__init__(command, folder, "ready to accept connections", **user)

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)


class Nginx(Process):
    """`site` is the inside of an `http` block, and `{port}` in it is where to listen."""

    def __init__(self, program, folder, site):
        server = program("nginx", "apt-get install nginx", _PATH)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        Path(folder, "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {temporary}\n{site.replace('{port}', str(self.port))}\n}}"
        )
        super().__init__([server, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], folder, None)

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Serve(Process):
    """`graphwire serve TARGET FLAGS`, run in `folder`. It comes back on the same port when started again."""

    def __init__(self, folder, target, *flags, env=None):
        command = [sys.executable, "-c", "from graphwire.cli import main; main()", "serve", target, *flags]
        env = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
        super().__init__([*command, "--port", "0"], folder, r"serving .* at (http://\S+:(\d+))\n", env=env)

    def start(self):
        super().start()
        self.url, self.command[-1] = self.ready().groups()
        return self


@contextmanager
def in_thread(app, **options):
    """Serves an ASGI app with uvicorn in this process, and gives its URL."""
    # By default, a slow client could reuse a connection just as the server closes it for being idle.
    timeouts = {"timeout_graceful_shutdown": 1, "timeout_keep_alive": 600}
    config = uvicorn.Config(app, log_config=None, ws="none", **timeouts, **options)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started or not thread.is_alive(), "uvicorn")
            assert server.started
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)
