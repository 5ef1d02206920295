"""One request on a bare socket, which can be cut at any byte or left unread. HTTP clients offer neither."""

import asyncio
import json
import socket
import time
from dataclasses import dataclass

_SMALL_BUFFER = 4096


@dataclass(frozen=True)
class Abuse:
    cut_request: float | None = None
    """Hang up after this share of the request."""
    cut_at: int | None = None
    """Hang up after this many bytes of the answer's body."""
    stall: float = 0
    """Seconds to leave the answer unread."""


async def perform(port, exchange, abuse, patience):
    """Fills in what came back."""
    exchange.began, exchange.stalled = time.time(), bool(abuse.stall)
    received = bytearray()
    try:
        async with asyncio.timeout(patience + abuse.stall):
            exchange.end = await _talk(port, _request(exchange), abuse, received)
    except TimeoutError:
        exchange.end = "silence"
    except OSError:
        exchange.end = "closed"
    head, whole, body = bytes(received).partition(b"\r\n\r\n")
    if whole:
        exchange.status, exchange.head, exchange.received = int(head.split()[1]), head, body[: abuse.cut_at]
    exchange.ended = time.time()


def _request(exchange):
    body = b"" if exchange.body is None else json.dumps(exchange.body).encode()
    headers = {
        "host": "127.0.0.1",
        "x-user": exchange.user,
        "accept": "text/event-stream",
        "content-type": "application/json",
        "content-length": len(body),
        "idempotency-key": exchange.key,
        "last-event-id": exchange.after or None,
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value is not None)
    # To HTTP/1.0, nginx sends the body as it is, with no chunk marks.
    return f"{exchange.method} {exchange.path} HTTP/1.0\r\n{lines}\r\n".encode() + body


async def _talk(port, request, abuse, received):
    loop = asyncio.get_running_loop()
    with socket.socket() as line:
        line.setblocking(False)
        if abuse.stall:
            line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SMALL_BUFFER)
        await loop.sock_connect(line, ("127.0.0.1", port))
        if abuse.cut_request is not None:
            await loop.sock_sendall(line, request[: int(len(request) * abuse.cut_request)])
            return "cut"
        await loop.sock_sendall(line, request)
        if abuse.stall:
            await asyncio.sleep(abuse.stall)
            line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        while piece := await loop.sock_recv(line, 1 << 16):
            received += piece
            if (
                abuse.cut_at is not None
                and 0 <= received.find(b"\r\n\r\n") <= len(received) - abuse.cut_at - 4
            ):
                return "cut"
    return "closed"
