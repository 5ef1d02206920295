"""Starts one run on a deployed server as a client would, and notes how its stream arrives."""

import asyncio
import re
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import msgspec
from httpx_sse import EventSource, SSEError

from graphwire.errors import SetupError
from graphwire.events import Event, Start, Terminal, from_json

Frame = tuple[str, Event]
"""An event with its id."""

_STREAM = {"accept": "text/event-stream"}
_REQUEST_SECONDS = 20
_RECONNECTS = 3  # each on a new connection, so that a balancer may pick another worker


@dataclass
class Received:
    """One response's stream."""

    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    broke: str | None = None
    """Why it could not be read to its end."""

    @property
    def has_ended(self) -> bool:
        return any(isinstance(event, Terminal) for _, event in self.frames)


@dataclass
class Observation:
    stream: Received = field(default_factory=Received)
    first: dict[str, float] = field(default_factory=dict)
    """Seconds from the request to the first event of each type."""
    held: tuple[int, float] = (0, 0)
    """The event that the server had for longest before it arrived, and for how long at least."""
    watched: float = 0
    """For how long the server was seen to be running the graph."""
    silence: float = 0
    """The longest time without a byte."""
    last_silence: float = 0
    lull: float = 0
    """The longest time without an event."""
    timed_out: bool = False
    reconnects: list[Received] = field(default_factory=list)
    after: int = 0
    """How many frames the reconnects said that they had."""
    at_end: Received | None = None
    """The answer to a reconnect that has every event."""


async def observe(
    url: str, headers: Sequence[tuple[str, str]], body: Mapping[str, Any], timeout: float
) -> Observation:
    """Raises `SetupError` if no run could be started. Deletes its thread afterwards."""
    fresh = httpx.Limits(max_keepalive_connections=0)
    try:
        async with httpx.AsyncClient(
            base_url=url, headers=headers, timeout=_REQUEST_SECONDS, limits=fresh
        ) as client:
            return await _Probe(client).run(body, timeout)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise SetupError(f"Cannot reach {_public(url)}: {cause}. Give the address of the API.") from error


def _public(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


class _Probe:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client, self._seen = client, Observation()
        self._thread = f"threads/graphwire-check-{uuid.uuid4().hex}"
        self._response: httpx.Response | None = None
        self._began = self._last_byte = self._last_frame = time.monotonic()
        self._counts = 0, 0

    async def run(self, body: Mapping[str, Any], timeout: float) -> Observation:
        try:
            await self._follow(body, timeout)
            await self._reconnect()
        finally:
            with suppress(httpx.HTTPError):
                await self._client.delete(self._thread)
        return self._seen

    async def _follow(self, body: Mapping[str, Any], timeout: float) -> None:
        watchers = [asyncio.create_task(each) for each in (self._watch_backlog(), self._watch_bytes())]
        # A proxy that buffers holds the headers back too, so only `timeout` limits the wait.
        patient = httpx.Timeout(_REQUEST_SECONDS, read=None)
        request = self._client.stream(
            "POST", f"{self._thread}/runs", json=body, headers=_STREAM, timeout=patient
        )
        try:
            async with asyncio.timeout(timeout), request as self._response:
                await self._refuse_unless_started(self._response)
                await self._read(self._response, self._seen.stream)
        except TimeoutError:
            self._seen.timed_out = True
        finally:
            self._note_silence()
            for watcher in watchers:
                watcher.cancel()
            await asyncio.wait(watchers)

    async def _refuse_unless_started(self, response: httpx.Response) -> None:
        status, kind = response.status_code, response.headers.get("content-type", "")
        # A gateway's error after the run was seen at work is the proxy giving up on a silent stream.
        if "text/event-stream" in kind or (status >= 502 and self._seen.watched):
            return
        fix = "Give the address that the API is mounted at."
        if status in (401, 403):
            fix = "Sign in with --header 'Authorization: Bearer ...'."
        elif response.has_redirect_location:
            fix = f"It redirects to {response.headers['location']}. Give that address, or sign in."
        elif "problem+json" in kind and status != 404:
            with suppress(msgspec.DecodeError, KeyError, TypeError):
                fix = str(msgspec.json.decode(await response.aread())["detail"])
        elif status >= 500:
            fix = "See the proxy's and the server's logs."
        raise SetupError(f"{_public(str(self._client.base_url))} answered {status}, not a stream. {fix}")

    async def _read(self, response: httpx.Response, into: Received) -> None:
        into.status, into.headers = response.status_code, response.headers
        if response.status_code != 200:
            return
        try:
            async for frame in EventSource(response).aiter_sse():
                if frame.data:
                    into.frames.append((frame.id, event := from_json(frame.data)))
                    self._seen.first.setdefault(event.type, time.monotonic() - self._began)
        except (httpx.HTTPError, SSEError, msgspec.DecodeError) as error:
            into.broke = str(error) or type(error).__name__

    async def _watch_bytes(self) -> None:
        """A parser drops the comments that heartbeats are, so this counts bytes."""
        while True:
            await asyncio.sleep(0.05)
            self._note_silence()

    def _progress(self) -> tuple[int, int]:
        """The events and the bytes that have arrived."""
        return len(self._seen.stream.frames), self._response.num_bytes_downloaded if self._response else 0

    def _note_silence(self) -> None:
        now, seen = time.monotonic(), self._seen
        before, self._counts = self._counts, self._progress()
        if self._counts != before:
            self._last_byte = now
        seen.lull = max(seen.lull, now - self._last_frame)
        if self._counts[0] != before[0]:
            self._last_frame = now
        seen.last_silence = now - self._last_byte
        seen.silence = max(seen.silence, seen.last_silence)

    async def _watch_backlog(self) -> None:
        """Asks the server, beside the stream, whether it has an event that has not arrived.

        An event is sent as soon as it is stored. So it is held only if it stays away while later requests
        come back, which a slow network or a busy machine cannot bring about.
        """
        seen, run, first_seen = self._seen, None, 0.0
        waiting, sightings = (0, 0), list[float]()
        while True:
            await asyncio.sleep(min(max((time.monotonic() - self._began) / 20, 0.05), 1))
            with suppress(httpx.HTTPError, ValueError, AttributeError):
                if run is None:
                    run, first_seen = (
                        (await self._client.get(self._thread)).json().get("active"),
                        time.monotonic(),
                    )
                if run is None:
                    continue
                progress, asked = self._progress(), time.monotonic()
                answer = await self._client.head(f"runs/{run}/events", params={"after": progress[0] + 1})
                seen.watched = asked - first_seen
                if progress != waiting:
                    waiting, sightings = progress, []
                if answer.status_code == 200 and progress == self._progress():
                    sightings.append(asked)
                if len(sightings) >= 3 and asked - sightings[0] > seen.held[1]:
                    seen.held = progress[0] + 1, asked - sightings[0]

    async def _reconnect(self) -> None:
        seen, frames = self._seen, self._seen.stream.frames
        if not (seen.stream.has_ended and isinstance(start := frames[0][1], Start)):
            return
        seen.after = len(frames) // 2
        for _ in range(_RECONNECTS):
            seen.reconnects.append(await self._rest(start.run, frames[seen.after - 1][0]))
        seen.at_end = await self._rest(start.run, frames[-1][0])

    async def _rest(self, run: str, after: str) -> Received:
        received, headers = Received(), {**_STREAM, "last-event-id": after}
        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                async with self._client.stream("GET", f"runs/{run}/events", headers=headers) as response:
                    await self._read(response, received)
        except (httpx.HTTPError, TimeoutError) as error:
            received.broke = str(error) or type(error).__name__
        return received
