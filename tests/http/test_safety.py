"""Sign-in, ownership and limits."""

import logging
import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from starlette.authentication import UnauthenticatedUser
from starlette.exceptions import HTTPException

import graphwire
from graphwire import Limits, Policy, SetupError, Wire
from tests.support import lab
from tests.support.client import Client, refusal, text

JSON = {"content-type": "application/json"}


def test_asgi_needs_auth():
    with pytest.raises(TypeError, match="auth"):
        Wire(lab.graph).asgi()
    with pytest.raises(SetupError, match="PUBLIC"):
        Wire(lab.graph).asgi(auth=None)


def test_what_auth_gives_decides_who_is_signed_in(serve):
    users = {
        "text": "7", "number": 7, "object": SimpleNamespace(id=7), "dict": {"id": "7"},
        "none": None, "false": False, "empty": "", "anonymous": UnauthenticatedUser(),
        "true": True, "nameless": object(),
    }  # fmt: skip

    def auth(request):
        if (name := request.headers["x-user"]) not in users:
            raise HTTPException(403, "Not you.", {"x-why": "unknown"})
        return users[name]

    client = serve(auth=auth)
    client.headers["x-user"] = "text"
    client.turn("t", message="hi")
    statuses = {name: client.get("/threads/t", headers={"x-user": name}).status_code for name in users}
    assert list(statuses.values()) == [200] * 4 + [401] * 4 + [500] * 2
    stranger = client.get("/threads", headers={"x-user": "eve"})
    assert (refusal(stranger), stranger.headers["x-why"]) == ((403, "forbidden"), "unknown")
    assert client.get("/healthz", headers={"x-user": "none"}).json() == {"status": "ok"}


def test_to_another_user_a_thread_and_its_runs_look_absent(client, tmp_path):
    key = {"idempotency-key": "k"}
    with (
        client.start("t", key, message=f"hold {tmp_path}/go") as reader,
        Client(client.base_url, "bob") as bob,
    ):
        for path in ("/threads/{}", "/runs/{}/events"):
            absent = bob.get(path.format("unknown"))
            assert bob.get(path.format(reader.run if "runs" in path else "t")).json() == absent.json()
        for response in (
            bob.submit("t", key, message="hi"),
            bob.submit("t", retry=True),
            bob.submit("own", message="hi", replaces=reader.run),
            bob.post("/threads/t/cancel", json={}),
            bob.delete("/threads/t"),
        ):
            assert refusal(response) == (404, "not_found")
        assert bob.get("/threads").json() == {"threads": []}
        (tmp_path / "go").touch()
        assert reader.rest()[-1].reason == "complete"


def test_an_older_checkpoint_thread_is_refused_until_it_is_assigned(serve, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "own.db")) as saver:
        graph = lab.builder.compile(checkpointer=saver)
        graph.update_state({"configurable": {"thread_id": "old"}}, {"messages": ["before"]}, "answer")
        client = serve(wire := Wire(graph))
        assert refusal(client.submit("old", message="hi")) == (404, "not_found")
        assert refusal(client.delete("/threads/old")) == (404, "not_found")
        wire.assign("old", "ann")
        assert text(client.turn("old", message="hi")) == "2: hi"


def test_config_and_context_come_from_the_user_and_input_from_the_policy(serve):
    @dataclass
    class Context:
        plan: str

    class State(MessagesState):
        topic: str
        approved: bool

    def node(state, config, runtime):
        return {
            "messages": [("ai", f"{config['configurable']['who']} {runtime.context.plan} {state['topic']}")]
        }

    async def config(user):
        return {"configurable": {"who": user, "thread_id": "not this one"}}

    graph = StateGraph(State, Context).add_node(node).add_edge(START, "node").compile()
    wire = Wire(graph, Policy(input_keys=["topic"]))
    client = serve(wire, config=config, context=lambda user: Context(f"{user}'s plan"))
    assert text(client.turn("t", message="hi", input={"topic": "tea"})) == "ann ann's plan tea"
    for forged in ({"input": {"approved": True}}, {"config": {}}, {"context": {}}):
        assert refusal(client.submit("t", message="hi", **forged)) == (400, "bad_input")


def test_bad_requests_get_a_problem(client, tmp_path):
    bodies = [
        b"", b"{", b"[]", b"null", b"\xff", b'{"message": "\xff"}', b'{"message": "\\ud800"}',
        b'{"message": ""}', b'{"message": 1}', b'{"message": null}', b'{"resume": {}}', b'{"retry": false}',
        b'{"message": "a", "retry": true}', b'{"retry": true, "replaces": "r"}',
        b'{"resume": {"a": %b}}' % (b"[" * 63 + b"]" * 63), b"[" * 100_000,
    ]  # fmt: skip
    for body in bodies:
        assert refusal(client.post("/threads/t/runs", content=body, headers=JSON)) == (400, "bad_input"), body
    run = client.submit("t", message=f"hold {tmp_path}/never").json()["run"]
    for response in (
        client.submit("x" * 201, message="hi"),
        client.submit("a%0Ab", message="hi"),
        client.submit("t", {"idempotency-key": "k" * 201}, message="hi"),
        *(client.get(f"/runs/{run}/events?after={after}") for after in ("-1", "x", "²", "9" * 30, "999")),
        *(client.get(f"/threads?{query}") for query in ("limit=0", "limit=201", "before=x", "before=é")),
        client.get("/threads/t?before=0"),
    ):
        assert refusal(response) == (400, "bad_input"), response.url
    assert refusal(client.get("/nowhere")) == (404, "not_found")
    assert refusal(client.put("/threads/t")) == (405, "method_not_allowed")
    assert client.head(f"/runs/{run}/events").status_code == 200


def test_a_body_past_the_limit_gets_413_with_or_without_a_length(client):
    body = b'{"message": "%b"}' % (b"x" * (1 << 20))
    for content in (body, iter([body])):
        assert refusal(client.post("/threads/t/runs", content=content, headers=JSON)) == (413, "too_large")


def test_a_web_page_cannot_post_without_asking(client):
    client.turn("t", message="hi")
    page = {"origin": "http://site.test"}
    for path in ("/threads/t/runs", "/threads/t/cancel"):
        plain = client.post(path, content='{"message": "hi"}', headers={**page, "content-type": "text/plain"})
        assert refusal(plain) == refusal(client.post(path, headers=page)) == (415, "not_json")


def test_cors_is_opt_in(serve):
    def allowed(client, origin):
        asking = {"origin": origin, "access-control-request-method": "POST"}
        return client.options("/threads/t/runs", headers=asking).headers.get("access-control-allow-origin")

    opted = serve(cors_origins=["http://app.test"])
    assert allowed(opted, "http://app.test") == "http://app.test"
    assert allowed(opted, "http://site.test") is allowed(serve(), "http://app.test") is None


def test_runs_are_limited_for_each_user_and_each_worker(serve, tmp_path):
    client, hold = serve(limits={"runs_per_user": 2, "runs_per_worker": 3}), f"hold {tmp_path}/never"
    replies = [
        client.submit(f"t{number}", {"x-user": user}, message=hold)
        for number, user in enumerate(["ann", "ann", "ann", "bob", "bob"])
    ]
    assert [reply.status_code for reply in replies] == [201, 201, 429, 201, 429]
    assert (refusal(replies[2]), replies[2].headers["retry-after"]) == ((429, "too_many_runs"), "1")
    client.post("/threads/t0/cancel")
    assert client.submit("t2", message=hold).status_code == 201


@pytest.mark.parametrize("wrong", [{"lease": 0}, {"body_bytes": "1MB"}, {"grace": -1}, {"heartbeat": None}])
def test_a_senseless_limit_is_refused_by_name(wrong):
    with pytest.raises(SetupError, match=next(iter(wrong))):
        Limits(**wrong)


def test_logs_name_the_run_and_never_its_text(serve, caplog):
    caplog.set_level(logging.DEBUG, "graphwire")
    run = serve(auth=lambda request: "ann\nINFO forged").turn("t", message="my secret")[0].run
    assert f"ended as complete run={run} thread='t' user='ann\\nINFO forged'" in caplog.text
    assert "secret" not in caplog.text


def test_the_api_keeps_to_its_description(serve, tmp_path):
    client = serve(auth=graphwire.PUBLIC)
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--max-examples", "15", "--seed", "1", "--generation-database", "none", "--no-color"]
    options += ["--suppress-health-check", "all"]
    # These two bodies are other projects' formats, where a well-formed request may still ask for nothing.
    dialects = '[[operations]]\ninclude-path-regex = "^/(ag-ui|ai-sdk)$"\n'
    (tmp_path / "schemathesis.toml").write_text(f"{dialects}checks.positive_data_acceptance.enabled = false")
    url = str(client.base_url.join("/openapi.json"))
    result = subprocess.run([*command, url, *options], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
