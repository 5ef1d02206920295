"""The short form of `make faults`: every kind of fault once, on each deployment."""

import pytest

from faults.campaign import Plan, attack
from faults.report import describe
from faults.rigs import Cluster, Single


@pytest.mark.parametrize("kind", [Cluster, Single])
def test_no_fault_breaks_a_guarantee(kind, program, tmp_path):
    with kind(program, tmp_path, lease=1.5).running() as rig:
        result = attack(rig, Plan(seed=1, runs=100, seconds=140, visitors=8, calm=0.3, rounds=1))
    assert not result.violations, describe(rig.name, result)
    assert result.faults.keys() == {fault.__name__ for fault in rig.faults()}
    assert {"complete", "paused", "cancelled"} <= {run.ending for run in result.evidence.runs.values()}
    assert result.evidence.payments()
