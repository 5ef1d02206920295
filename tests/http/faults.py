"""Checks that hold for any two workers that share their stores."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from graphwire import Done, Message, Stage
from graphwire.events import check_events
from tests.support.client import SSE, answers, text, yes


def check_racing_approvals(one, two, folder):
    asked = two.turn("pay", resume=yes(one.turn("pay", message=f"pay {folder}/paid")))
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda client: client.submit("pay", SSE, resume=yes(asked)), [one, two] * 4)
        assert sorted(reply.status_code for reply in replies) == [200] + [409] * 7
    assert (folder / "paid").read_text() == "paid\n"
    assert sum(isinstance(event, Stage) for event in one.history("pay")) == 1


def check_kill_and_retry(victim, client, survivor, folder):
    """`survivor` gives a client of whichever worker is left."""
    with client.start("killed", message=f"hold {folder}/go") as reader:
        reader.until_text("half")
        victim.kill()
        with pytest.raises(httpx.TransportError):
            reader.rest()
    other = survivor()
    events = reader.events + other.replay(reader.run, reader.ids[-1])
    check_events(events)
    assert (events[-1].code, other.replay(reader.run)) == ("worker_lost", events)
    (folder / "go").touch()
    time.sleep(0.2)
    assert other.history("killed")[-1] == events[-1], "nothing runs again by itself"
    retried = other.turn("killed", retry=True)
    assert "retracted" in [event.status for event in retried if isinstance(event, Message)]
    assert answers(other.history("killed")) == ["前半 half and the rest"]


def check_cancel_from_afar(one, two, folder):
    with one.start("cancel", message=f"endless {folder}/count") as reader, two.follow(reader.run) as follower:
        follower.until_text("more more more")
        two.post("/threads/cancel/cancel", json={}).raise_for_status()
        assert follower.rest() == reader.rest()
    assert reader.events[-1] == Done("cancelled")
    assert text(two.turn("cancel", message="hi")) == "2: hi"
