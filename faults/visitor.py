"""A client on a bad line. It does what the docs ask of one: repeats with its key, and reconnects."""

import asyncio
import itertools
import time
from dataclasses import dataclass, field

from faults.journal import TERMINAL, Exchange
from faults.line import Abuse, perform

GENTLE = Abuse()


@dataclass
class Site:
    """A deployment's address, and all that clients have seen of it."""

    port: int
    patience: float = 90
    """Seconds after which a client takes the server for hung."""
    journal: list[Exchange] = field(default_factory=list)
    runs: set[str] = field(default_factory=set)


@dataclass
class View:
    """What one reader has of one run."""

    run: str
    events: list[dict] = field(default_factory=list)
    position: int = 0

    def take(self, exchange):
        # An ending that could not be stored has no position. The reader comes back for the stored one.
        for frame in exchange.frames():
            if frame.position is not None:
                self.events.append(frame.event)
                self.position = frame.position

    @property
    def ending(self):
        return self.events[-1]["type"] if self.events and self.events[-1]["type"] in TERMINAL else None


class Visitor:
    def __init__(self, site, user, thread, dice):
        self.site, self.user, self.thread, self.dice = site, user, thread, dice
        self._numbers = itertools.count()

    def fresh_name(self):
        return f"{self.thread}.{next(self._numbers)}"

    async def send(self, purpose, method, path, abuse=GENTLE, **fields):
        exchange = Exchange(self.user, self.thread, purpose, method, path, **fields)
        await perform(self.site.port, exchange, abuse, self.site.patience)
        self.site.journal.append(exchange)
        return exchange

    async def attempts(self):
        deadline, pause = time.monotonic() + self.site.patience, 0.02
        while time.monotonic() < deadline:
            yield
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.5)

    async def ask(self, purpose, method, path, **fields):
        """Repeats the request until its answer is definite."""
        async for _ in self.attempts():
            if (exchange := await self.send(purpose, method, path, **fields)).is_definite:
                break
        return exchange

    def bad_luck(self):
        roll = self.dice.random()
        if roll < 0.03:
            return Abuse(cut_request=self.dice.random())
        if roll < 0.3:
            return Abuse(cut_at=self.dice.randrange(2000))
        return Abuse(stall=self.dice.uniform(0.2, 2)) if roll < 0.33 else GENTLE

    async def start(self, body, *, leave_early=False, racing=False):
        """The view so far, or None if the request was refused. Only a racer takes "busy" for an answer."""
        path, key = f"/threads/{self.thread}/runs", self.fresh_name()
        async for _ in self.attempts():
            abuse = Abuse(cut_at=self.dice.randrange(150, 600)) if leave_early else self.bad_luck()
            exchange = await self.send("start", "POST", path, abuse, body=body, key=key)
            if frames := exchange.frames():
                view = View(frames[0].event.get("run"))
                view.take(exchange)
                self.site.runs.add(view.run)
                return view
            code = exchange.json().get("code") if 400 <= exchange.status < 500 else None
            if code and (racing or code != "thread_busy"):
                break
        return None

    async def follow(self, view, first=None):
        """Reads on until the run's ending, or a refusal."""
        async for _ in self.attempts():
            if view.ending:
                break
            abuse, first = first or self.bad_luck(), None
            path = f"/runs/{view.run}/events"
            exchange = await self.send("follow", "GET", path, abuse, run=view.run, after=view.position)
            view.take(exchange)
            if view.ending or (exchange.is_definite and exchange.status != 200):
                break
        return view

    async def run(self, body, **options):
        view = await self.start(body, **options)
        return view and await self.follow(view)

    async def cancel(self, run):
        await self.ask("cancel", "POST", f"/threads/{self.thread}/cancel", body={"run": run})

    async def delete(self):
        async for _ in self.attempts():
            if (await self.ask("delete", "DELETE", f"/threads/{self.thread}")).status != 409:
                break
