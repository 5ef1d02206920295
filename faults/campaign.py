"""Sends visitors to a deployment while faults strike it, then has the checker judge what they saw."""

import asyncio
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from faults import journal, visits
from faults.checker import Evidence, check
from faults.visitor import Site


@dataclass(frozen=True, kw_only=True)
class Plan:
    seed: int
    runs: int
    """It goes on until this many have started, and every kind of fault has struck."""
    seconds: float
    """It starts no visit after this long, whatever is left to do."""
    visitors: int = 24
    calm: float = 3
    """The longest time between faults."""
    rounds: int = sys.maxsize
    """How often each kind of fault may strike."""
    rest: float = 0
    """Seconds that each visitor waits between visits."""
    kinds: tuple = visits.KINDS
    halt: threading.Event = field(default_factory=threading.Event)
    """Set it to give up early."""


@dataclass
class Result:
    evidence: Evidence
    violations: list
    faults: Counter
    seconds: float


class Campaign:
    def __init__(self, site, plan, faults=()):
        self.site, self.plan, self._faults = site, plan, list(faults)
        self.struck = Counter()
        self._visited = []
        self._deadline = time.monotonic() + plan.seconds

    def _is_over(self):
        covered = len(self.struck) == len(self._faults) and len(self._visited) >= len(self.plan.kinds)
        finished = covered and len(self.site.runs) >= self.plan.runs
        return finished or time.monotonic() > self._deadline or self.plan.halt.is_set()

    async def storm(self):
        planned = visits.plan(self.site, self.plan.seed, self.plan.kinds)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._strike())
            for _ in range(self.plan.visitors):
                tasks.create_task(self._visit(planned))

    async def _visit(self, planned):
        while not self._is_over():
            visit, visitor = next(planned)
            self._visited.append(visitor)
            await visit(visitor)
            await asyncio.sleep(visitor.dice.uniform(0, 2 * self.plan.rest))

    async def _strike(self):
        dice = random.Random(self.plan.seed)
        for _ in range(self.plan.rounds if self._faults else 0):
            for fault in dice.sample(self._faults, len(self._faults)):
                await self._calm(dice.uniform(0.3, 1) * self.plan.calm)
                if self._is_over():
                    return
                await asyncio.to_thread(fault, dice)
                self.struck[fault.__name__] += 1

    async def _calm(self, seconds):
        """A fault should meet runs in flight, so this also waits until some have started."""
        until, wanted = time.monotonic() + seconds, len(self.site.runs) + self.plan.visitors // 2
        while not self._is_over() and (time.monotonic() < until or len(self.site.runs) < wanted):
            await asyncio.sleep(0.05)

    async def audit(self):
        runs, waiting = defaultdict(set), iter(self._visited)
        for exchange in self.site.journal:
            if exchange.purpose == "start" and (frames := exchange.frames()):
                runs[exchange.thread].add(frames[0].event.get("run"))

        async def work():
            for visitor in waiting:
                if self.plan.halt.is_set():
                    return
                await visits.audit(visitor, runs[visitor.thread])

        await asyncio.gather(*(work() for _ in range(self.plan.visitors)))


async def conduct(site, plan, folder, faults=(), settle=0):
    """`folder` has the ledger, and gets the journal. Claims of dead workers run out in `settle` seconds."""
    campaign, began = Campaign(site, plan, faults), time.monotonic()
    await campaign.storm()
    seconds = time.monotonic() - began
    await asyncio.sleep(settle)
    await campaign.audit()
    journal.save(site.journal, folder)
    evidence = Evidence(site.journal, journal.read_ledger(folder))
    return Result(evidence, check(evidence), campaign.struck, seconds)


def attack(rig, plan, faults=None):
    """The whole campaign on a rig that is running."""
    faults = rig.faults() if faults is None else faults
    return asyncio.run(conduct(Site(rig.port), plan, rig.folder, faults, rig.lease))
