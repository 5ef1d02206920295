import time

import pytest

from graphwire import GraphwireError, MemoryStore
from graphwire.runs.claims import new_id, recover
from graphwire.runs.keeper import Lease
from graphwire.store import Claim


def test_a_stall_between_the_claim_and_its_keeping_counts_against_the_lease():
    store, claim = MemoryStore(), Claim(new_id("run"), "t", "ann", 0.2)
    store.claim(claim)
    time.sleep(0.25)
    assert recover(store, store.runs([claim.run])[0])
    with pytest.raises(GraphwireError, match="lost its thread"):
        Lease(store, claim.run, claim.lease).confirm()
