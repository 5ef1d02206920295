"""A small client of the native HTTP API."""

from contextlib import contextmanager

import httpx

from graphwire import Interrupt, Token, fold, to_json
from graphwire.events import check_events, from_json

SSE = {"accept": "text/event-stream"}


class Reader:
    """The events of one response, read as far as a test asks."""

    def __init__(self, response):
        self.response, self.events, self.ids, self.pings = response, [], [], 0
        self._frames = self._read()

    def _read(self):
        buffer = b""
        for piece in self.response.iter_bytes():
            *frames, buffer = (buffer + piece).split(b"\n\n")
            for frame in frames:
                fields = dict(line.split(b": ", 1) for line in frame.split(b"\n"))
                if b"data" in fields:
                    self.events.append(from_json(fields[b"data"]))
                    self.ids.append(int(fields[b"id"]) if b"id" in fields else None)
                else:
                    self.pings += 1
                yield

    def until(self, condition):
        while not condition(self):
            assert next(self._frames, True) is None, f"The stream ended first: {self.events[-3:]}"
        return self

    def until_text(self, wanted):
        return self.until(lambda _: wanted in text(self.events))

    def rest(self):
        for _ in self._frames:
            pass
        return self.events

    @property
    def run(self):
        return self.until(lambda _: self.events).events[0].run


class Client(httpx.Client):
    def __init__(self, url, user="ann"):
        limits = httpx.Limits(keepalive_expiry=2)  # well before `serve` closes an idle connection
        super().__init__(
            base_url=url, headers={"x-user": user}, timeout=60, trust_env=False, verify=False, limits=limits
        )

    @contextmanager
    def _reader(self, method, path, **options):
        with self.stream(method, path, **options) as response:
            assert response.status_code == 200, response.read()
            yield Reader(response)

    def start(self, thread, headers=(), **body):
        return self._reader("POST", f"/threads/{thread}/runs", json=body, headers={**SSE, **dict(headers)})

    def follow(self, run, after=0):
        return self._reader("GET", f"/runs/{run}/events", headers={"last-event-id": str(after)})

    def submit(self, thread, headers=None, **body):
        return self.post(f"/threads/{thread}/runs", json=body, headers=headers)

    def turn(self, thread, **body):
        """A whole run. The thread's events, this run's included, pass the checker."""
        with self.start(thread, **body) as reader:
            events = reader.rest()
        assert reader.ids == list(range(1, len(events) + 1))
        check_events(self.history(thread))
        return events

    def replay(self, run, after=0):
        with self.follow(run, after) as reader:
            return reader.rest()

    def history(self, thread, **query):
        response = self.get(f"/threads/{thread}", params=query)
        return [from_json(to_json(event)) for event in response.raise_for_status().json()["events"]]


def text(events):
    return "".join(event.text for event in events if isinstance(event, Token))


def answers(events):
    """What a front end shows of each turn."""
    return ["".join(getattr(part, "text", "") for part in turn.parts) for turn in fold(events).turns]


def yes(events):
    return {event.id: "yes" for event in events if isinstance(event, Interrupt)}


def refusal(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem.keys() == {"type", "title", "status", "detail", "code"}
    assert problem["status"] == response.status_code
    return response.status_code, problem["code"]
