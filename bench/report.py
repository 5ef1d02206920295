"""The options of a benchmark run, and the Markdown that it prints."""

from collections.abc import Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

from bench.contenders import OWN, PEERS, MissingProgram


@dataclass(frozen=True)
class Plan:
    peers: bool = True
    tiny: bool = False
    """Sizes that only prove that the code runs."""
    only: str = ""
    """Keeps the rows whose name holds this."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*OWN, *PEERS) if self.peers else OWN

    def size(self, full: int, tiny: int = 2) -> int:
        return min(full, tiny) if self.tiny else full

    def rounds(self, full: int) -> int:
        return self.size(full, 1)

    def wants(self, row: str) -> bool:
        return self.only.lower() in row.lower()


def table(title: str, *columns: str, align: str = "--:") -> None:
    print(f"\n{title}\n")
    row(*columns)
    print(f"|---|{f'{align}|' * (len(columns) - 1)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


@contextmanager
def unless_missing():
    try:
        yield
    except MissingProgram as missing:
        row(f"Not measured, since {missing}")


def number(value: float) -> str:
    """Three significant digits at most, since no figure here is steadier than that."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def numbers(values: Iterable[float], unit: float = 1) -> list[str]:
    return [number(value * unit) for value in values]


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """One for each round, so that a slow minute falls on both sides."""
    return [one / other for one, other in zip(ours, theirs, strict=True)]


def beside_first(results: Sequence[Sequence[float]], unit: float) -> list[str]:
    """Each one's median over the rounds and, in brackets, its median ratio to the first one."""
    first, *others = results
    cells = [f"{number(median(each) * unit)} ({median(ratios(each, first)):.2f})" for each in others]
    return [number(median(first) * unit), *cells]
