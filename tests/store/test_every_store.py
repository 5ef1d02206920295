"""One suite, which every store passes."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphwire import Token
from graphwire.store import Append, Claim, Opening, frames
from graphwire.store.base import PAGE_BYTES


def claim(store, run, thread="t", user="ann", lease=60, **more):
    return store.claim(Claim(run, thread, user, lease, **more))


def tokens(run, after, *texts, **more):
    data = frames.encode([Token(text, "m", "n") for text in texts], after)
    return Append(run, after, after + len(texts), data, **more)


def whole_run(store, run, turn, *, thread="t", user="ann", continues=False, ending="complete", notes=()):
    assert claim(store, run, thread, user).outcome == "claimed"
    opening = Opening(turn, continues, 1.5, f"title of {run}")
    assert store.append(
        [tokens(run, 0, "a", opening=opening, notes=notes), tokens(run, 1, "b", ending=ending)]
    )


def read_all(store, run, after=0):
    data = b""
    while page := frames.skip(store.read([(run, after)])[0], after):
        data += page
        after += frames.count(page)
    return data


def test_a_thread_has_one_active_run_until_it_ends(store):
    assert claim(store, "r1").outcome == "claimed"
    busy = claim(store, "r2")
    assert (busy.outcome, busy.run) == ("busy", "r1")
    store.append([tokens("r1", 0, "a", opening=Opening(1, False, 2.25, "Hi"), ending="paused")])
    thread = claim(store, "r2").thread
    assert (thread.title, thread.turn, thread.last, thread.ending) == ("Hi", 1, "r1", "paused")
    first, second, unknown = store.runs(["r1", "r2", "r3"])
    assert (first.turn, first.branch_at, first.length, first.ending) == (1, 2.25, 1, "paused")
    assert (second.length, second.ending, unknown) == (0, None, None)


def test_a_released_claim_leaves_nothing(store):
    claim(store, "r1", key="k")
    assert store.threads("ann", None, 9) == []
    store.release("r1")
    assert (store.thread("t"), store.runs(["r1"])) == (None, [None])
    assert claim(store, "r2", user="bob", key="k").outcome == "claimed"


def test_a_release_keeps_an_older_thread_and_any_run_with_events(store):
    whole_run(store, "r1", 1)
    before = store.thread("t")
    claim(store, "r2")
    store.release("r2")
    store.release("r1")
    assert (store.thread("t"), store.runs(["r1"])[0].length) == (before, 2)


def test_a_repeated_write_is_stored_once(store):
    assert [claim(store, "r1", key="k").outcome for _ in range(2)] == ["claimed", "claimed"]
    first = tokens("r1", 0, "a", "b", opening=Opening(1, False, 0, ""), notes=["n"])
    last = tokens("r1", 2, "c", ending="paused")
    assert store.append([first, first, last, last, first]) == [True] * 5
    assert read_all(store, "r1") == first.frames + last.frames
    assert (store.notes("t"), store.turns("t", 1, 1)) == (["n"], ["r1"])


def test_an_append_is_refused_anywhere_but_at_the_end_of_an_active_run(store):
    claim(store, "r1")
    store.append([tokens("r1", 0, "a", opening=Opening(1, False, 0, ""))])
    assert store.append([tokens("r1", 0, "x"), tokens("r1", 2, "x"), tokens("gone", 0, "x")]) == [False] * 3
    assert store.append([tokens("r1", 1, "end", ending="error"), tokens("r1", 2, "late")]) == [True, False]
    assert [event.text for event in frames.decode(read_all(store, "r1"))] == ["a", "end"]


def test_a_key_joins_its_first_run_on_its_own_thread(store):
    claim(store, "r1", key="k")
    store.append([tokens("r1", 0, "a", opening=Opening(1, False, 0, ""), ending="complete")])
    again = claim(store, "r2", key="k")
    assert (again.outcome, again.run, store.thread("t").active) == ("joined", "r1", None)
    assert claim(store, "r3", "other", key="k").outcome == "claimed"
    assert claim(store, "r4", user="bob", key="k").outcome == "foreign"


def test_only_the_owner_or_the_app_may_claim(store):
    whole_run(store, "r1", 1)
    whole_run(store, "r2", 1, thread="the app's", user=None)
    assert claim(store, "r3", user="bob").outcome == "foreign"
    assert claim(store, "r3", "the app's").outcome == "foreign"
    assert claim(store, "r3", user=None).thread.user == "ann"
    for thread in ("t", "the app's", "new"):
        store.assign(thread, "bob")
    assert [thread.id for thread in store.threads("bob", None, 9)] == ["new", "the app's", "t"]
    assert store.threads("ann", None, 9) == []


def test_only_live_runs_count_against_a_user(store):
    claim(store, "dead", "t1", lease=-1)
    whole_run(store, "ended", 1, thread="t2")
    claim(store, "bob's", "t3", "bob")
    assert claim(store, "r1", "t4", max_runs=1).outcome == "claimed"
    assert claim(store, "r2", "t5", max_runs=1).outcome == "crowded"
    assert store.thread("t5") is None


def test_a_lease_runs_out_unless_renewed(store):
    claim(store, "r1", lease=-1)
    assert store.runs(["r1"])[0].expired
    store.renew(["r1", "gone"], 60)
    assert [run and run.expired for run in store.runs(["r1", "gone"])] == [False, None]


def test_halted_names_the_runs_that_should_stop(store):
    whole_run(store, "ended", 1)
    claim(store, "going", "t1")
    claim(store, "cancelled", "t2")
    store.cancel("cancelled")
    store.cancel("gone")
    assert store.halted(["going", "cancelled", "ended", "gone"]) == ["cancelled", "ended", "gone"]
    assert store.runs([]) == store.halted([]) == store.read([]) == []


def test_notes_last_as_long_as_their_turn(store):
    whole_run(store, "r1", 1, ending="paused", notes=["a", "中\n"])
    whole_run(store, "r2", 1, ending="error", notes=["b"], continues=True)
    assert store.notes("t") == ["a", "中\n", "b"]
    whole_run(store, "r3", 2, ending="cancelled", notes=["c"])
    assert store.notes("t") == ["c"]
    whole_run(store, "r4", 2, notes=["d"], continues=True)
    assert store.notes("t") == []


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["new", "continue", "replace"]), st.integers(0, 9)), max_size=9))
def test_turns_are_listed_as_they_were_made_and_replaced(connect, steps):
    store, turns = connect(), []
    for number, (step, place) in enumerate(steps):
        continues = step == "continue" and bool(turns)
        if step == "replace":
            del turns[place:]
        if not continues:
            turns.append([])
        turns[-1].append(f"r{number}")
        whole_run(store, f"r{number}", len(turns), continues=continues)
    for first in range(1, len(turns) + 2):
        for last in range(first - 1, len(turns) + 2):
            assert store.turns("t", first, last) == [run for turn in turns[first - 1 : last] for run in turn]


def test_threads_come_newest_first_in_pages(store):
    names = ["a", "线程", "b:c", "%_'", "z" * 200]
    for number, name in enumerate(names):
        whole_run(store, f"r{number}", 1, thread=name)
    whole_run(store, "again", 2, thread="a")
    whole_run(store, "bob's", 1, thread="x", user="bob")
    seen, cursor = [], None
    while page := store.threads("ann", cursor, 2):
        seen += page
        cursor = page[-1].updated, page[-1].id
    assert [thread.id for thread in seen] == ["a", *reversed(names[1:])]
    assert seen[0].title == "title of r0"
    assert len(store.threads(None, None, 9)) == 6


def test_only_the_holder_deletes_and_then_all_is_gone(store):
    whole_run(store, "r1", 1, ending="paused", notes=["n"])
    whole_run(store, "kept", 1, thread="other")
    claim(store, "holder", key="k")
    store.delete("t", "someone else")
    assert store.thread("t") is not None
    store.delete("t", "holder")
    assert (store.thread("t"), store.runs(["r1", "holder"])) == (None, [None, None])
    assert (store.read([("r1", 0)]), store.notes("t"), store.turns("t", 1, 9)) == ([b""], [], [])
    assert [thread.id for thread in store.threads(None, None, 9)] == ["other"]
    assert claim(store, "r2", user="bob", key="k").outcome == "claimed"
    assert frames.count(read_all(store, "kept")) == 2


TEXT = st.text(min_size=1) | st.sampled_from(["\n\nid: 2\n", "data: x", "\u2028\x85", "\x00", "退货🙂"])


@settings(max_examples=30)
@given(st.lists(st.lists(TEXT, min_size=1, max_size=4), min_size=1, max_size=6))
def test_any_position_gives_exactly_the_rest(connect, batches):
    store, run, texts = connect("shared"), uuid.uuid4().hex, []
    claim(store, run, run)
    for batch in batches:
        assert store.append([tokens(run, len(texts), *batch)]) == [True]
        texts += batch
    for after in range(len(texts) + 1):
        assert read_all(store, run, after) == tokens(run, after, *texts[after:]).frames
    assert [event.text for event in frames.decode(read_all(store, run))] == texts


def test_a_long_run_is_read_in_bounded_pages(store):
    claim(store, "r1")
    appends = [tokens("r1", after, "x" * 2000) for after in range(300)]
    assert all(store.append(appends))
    assert PAGE_BYTES <= len(store.read([("r1", 0)])[0]) < PAGE_BYTES + 3000
    assert read_all(store, "r1") == b"".join(append.frames for append in appends)


def test_racing_claims_have_one_winner(connect):
    name = uuid.uuid4().hex
    workers = [connect(name) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        for thread in map(str, range(10)):
            racing = [pool.submit(claim, each, f"{thread}-{n}", thread) for n, each in enumerate(workers)]
            verdicts = [future.result() for future in racing]
            assert sorted(verdict.outcome for verdict in verdicts) == ["busy"] * 7 + ["claimed"]
            assert len({verdict.run for verdict in verdicts}) == 1


@settings(max_examples=5)
@given(st.lists(st.lists(st.integers(1, 3), min_size=3, max_size=10), min_size=2, max_size=4))
def test_racing_writers_never_share_or_skip_a_position(connect, sizes):
    run = uuid.uuid4().hex
    claim(connect("shared"), run, run)

    def write(writer):
        store, won = connect("shared"), []
        for size in sizes[writer]:
            append = tokens(run, store.runs([run])[0].length, *[f"writer {writer}"] * size)
            won += [append] if store.append([append])[0] else []
        return won

    with ThreadPoolExecutor(4) as pool:
        won = [append for appends in pool.map(write, range(len(sizes))) for append in appends]
    won.sort(key=lambda append: append.after)
    assert [append.after for append in won] == [0] + [append.last for append in won[:-1]]
    assert read_all(connect("shared"), run) == b"".join(append.frames for append in won)


@pytest.mark.parametrize("name", ["a'); DROP TABLE gw_runs; --", "run:r1", "*", "😀 \\"])
def test_ids_are_only_text(store, name):
    whole_run(store, "r1", 1, thread=name, user=name)
    assert [(thread.id, thread.user) for thread in store.threads(name, None, 9)] == [(name, name)]
