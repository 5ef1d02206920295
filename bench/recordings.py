"""Whether `replay` and `diff` stay linear up to a million events: `python -m bench.recordings`.

Each figure is the CPU time of the real command, less what it takes on a recording of a few events.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from graphwire import Done, Event, Message, Stage, Start, Task, Token
from graphwire.recordings import Entry, Header, RecordingWriter

_ENOUGH_FOR_A_START = 20


def one_answer(size: int, word: str) -> Iterator[Event]:
    yield from _speaking("t", size - 4, word)


def many_tasks(size: int, word: str) -> Iterator[Event]:
    """A fan-out: every task has the same name, so `diff` must pair them by what they hold."""
    for number in range(size // 10):
        yield from _speaking(f"t{number}", 6, f"{word}{number}")


def many_stages(size: int, word: str) -> Iterator[Event]:
    yield Task("t", "work", "node", "start")
    for number in range(size - 2):
        yield Stage(f"s{number}", "t", "work", "running", f"{word} {number}")
    yield Task("t", "work", "node", "done")


def _speaking(task: str, tokens: int, word: str) -> Iterator[Event]:
    yield Task(task, "answer", "node", "start")
    yield Message(f"m{task}", "answer", "start", task)
    for _ in range(tokens):
        yield Token(f"{word} ", f"m{task}", "answer", task)
    yield Message(f"m{task}", "answer", "done", task)
    yield Task(task, "answer", "node", "done")


SHAPES = {"One long answer": one_answer, "Tasks of 10 events": many_tasks, "Stages of one task": many_stages}


def write(path: Path, events: Iterator[Event]) -> Path:
    writer = RecordingWriter(path, Header.current())
    writer.add(Entry(0, Start("run", "thread", 1)))
    for event in events:
        writer.add(Entry(0, event))
    writer.add(Entry(0, Done("complete")))
    writer.close()
    return path


def cost(*args: object, exits: int = 0) -> tuple[float, float]:
    """The command's CPU seconds and its peak memory in MB."""
    process = subprocess.Popen(
        [sys.executable, "-m", "graphwire", *map(str, args)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exits:
        raise SystemExit(f"graphwire {args[0]} exited with {process.returncode}, not {exits}.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(folder: Path, shape: str, size: int) -> list[tuple[float, float]]:
    old, new = (write(folder / word, SHAPES[shape](size, word)) for word in ("old", "new"))
    return [cost("replay", old), cost("diff", old, old), cost("diff", old, new, exits=1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().events
    print("| Recording | Events | `replay`, µs/event | `diff`, equal | `diff`, all changed | Peak MB |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            idle = measure(Path(folder), shape, _ENOUGH_FOR_A_START)
            for size in sizes:
                costs = measure(Path(folder), shape, size)
                each = [
                    f"{(cpu - start) / size * 1e6:.1f}"
                    for (cpu, _), (start, _) in zip(costs, idle, strict=True)
                ]
                peak = max(memory for _, memory in costs)
                print(f"| {shape} | {size:,} | {' | '.join(each)} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
