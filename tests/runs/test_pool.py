"""The pool behind sync nodes, the store's slow steps and `stream`."""

import multiprocessing
import threading

import pytest

from graphwire.runs.pool import ElasticPool
from tests.support.servers import wait_until

PATIENCE = 30


def test_jobs_past_its_size_wait_their_turn():
    pool, gate = ElasticPool(2, "test", linger=0.01), threading.Event()
    held = [pool.submit(gate.wait, PATIENCE) for _ in range(2)]
    cancelled, failing, last = pool.submit(int), pool.submit(int, "x"), pool.submit(int, "7")
    assert cancelled.cancel()
    gate.set()
    assert [future.result(PATIENCE) for future in (*held, last)] == [True, True, 7]
    with pytest.raises(ValueError, match="'x'"):
        failing.result(PATIENCE)


def test_a_light_load_lets_the_threads_of_a_burst_end():
    pool, together = ElasticPool(8, "test", linger=0.5), threading.Barrier(8)
    burst = [pool.submit(lambda: (together.wait(PATIENCE), threading.current_thread())[1]) for _ in range(8)]
    threads = [future.result(PATIENCE) for future in burst]
    wait_until(lambda: pool.submit(lambda: sum(map(threading.Thread.is_alive, threads)) <= 1).result())


def test_a_thread_is_reused_until_it_is_retired():
    pool = ElasticPool(8, "test", linger=PATIENCE)
    (thread,) = {pool.submit(threading.current_thread).result(PATIENCE) for _ in range(50)}
    pool.retire()
    assert not thread.is_alive()
    assert pool.submit(int, "1").result(PATIENCE) == 1
    pool.retire()


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_does_not_wait_for_its_parents_idle_thread():
    pool = ElasticPool(1, "test", linger=PATIENCE)
    pool.submit(int).result(PATIENCE)
    child = multiprocessing.get_context("fork").Process(target=lambda: pool.submit(int).result(PATIENCE))
    child.start()
    child.join()
    pool.retire()
    assert child.exitcode == 0
