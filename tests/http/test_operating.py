"""What an operator sees: measures, log lines and health."""

import logging
import subprocess
import sys

import pytest
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from graphwire import MemoryStore, StoreUnavailable, Wire
from graphwire.runs import telemetry
from graphwire.testing import ScriptedModel
from tests.http.test_stalls import CutOff
from tests.support import lab
from tests.support.client import refusal
from tests.support.servers import wait_until


class Failing(MemoryStore):
    down = False

    def claim(self, claim):
        return self._unless_down(super().claim, claim)

    def append(self, appends):
        return self._unless_down(super().append, appends)

    def _unless_down(self, step, argument):
        if self.down:
            raise StoreUnavailable from ConnectionError()
        return step(argument)


@pytest.fixture
def measured(monkeypatch):
    """Gives a measure's points by their attributes. A process can set its global provider only once."""
    reader = InMemoryMetricReader()
    provider = MeterProvider([reader], shutdown_on_exit=False)
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: provider)
    monkeypatch.setattr(metrics, "get_meter", provider.get_meter)
    telemetry._meters.cache_clear()

    def points(name):
        (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
        found = [point for each in scope.metrics if each.name == name for point in each.data.data_points]
        return {tuple(point.attributes.values()): point for point in found}

    yield points
    telemetry._meters.cache_clear()


def endings(measured):
    return {kind: point.value for kind, point in measured("graphwire.runs.ended").items()}


def test_nothing_is_measured_until_the_app_sets_a_provider():
    assert telemetry.meters() is None


def test_active_runs_and_endings_by_kind(measured, client, tmp_path):
    with client.start("held", message=f"hold {tmp_path}/never") as reader:
        reader.until_text("half")
        client.turn("a", message="hi")
        client.turn("b", message=f"pay {tmp_path}/paid")
        client.turn("c", message="block badly")
        assert refusal(client.submit("held", message="hi")) == (409, "thread_busy")
        assert measured("graphwire.runs.active")[()].value == 1
        client.post("/threads/held/cancel", json={})
    assert measured("graphwire.runs.active")[()].value == 0
    assert endings(measured) == {
        ("complete",): 1,
        ("paused",): 1,
        ("cancelled",): 1,
        ("error", "graph_error"): 1,
    }


def test_first_token_delay_and_store_latency(measured, client, tmp_path):
    client.turn("a", message="block 0.3")
    (tmp_path / "go").touch()
    client.turn("b", message=f"hold {tmp_path}/go")
    first, delay = (
        measured(f"graphwire.{name}")[()] for name in ("run.time_to_first_token", "delivery.delay")
    )
    appends = measured("graphwire.store.duration")["append", "ok"]
    assert (first.count, delay.count) == (2, appends.count)
    assert first.max >= 0.3, "it includes the graph's work before the model"
    assert delay.max >= 0.004, "it includes the time that text is gathered"
    assert measured("graphwire.store.duration")["claim", "ok"].count == 2


def test_a_lost_run_is_counted_once_and_leaves_the_active_ones(measured, serve, tmp_path):
    store = MemoryStore()
    old = serve(Wire(lab.graph, store=CutOff(store), checkpointer="memory"), {"lease": 3})
    new = serve(Wire(lab.graph, store=store, checkpointer="memory"))
    with old.start("t", message=f"hold {tmp_path}/go") as reader:
        new.replay(reader.run)
        (tmp_path / "go").touch()
        reader.rest()
    assert (endings(measured), measured("graphwire.runs.active")[()].value) == (
        {("error", "worker_lost"): 1},
        0,
    )


def test_a_store_that_is_down_shows_in_health_measures_and_log(measured, serve, tmp_path, caplog):
    store = Failing()
    client = serve(Wire(lab.graph, store=store, checkpointer="memory"), {"lease": 3})
    with client.start("t", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("half")
        store.down = True
        (tmp_path / "go").touch()
        reader.rest()
    for response in (client.get("/healthz"), client.submit("other", message="hi")):
        assert refusal(response) == (503, "store_unavailable")
    assert "store_unavailable: ConnectionError() run=None thread='other' user='ann'" in caplog.text
    assert (endings(measured), measured("graphwire.runs.active")[()].value) == (
        {("error", "store_unavailable"): 1},
        0,
    )
    assert measured("graphwire.store.duration")["append", "unavailable"].count
    store.down = False
    assert client.get("/healthz").status_code == 200


def test_measures_are_taken_for_each_write_and_not_for_each_token(measured):
    model = ScriptedModel("word " * 2000).with_config(tags=["final-answer"])
    events = list(Wire(lab.one_node(lambda state: {"messages": [model.invoke("")]})).stream({"messages": []}))
    assert 0 < measured("graphwire.delivery.delay")[()].count <= len(events)


def test_an_app_that_does_not_use_opentelemetry_never_loads_or_needs_it():
    script = """
import sys
sys.modules["opentelemetry"] = None
import graphwire, graphwire.demo
*_, last = graphwire.Wire(graphwire.demo.graph, store="memory").stream({"messages": ["How do returns work?"]})
assert last.type == "done", last
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_error_s_ref_leads_to_its_run_thread_and_user(client, caplog):
    caplog.set_level(logging.DEBUG, "graphwire")
    start, *_, error = client.turn("t", message="block my-secret")
    wanted = f"ended as error code='graph_error' ref={error.ref} run={start.run} thread='t' user='ann'"
    wait_until(lambda: wanted in caplog.messages)
    assert "my-secret" not in "".join(caplog.messages)
