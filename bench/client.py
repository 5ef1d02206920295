"""An HTTP client that only notes when bytes arrive. They are parsed later, so it keeps out of the way."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httptools

_PATIENCE = 180


class Request(NamedTuple):
    path: str
    body: Any = None
    """A request with one is a POST."""
    headers: tuple[tuple[str, str], ...] = (("accept", "text/event-stream"),)


class Frame(NamedTuple):
    at: float
    id: str | None
    name: str
    data: Any


@dataclass
class Response:
    sent: float
    done: "asyncio.Future[None]"
    status: int = 0
    pieces: list[tuple[float, bytes]] = field(default_factory=list)

    @property
    def body(self) -> bytes:
        return b"".join(piece for _, piece in self.pieces)

    def json(self) -> Any:
        return json.loads(self.body)

    def frames(self) -> Iterator[Frame]:
        return frames_in(self.pieces)


def frames_in(pieces: list[tuple[float, bytes]]) -> Iterator[Frame]:
    """Each whole SSE frame, with the time at which its last byte arrived."""
    rest = b""
    for at, piece in pieces:
        *whole, rest = (rest + piece).replace(b"\r\n", b"\n").split(b"\n\n")
        for lines in whole:
            fields = dict(line.partition(": ")[::2] for line in lines.decode().split("\n"))
            if fields.get("data", "[DONE]") != "[DONE]":
                yield Frame(at, fields.get("id"), fields.get("event", ""), json.loads(fields["data"]))


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self._parser, self._response = transport, httptools.HttpResponseParser(self), None

    def send(self, request: Request) -> Response:
        body = b"" if request.body is None else json.dumps(request.body).encode()
        head = [f"{'POST' if body else 'GET'} {request.path} HTTP/1.1", "host: 127.0.0.1"]
        head += ["content-type: application/json", f"content-length: {len(body)}"]
        head += [": ".join(header) for header in request.headers]
        self._response = Response(time.monotonic(), asyncio.get_running_loop().create_future())
        self.transport.write("\r\n".join([*head, "", ""]).encode() + body)
        return self._response

    async def fetch(self, request: Request) -> Response:
        return await finished(self.send(request))

    def data_received(self, data):
        self._now = time.monotonic()
        self._parser.feed_data(data)

    def on_headers_complete(self):
        self._response.status = self._parser.get_status_code()

    def on_body(self, body):
        self._response.pieces.append((self._now, body))

    def on_message_complete(self):
        if self._response and not self._response.done.done():
            self._response.done.set_result(None)

    def connection_lost(self, error):
        self.on_message_complete()  # a body that was cut short fails its check


@asynccontextmanager
async def connect(port: int):
    transport, connection = await asyncio.get_running_loop().create_connection(Connection, "127.0.0.1", port)
    try:
        yield connection
    finally:
        transport.close()


async def fetch(port: int, request: Request) -> Response:
    async with connect(port) as connection:
        return await connection.fetch(request)


async def finished(response: Response) -> Response:
    await asyncio.wait_for(response.done, _PATIENCE)
    return response


async def until(condition) -> None:
    async with asyncio.timeout(_PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)
