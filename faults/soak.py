"""Samples each worker's memory, threads and file handles, and says which of them did not stay flat."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

import psutil

ALLOWED_GROWTH = {"MiB": 8, "threads": 6, "handles": 8}
"""A little more than the swing of the allocator, the pools and the open connections."""


def measure(process):
    return {
        "MiB": process.memory_info().rss / 2**20,
        "threads": process.num_threads(),
        "handles": process.num_fds(),
    }


@contextmanager
def sampling(pids, interval):
    """Gives `{(worker, measure): samples}`, which fills until the block ends."""
    samples, over = defaultdict(list), threading.Event()
    processes = [psutil.Process(pid) for pid in pids]

    def sample():
        while not over.wait(interval):
            for number, process in enumerate(processes, 1):
                for name, value in measure(process).items():
                    samples[number, name].append(value)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


def fifths(series):
    """The median of each fifth of the time."""
    return [median(series[len(series) * part // 5 : len(series) * (part + 1) // 5]) for part in range(5)]


def growth(samples):
    """The first fifth is left out, since caches and pools fill in it."""
    grown = {key: fifths(series)[-1] - fifths(series)[1] for key, series in samples.items()}
    return {(worker, name): by for (worker, name), by in grown.items() if by > ALLOWED_GROWTH[name]}
