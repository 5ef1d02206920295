"""Runs the benchmark's sections, and prints their tables as Markdown."""

import argparse
import os
import platform
import resource
import subprocess
import sys
import time
from importlib.metadata import version

from bench import behaviour, breakdown, cpu, delay, in_process, scale, stores
from bench.contenders import keep_to_loopback
from bench.report import Plan

_PACKAGES = ("langgraph", "langchain-core", "uvicorn", "uvloop")
_PEER_PACKAGES = ("ag-ui-langgraph", "langgraph-api", "langgraph-runtime-inmem")
_OPEN_FILES = 8192


def _script(module, full, tiny):
    def section(plan):
        print(flush=True)
        subprocess.run([sys.executable, "-m", module, *(tiny if plan.tiny else full)], check=True)

    return section


SECTIONS = {
    "in-process": in_process.in_process,
    "growth": in_process.growth,
    "http": cpu.http,
    "breakdown": breakdown.breakdown,
    "dialects": cpu.dialects,
    "wide": cpu.wide,
    "delay": delay.delay,
    "readers": delay.readers,
    "capacity": delay.capacity,
    "sync-nodes": scale.sync_nodes,
    "idle": scale.idle,
    "threads": scale.threads,
    "replay": scale.replay,
    "start-up": scale.start_up,
    "stores": stores.stores,
    "behaviour": behaviour.behaviour,
    "recordings": _script("bench.recordings", [], ["--events", "100"]),
    "page": _script("bench.page", [], ["--tokens", "200", "--only", "list"]),
}


def _describe(plan):
    packages = (*_PACKAGES, *(_PEER_PACKAGES if plan.peers else ()))
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"{machine}, load {os.getloadavg()[0]:.1f}. Python {platform.python_version()}, {versions}."


def _allow_many_connections():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def main():
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument("--only", default="", metavar="TEXT", help="measure the rows whose name holds this")
    parser.add_argument("--no-peers", action="store_true", help="leave out the servers that need installing")
    parser.add_argument("--tiny", action="store_true", help="only prove that it runs")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"There is no section {unknown[0]!r}. Choose from {', '.join(SECTIONS)}.")
    plan = Plan(not options.no_peers, options.tiny, options.only)
    keep_to_loopback()
    _allow_many_connections()
    print(_describe(plan))
    for name in options.sections or SECTIONS:
        began = time.monotonic()
        print(f"\n## {name}", flush=True)
        SECTIONS[name](plan)
        print(f"\nTook {time.monotonic() - began:.0f} s.", flush=True)


if __name__ == "__main__":
    main()
