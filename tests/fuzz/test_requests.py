"""Whatever a client sends, it gets an answer or a well-formed refusal, and never a server fault."""

import asyncio
import copy
import itertools
import json
from urllib.parse import quote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphwire
from graphwire.errors import BadInput
from graphwire.http.parsing import read_cursor, write_cursor
from tests.support import lab
from tests.support.caps import capped
from tests.support.client import SSE, refusal

FILE = "data:image/png;base64,aGk="
VALID = [
    ("/threads/THREAD/runs", {"message": "hi", "input": {}, "message_id": "m", "replaces": "run_1"}),
    ("/threads/THREAD/runs", {"message": "hi"}),
    ("/threads/known/runs", {"resume": {"0" * 32: True}}),
    ("/threads/known/runs", {"retry": True}),
    ("/threads/known/cancel", {"run": "run_1"}),
    (
        "/ag-ui",
        {
            "threadId": "THREAD",
            "runId": "r",
            "state": {},
            "tools": [],
            "context": [],
            "forwardedProps": {},
            "messages": [
                {"id": "t", "role": "tool", "toolCallId": "c", "content": "{}"},
                {"id": "m", "role": "user", "content": [{"type": "text", "text": "hi"}]},
            ],
        },
    ),
    (
        "/ag-ui",
        {
            "threadId": "known",
            "runId": "r",
            "messages": [],
            "resume": [{"interruptId": "i", "status": "resolved", "payload": {"approved": True}}],
        },
    ),
    (
        "/ai-sdk",
        {
            "id": "THREAD",
            "trigger": "submit-message",
            "messages": [
                {
                    "id": "m",
                    "role": "user",
                    "parts": [
                        {"type": "text", "text": "hi"},
                        {"type": "file", "mediaType": "image/png", "url": FILE},
                    ],
                }
            ],
        },
    ),
    (
        "/ai-sdk",
        {
            "id": "known",
            "messageId": "a",
            "messages": [
                {
                    "id": "a",
                    "role": "assistant",
                    "parts": [
                        {
                            "type": "tool-pay",
                            "toolCallId": "c",
                            "state": "approval-responded",
                            "approval": {"id": "i", "approved": True},
                        }
                    ],
                }
            ],
        },
    ),
]
HUGE = {
    "open arrays": b"[" * 10**6,
    "deep objects": b'{"resume":' * 90_000 + b"1" + b"}" * 90_000,
    "a long number": b'{"resume":{"a":' + b"9" * 10**6 + b"}}",
    "a long exponent": b'{"resume":{"a":1e' + b"9" * 10**6 + b"}}",
    "many keys": json.dumps({"resume": dict.fromkeys(map(str, range(80_000)), 0)}).encode(),
    "many arrays": b'{"resume":{"a":[' + b"[]," * 340_000 + b"[]]}}",
    "escapes": b'{"message":"' + b"\\u0000" * 170_000 + b'"}',
    "spaces": b'{"message":"' + b" " * 10**6 + b'"}',
}

_index = st.integers(0, 10**6)
_odd = st.sampled_from(
    ["", " ", "\0", "\ud800", "\u2028", "../x", "x" * 300, "data:", FILE, "known", 2**70, -1, 1e308]
)
_json = st.recursive(
    _odd | st.none() | st.booleans() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3),
    max_leaves=5,
)
_positions = (
    st.text(max_size=30) | st.text("0123456789-+e_. ٣²", max_size=20) | st.integers(0, 10**20).map(str)
)
_cursors = _positions | st.builds(write_cursor, st.integers(-1, 10**19), st.text(max_size=8))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The app in this thread, where the caps hold. It has one finished run on the thread `known`."""
    store = graphwire.SqliteStore(tmp_path_factory.mktemp("fuzz") / "log.db")
    app = graphwire.Wire(lab.graph, store=store, checkpointer="memory").asgi(auth=graphwire.PUBLIC)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")
    threads = itertools.count()

    def send(method, path, body=b"", **options):
        thread, headers = (
            f"t{next(threads)}",
            {"content-type": "application/json", **SSE, **options.pop("headers", {})},
        )
        path, body = path.replace("THREAD", thread), body.replace(b"THREAD", thread.encode())
        with capped():
            response = runner.run(client.request(method, path, content=body, headers=headers, **options))
        assert response.is_success or refusal(response)[0] < 500, response.text
        assert b'"code":"internal' not in response.content
        return response

    with asyncio.Runner() as runner:
        send.run = send("POST", "/threads/known/runs", b'{"message":"hi"}', headers={"accept": ""}).json()[
            "run"
        ]
        send("GET", f"/runs/{send.run}/events")
        yield send


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(max_examples=500)
@given(st.sampled_from(VALID), st.lists(st.tuples(_index, st.booleans(), _json), min_size=1, max_size=3))
def test_a_body_with_fields_changed_or_dropped(server, valid, changes):
    path, body = copy.deepcopy(valid)
    for index, drop, value in changes:
        if found := list(places(body)):
            holder, key = found[index % len(found)]
            holder.pop(key) if drop else holder.__setitem__(key, copy.deepcopy(value))
    server("POST", path, json.dumps(body).encode())


@settings(max_examples=300)
@given(st.sampled_from(VALID), _index, st.integers(0, 5), st.binary(max_size=5))
def test_a_body_with_damaged_bytes(server, valid, index, length, patch):
    path, body = valid[0], json.dumps(valid[1]).encode()
    at = index % len(body)
    server("POST", path, body[:at] + patch + body[at + length :])


@pytest.mark.parametrize("kind", HUGE)
def test_a_body_that_is_built_to_be_costly(server, kind):
    for path in ("/threads/THREAD/runs", "/ag-ui", "/ai-sdk"):
        server("POST", path, HUGE[kind])


@settings(max_examples=200)
@given(st.binary(min_size=1, max_size=12) | st.text(min_size=1, max_size=300).map(str.encode))
def test_any_id_in_a_path_or_a_key(server, id):
    name = quote(id, safe="").replace(".", "%2E")
    for path in (f"/threads/{name}", f"/runs/{name}/events", f"/ai-sdk/{name}/stream"):
        server("GET", path)
    server("POST", f"/threads/{name}/runs", b'{"retry":true}')
    server("POST", "/threads/known/runs", b'{"retry":true}', headers={"idempotency-key": id})


@settings(max_examples=300)
@given(_positions)
def test_a_position_gives_exactly_the_rest_or_is_refused(server, position):
    path = f"/runs/{server.run}/events"
    frames = server("GET", path).content.split(b"\n\n")
    for options in (
        {"params": {"after": position}},
        {"headers": {"last-event-id": position.encode() or b"x"}},
    ):
        response = server("GET", path, **options)
        if position.isascii() and position.isdigit() and len(position) <= 15:
            assert response.content == b"\n\n".join(frames[int(position) :])
        else:
            assert response.status_code == 400


@settings(max_examples=300)
@given(_cursors, _positions | st.just("5"))
def test_any_page_cursor_and_limit(server, before, limit):
    for path in ("/threads", "/threads/known"):
        server("GET", path, params={"before": before})
        server("GET", path, params={"limit": limit})


@given(st.integers(0, 10**17 - 1), st.text(st.characters(exclude_categories=("Cc", "Cs")), min_size=1))
def test_a_cursor_reads_back_as_it_was_written(updated, thread):
    with capped():
        assert read_cursor(write_cursor(updated, thread)) == (updated, thread)


def test_a_huge_cursor_is_refused():
    with capped(), pytest.raises(BadInput):
        read_cursor("1." + "61" * 10**5 + "x")
