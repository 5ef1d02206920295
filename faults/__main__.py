"""`python -m faults [--soak]`. It exits with 1 if a guarantee was broken, and then keeps its evidence."""

import argparse
import shutil
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from faults import soak
from faults.campaign import Plan, attack
from faults.report import describe
from faults.rigs import Cluster, Single, find_program

_SHARES = {Cluster: 0.75, Single: 0.25}
_SOAK_SAMPLES = 180
_HALT = threading.Event()


def _campaign(rig, options):
    runs = round(options.runs * _SHARES[type(rig)])
    seconds = (options.minutes or 30) * 60
    result = attack(rig, Plan(seed=options.seed, runs=runs, seconds=seconds, calm=8, halt=_HALT))
    enough = len(result.evidence.runs) >= runs
    report = describe(rig.name, result) + ("" if enough else f"\n  time ran out before {runs:,} runs")
    return report, enough and not result.violations


def _soak(rig, options):
    """A restart would hide a leak, so only the stores suffer faults."""
    seconds = (options.minutes or 15) * 60
    plan = Plan(
        seed=options.seed, runs=sys.maxsize, seconds=seconds, visitors=4, calm=90, rest=1.5, halt=_HALT
    )
    with soak.sampling([worker.process.pid for worker in rig.workers], seconds / _SOAK_SAMPLES) as samples:
        result = attack(rig, plan, rig.store_faults())
    samples = {key: series[:_SOAK_SAMPLES] for key, series in samples.items()}  # the rest are of the audit
    grown, lines = soak.growth(samples), [describe(rig.name, result)]
    for (worker, name), series in samples.items():
        medians = " ".join(f"{value:6.1f}" for value in soak.fifths(series))
        verdict = "GROWS" if (worker, name) in grown else "flat"
        lines.append(f"worker {worker} {name:8}{medians}  peak {max(series):6.1f}  {verdict}")
    return "\n  ".join(lines), not (grown or result.violations)


def _options():
    parser = argparse.ArgumentParser("python -m faults", description=__doc__)
    parser.add_argument("--soak", action="store_true", help="a light, steady load, with resources sampled")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, help="the soak's length (15), or the campaign's limit (30)")
    parser.add_argument("--lease", type=float, default=4, help="the workers' lease, in seconds")
    parser.add_argument("--keep", action="store_true", help="keep the evidence of a pass too")
    return parser.parse_args()


def main():
    options, folder = _options(), tempfile.mkdtemp(prefix="graphwire-faults-")
    print(f"seed {options.seed}, evidence in {folder}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    work = _soak if options.soak else _campaign
    with ExitStack() as stack:
        rigs = [stack.enter_context(kind(find_program, folder, options.lease).running()) for kind in _SHARES]
        # On Ctrl-C the faults stop first, or one could bring back a process that has just been ended.
        pool, passed = stack.enter_context(ThreadPoolExecutor()), True
        stack.callback(_HALT.set)
        for report, good in pool.map(lambda rig: work(rig, options), rigs):
            print(report, flush=True)
            passed &= good
    if passed and not options.keep:
        shutil.rmtree(folder)
    print("PASSED" if passed else "FAILED")
    return 0 if passed else 1


sys.exit(main())
