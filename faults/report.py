"""Says what a campaign did, so that a pass shows what it was a pass of."""

from collections import Counter

from faults.checker import GUARANTEES

_EXAMPLES = 5


def _counts(counter):
    return ", ".join(f"{name} {count:,}" for name, count in counter.most_common()) or "none"


def describe(name, result):
    evidence = result.evidence
    exchanges, runs = evidence.exchanges, evidence.runs.values()
    frames = [frame for run in runs for _, frames in run.readings for frame in frames]
    unstored = [frame.event for frame in frames if frame.position is None]
    approvals = [each for each in exchanges if each.purpose == "start" and "resume" in each.body]
    broken = Counter(violation.guarantee for violation in result.violations)
    lines = [
        f"{name}: {len(runs):,} runs on {len(evidence.threads):,} threads in {result.seconds:.0f} s",
        f"faults: {_counts(result.faults)}",
        f"endings: {_counts(Counter(run.ending or 'deleted unread' for run in runs))}",
        f"unstored endings: {_counts(Counter(event['code'] for event in unstored if 'code' in event))}",
        f"requests: {len(exchanges):,}, cut {sum(each.end == 'cut' for each in exchanges):,}, "
        f"stalled {sum(each.stalled for each in exchanges):,}; events read: {len(frames):,}",
        f"statuses: {_counts(Counter(each.status or 'none' for each in exchanges))}",
        f"approval clicks: {len({each.key for each in approvals}):,}, "
        f"taken {sum('resume' in run.request for run in runs):,}, "
        f"payments {sum(map(len, evidence.payments().values())):,}; "
        f"retries taken: {sum('retry' in run.request for run in runs):,}; "
        f"threads deleted: {len(evidence.deleted):,}",
        f"violations: {', '.join(f'{kind} {broken[kind]}' for kind in GUARANTEES)}",
    ]
    for kind in broken:
        lines += [f"  {kind}: {what[:400]}" for each, what in result.violations if each == kind][:_EXAMPLES]
    return "\n  ".join(lines)
