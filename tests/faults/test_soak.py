"""The soak's sampler tells a process that leaks from one that does not."""

import subprocess
import sys

from faults import soak
from tests.support.servers import wait_until

LEAKS_ON_EACH_LINE = """
import os, sys, threading
kept = []
print(flush=True)
for line in sys.stdin:
    for _ in range(10):
        kept += [b"x" * 2_000_000, os.pipe()]
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    print(flush=True)
"""


def test_only_the_process_that_leaks_has_grown():
    command, pipes = (
        [sys.executable, "-c", LEAKS_ON_EACH_LINE],
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
    )
    with subprocess.Popen(command, **pipes) as steady, subprocess.Popen(command, **pipes) as leaky:
        steady.stdout.readline(), leaky.stdout.readline()
        with soak.sampling([steady.pid, leaky.pid], 0.01) as samples:
            wait_until(lambda: len(samples[2, "MiB"]) >= 20)
            leaky.stdin.write(b"\n")
            leaky.stdin.flush()
            leaky.stdout.readline()
            leaked = len(samples[2, "MiB"])
            wait_until(lambda: len(samples[2, "MiB"]) >= leaked + 20)
    samples = {key: series[:15] + series[-15:] for key, series in samples.items()}
    assert soak.growth(samples).keys() == {(2, "MiB"), (2, "threads"), (2, "handles")}
