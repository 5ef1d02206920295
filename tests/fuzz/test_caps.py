import re

import pytest

from tests.support.caps import OutOfTime, capped


def test_a_pattern_that_runs_away_is_stopped():
    with pytest.raises(OutOfTime), capped(seconds=0.1):
        re.fullmatch("(a+)+b", "a" * 60)


def test_memory_past_the_cap_is_refused_and_then_allowed_again():
    with pytest.raises(MemoryError), capped(mebibytes=32):
        bytes(200 << 20)
    assert len(bytes(200 << 20)) == 200 << 20
