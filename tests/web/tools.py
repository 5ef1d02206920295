"""Chromium, and the relay and gates that let a test decide when things happen."""

import asyncio
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright


@contextmanager
def chromium(path):
    """Playwright runs an event loop in this thread meanwhile, so no asyncio test can run inside."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


class Gate:
    """Holds a scripted model or an async node until the test opens it."""

    def __init__(self):
        self._open = threading.Event()
        self.open = self._open.set

    async def __call__(self):
        while not self._open.is_set():
            await asyncio.sleep(0.01)


class Relay:
    """A loopback TCP relay to `url`, which can lose its connections as a network does."""

    def __init__(self, url):
        self._target = ("127.0.0.1", urlsplit(url).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._up = [], True
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.cut()
        _close(self._listener)

    def cut(self):
        self._up = False
        while self._sockets:
            _close(self._sockets.pop())

    def heal(self):
        self._up = True

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                if not self._up:
                    self.cut()
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=_pump, args=pair, daemon=True).start()


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _close(sink)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
