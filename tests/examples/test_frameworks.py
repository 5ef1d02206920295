"""Each framework's example, on a real socket."""

import importlib
import threading
from contextlib import contextmanager

import pytest
from starlette.middleware.gzip import GZipMiddleware
from werkzeug.serving import make_server

from graphwire import Done, Wire
from graphwire.events import check_events
from graphwire.store import frames
from graphwire.testing import Reply, ScriptedModel
from tests.support import lab
from tests.support.client import Client, Reader, refusal, text
from tests.support.servers import in_thread, wait_until

QUESTION = "How long do I have to return an item?"


@contextmanager
def in_wsgi_thread(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


@pytest.fixture(params=["fastapi_stream", "flask_stream", "django_stream"])
def example(request):
    module = importlib.import_module(f"examples.{request.param}")
    host = in_wsgi_thread if "flask" in request.param else in_thread
    with host(module.app) as url, Client(url) as client:
        yield module, client


def test_an_own_route_streams_the_answer(example):
    response = example[1].post("/chat/t1", json={"message": QUESTION})
    events = frames.decode(response.content)
    check_events(events)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert ("30 days" in text(events), events[-1].reason) == (True, "complete")


def test_an_own_route_refuses_a_busy_thread_and_cancels_when_the_client_leaves(example, monkeypatch):
    module, client = example
    model = ScriptedModel(Reply("word " * 9000, delay=0.01)).with_config(tags=["final-answer"])
    wire = Wire(lab.one_node(lambda state: {"messages": [model.invoke("")]}), store="memory")
    monkeypatch.setattr(module, "wire", wire)
    with client.stream("POST", "/chat/t", json={"message": "hi"}) as response:
        reader = Reader(response).until_text("word")
        assert client.post("/chat/t", json={"message": "hi"}).status_code == 409
    wait_until(lambda: wire.store.thread("t").ending)
    events = frames.decode(wire.store.read([(reader.run, 0)])[0])
    check_events(events)
    assert events[-1] == Done("cancelled")


def test_the_api_works_mounted_and_behind_gzip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("API_TOKEN", "secret")
    app = importlib.import_module("examples.fastapi_mount").app
    with in_thread(GZipMiddleware(app, minimum_size=1)) as url, Client(f"{url}/agent") as client:
        assert refusal(client.get("/threads")) == (401, "unauthorized")
        client.headers["authorization"] = "Bearer secret"
        assert refusal(client.get("/nowhere")) == (404, "not_found")
        assert client.get("/openapi.json").json()["servers"] == [{"url": "/agent"}]
        with client.start("t", message=QUESTION) as reader:
            assert "content-encoding" not in reader.response.headers
            check_events(reader.rest())
    assert "30 days" in text(reader.events)
