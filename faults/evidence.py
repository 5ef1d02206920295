"""Sorts the journal and the ledger by run, turn and thread. It judges nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from faults.journal import TERMINAL, Exchange, Frame


@dataclass
class Run:
    id: str
    thread: str
    readings: list[tuple[Exchange, list[Frame]]] = field(default_factory=list)
    request: dict = field(default_factory=dict)
    """The body that started it."""

    @cached_property
    def log(self):
        """Each position, as it was first seen."""
        seen = {}
        for _, frames in self.readings:
            for frame in frames:
                if frame.position is not None:
                    seen.setdefault(frame.position, frame)
        return dict(sorted(seen.items()))

    @cached_property
    def events(self):
        return [frame.event for frame in self.log.values()]

    def of_type(self, *types):
        return [event for event in self.events if event["type"] in types]

    @property
    def ending(self):
        """Such as `complete`, `paused` or an error's code."""
        last = next(reversed(self.of_type(*TERMINAL)), {})
        return last.get("reason") or last.get("code") or last.get("type")

    @property
    def resumes(self):
        return self.events[0].get("resumes") if self.events else None


class Evidence:
    def __init__(self, exchanges, deeds):
        self.exchanges = exchanges
        self.threads, self.runs, self._deeds = defaultdict(list), {}, defaultdict(list)
        for exchange in exchanges:
            self.threads[exchange.thread].append(exchange)
            self._file(exchange)
        for deed in deeds:
            self._deeds[deed.tag, deed.did].append(deed.value)
        self.deleted = {each.thread for each in exchanges if each.purpose == "delete"}

    def _file(self, exchange):
        frames = exchange.frames()
        id = exchange.run or (frames[0].event.get("run") if frames else None)
        if id is not None:
            run = self.runs.setdefault(id, Run(id, exchange.thread))
            run.readings.append((exchange, frames))
            run.request = run.request or exchange.body or {}

    def deeds(self, tag, did):
        return self._deeds.get((tag, did), [])

    def payments(self):
        return {tag: values for (tag, did), values in self._deeds.items() if did == "paid"}

    @cached_property
    def turns(self):
        """Each message's tag, with the runs that followed from it, oldest first."""
        turns = defaultdict(list)
        for run in self.runs.values():
            first, depth = run, 0
            while first.resumes in self.runs and depth < len(self.runs):
                first, depth = self.runs[first.resumes], depth + 1
            if first.events and (message := first.events[0].get("message")):
                turns[message.split()[1]].append((depth, run))
        return {
            tag: [run for _, run in sorted(runs, key=lambda pair: pair[0])] for tag, runs in turns.items()
        }
