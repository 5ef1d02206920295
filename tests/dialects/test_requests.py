"""Settings, headers and bad requests, with no client but HTTP."""

import pytest

import graphwire
from graphwire import SetupError
from graphwire.testing import call
from tests.dialects import graphs
from tests.support import lab
from tests.support.client import Client, refusal
from tests.support.servers import Serve


@pytest.fixture
def client(mount):
    with Client(mount(graphwire.Wire(lab.graph, None, "memory", checkpointer="memory"))) as client:
        yield client


def ag_ui(content="Hi", **fields):
    messages = [{"id": "m", "role": "user", "content": content}]
    return "/ag-ui", {"threadId": "t", "runId": "r", "messages": messages, **fields}


def ai_sdk(*parts, **fields):
    messages = [{"id": "m", "role": "user", "parts": parts or [{"type": "text", "text": "Hi"}]}]
    return "/ai-sdk", {"id": "t", "messages": messages, **fields}


def post(client, request):
    return client.post(request[0], json=request[1])


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (ag_ui(threadId=None), 400, "threadId"),
        (ag_ui(threadId="a/b"), 400, "thread id"),
        (ag_ui(runId="r" * 300), 400, "200 characters"),
        (ag_ui(7), 400, "content"),
        (ag_ui(""), 400, "empty"),
        (ag_ui([{"type": "binary", "filename": "old.bin"}]), 400, "'old.bin'"),
        (ag_ui([{"type": "image", "source": {"type": "file", "value": "file-1"}}]), 400, "'image'"),
        (ag_ui(messages=[], resume=[{"interruptId": "i", "status": "resolved"}]), 409, "nothing to resume"),
        (ag_ui(messages=[], forwardedProps={"retry": True}), 409, "nothing to continue"),
        (ai_sdk(id=7), 400, "id"),
        (ai_sdk(messages=[]), 400, "empty"),
        (ai_sdk(messages=[{"id": "m", "role": "user", "content": "AI SDK 4"}]), 400, "parts"),
        (ai_sdk(trigger="other"), 400, "trigger"),
        (ai_sdk({"type": "data-note", "data": 1}), 400, "'data-note'"),
        (ai_sdk(messages=[{"id": "m", "role": "system", "parts": []}]), 409, "no new message"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, request_, status, words):
    response = post(client, request_)
    assert refusal(response)[0] == status
    assert words in response.json()["detail"]
    assert client.get("/threads").json() == {"threads": []}


def test_the_streams_have_their_protocols_headers_and_endings(client):
    response = post(client, ai_sdk())
    assert response.headers["x-vercel-ai-ui-message-stream"] == "v1"
    assert response.text.endswith("}\n\ndata: [DONE]\n\n")
    for each in (response, post(client, ag_ui(threadId="other"))):
        assert each.headers["content-type"].startswith("text/event-stream")
        assert (each.headers["x-accel-buffering"], "\r" in each.text) == ("no", False)


def test_there_is_nothing_to_resume_before_a_turn_or_after_a_complete_one(client):
    assert client.get("/ai-sdk/t/stream").status_code == 204
    post(client, ai_sdk())
    assert client.get("/ai-sdk/t/stream").status_code == 204
    assert "1: Hi" in client.get("/ai-sdk/t/stream?always=true").text


def test_a_run_id_is_the_native_idempotency_key(client):
    run = client.submit("t", {"idempotency-key": "r"}, message="Native").json()["run"]
    response = post(client, ag_ui())
    assert (run in response.text, "Native" in response.text) == (True, True)
    assert client.get("/threads/t").json()["turns"] == 1


def test_a_thread_that_is_deleted_under_a_reader_ends_its_stream(client, tmp_path):
    path, body = ai_sdk({"type": "text", "text": f"hold {tmp_path}/never"})
    with client.stream("POST", path, json=body) as response:
        lines = response.iter_lines()
        next(line for line in lines if "half" in line)
        client.delete("/threads/t").raise_for_status()
        assert [line for line in lines if line][-2:] == ['data: {"type":"abort"}', "data: [DONE]"]


def test_the_routes_are_described(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/ag-ui", "/ai-sdk", "/ai-sdk/{chat}/stream", "/ai-sdk/{chat}/messages"} <= paths.keys()


@pytest.mark.parametrize("setting", [{"ai_sdk": 5}, {"browser_tools": [len]}, {"attachment_types": None}])
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(SetupError, match=next(iter(setting))):
        graphwire.Wire(lab.graph, None, "memory").asgi(auth=graphwire.PUBLIC, **setting)


def browser_agent():
    return graphs.agent([graphs.time_zone], [call("time_zone")])


def test_serve_takes_the_settings_as_flags(tmp_path):
    flags = "--browser-tool", "time_zone", "--attachment-type", "image/png"
    target = "tests.dialects.test_requests:browser_agent"
    with Serve(tmp_path, target, *flags) as server, Client(server.url) as client:
        file = {"type": "file", "mediaType": "image/gif", "url": "data:,gif"}
        assert post(client, ai_sdk(file)).json()["detail"].endswith("this app takes image/png.")
        assert "pendingToolCallIds" in post(client, ag_ui()).text
