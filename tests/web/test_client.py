"""The browser client, run by Node."""

import json
import os
import random

import pytest

from graphwire import events as ev
from graphwire import fold, to_json
from graphwire.testing import Reply
from hatch_build import ROOT, WEB
from tests.support.commands import run
from tests.web import graphs
from tests.web.record_fixtures import FIXTURES
from tests.web.tools import Gate

pytestmark = pytest.mark.browser

RECORDED = {path.stem: json.loads(path.read_bytes()) for path in sorted(FIXTURES.glob("*.json"))}


@pytest.fixture
def script(node, bundle, tmp_path):
    client = tmp_path / "graphwire.mjs"
    client.write_bytes((bundle / "graphwire.js").read_bytes())

    def run_script(name, input=None, **variables):
        env = {**os.environ, "CLIENT": client.as_uri(), **variables}
        return run(node, name, cwd=ROOT / "tests/web/js", env=env, input=input, timeout=150)

    return run_script


def python_view(events):
    return json.loads(to_json(fold(ev.from_json(json.dumps(event)) for event in events)))


def assert_folds_agree_after_every_event(script, threads):
    all_views = json.loads(script("fold.mjs", json.dumps(threads)))
    for events, views in zip(threads, all_views, strict=True):
        assert views == [python_view(events[: count + 1]) for count in range(len(events))], events


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_thread_folds_to_its_view(name):
    assert python_view(RECORDED[name]["events"]) == RECORDED[name]["view"]


def test_both_folds_agree_on_recorded_threads(script):
    threads = [fixture["events"] for fixture in RECORDED.values()]
    assert {event["type"] for events in threads for event in events} >= {
        "tool",
        "interrupt",
        "error",
        "state",
    }
    assert_folds_agree_after_every_event(script, threads)


def any_event(rng):
    """Few ids and no regard for order, so that events collide in every way."""

    def one(*choices):
        return rng.choice(choices)

    id, task, text = one("a", "b"), one("a", "b", "c"), one("x", "好", "😀 ")
    value, fields = one(None, 0, False, "", [None]), one({}, {"k": None}, {"__proto__": {"k": 1}})
    ending, status = (
        one("waiting", "done", "failed", "cancelled"),
        one("done", "stopped", "retracted", "replaced"),
    )
    return one(
        ev.Start(
            task, "t", 1, one(None, "", text), one(None, id, id), one(None, id), one(None, None, id, "z")
        ),
        ev.Task(
            task,
            text,
            one("node", "graph"),
            one("start", ending),
            one(None, id),
            one(None, id),
            one(None, ""),
        ),
        ev.Stage(
            id, task, one("s", "t"), one("start", "ok", "error", "constructor"), text, one(None, fields)
        ),
        one(ev.Citation(id, task, [value]), ev.Data(id, task, value, one(None, text)), ev.State(fields)),
        ev.Message(id, one("answer", "subtask"), "start", one(None, task)),
        ev.Message(id, "answer", status, task, one("", text) if status == "replaced" else None),
        one(ev.Token(text, id, "n"), ev.Reasoning(text, id)),
        ev.Tool(id, task, text, one("running", ending), None, one(None, fields), value),
        ev.Tool(id, "a", text, "preparing", text),
        ev.Interrupt(id, value, one(None, task), None, one(None, [value]), one(True, False)),
        one(
            ev.Paused(),
            ev.Error("c", text, "r"),
            ev.Done(one("complete", "cancelled"), one(None, ev.Usage(1, 2, 3))),
        ),
    )


def test_both_folds_agree_on_seeded_threads(script):
    rng = random.Random(4)
    threads = [[any_event(rng) for _ in range(60)] for _ in range(120)]
    assert_folds_agree_after_every_event(script, json.loads(to_json(threads)))


def test_the_client_against_a_real_server(script, serve):
    def reply(messages):
        return Reply([Gate()]) if messages[-1].text == "hang" else f"You said {messages[-1].text}"

    url = serve(graphs.chat(reply), auth=lambda request: request.headers.get("authorization"))
    assert "cancels a run" in script("client.test.mjs", SERVER=url)


def test_the_event_types_are_current(node, node_modules):
    generated = run(node, "scripts/event-types.mjs", cwd=WEB)
    assert (WEB / "client/src/events.ts").read_text() == generated, "Run `npm run types` in web/."


def test_the_sources_are_typed_and_formatted(npm, node_modules):
    assert "Prettier code style" in run(npm, "run", "check", cwd=WEB)


def test_the_package_and_the_bundle_pin_the_same_versions():
    client, web = (json.loads((folder / "package.json").read_text()) for folder in (WEB / "client", WEB))
    for kind in ("dependencies", "devDependencies"):
        assert client[kind].items() <= web[kind].items()
        assert all(version[0].isdigit() for version in web[kind].values())
    assert '"resolved"' not in (WEB / "package-lock.json").read_text()
