import dataclasses
import datetime
import decimal
import enum
import json
import tracemalloc
import uuid
from collections import Counter
from http import HTTPMethod, HTTPStatus
from pathlib import Path

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, SecretStr

import graphwire
from graphwire import Data, Done, Error, Message, Policy, Reasoning, SetupError, Token, to_json, to_sse
from graphwire.events import from_json, json_schema, merge_text
from graphwire.events.values import plain
from graphwire.testing import ScriptedModel

ONE_OF_EACH = [
    graphwire.Start("r", "t", 1, "Hi"),
    graphwire.Task("a", "node", "node", "start"),
    graphwire.Stage("s", "a", "retrieve", "done", "", {"hits": 3}),
    graphwire.Citation("c", "a", [{"id": "faq"}]),
    Data("d", "a", None),
    Message("m", "answer", "start"),
    Token("text", "m", "node"),
    Reasoning("why", "m"),
    graphwire.Tool("c1", "a", "search", "running", args={"q": None}),
    graphwire.State({"cart": []}),
    graphwire.Interrupt("i", "Sure?", options=[True, False], approval=True),
    graphwire.Paused(),
    Done("complete", graphwire.Usage(1, 2, 3)),
    Error("graph_error", "Oops", "ref"),
]


def test_a_frame_is_one_line_of_plain_utf8():
    frame = to_sse(Token("你好\n\u2028\u2029\u0085", "m", "n"), 7).decode()
    data = '{"type":"token","text":"你好\\n\\u2028\\u2029\\u0085","message":"m","node":"n"}'
    assert frame == f"id: 7\nevent: token\ndata: {data}\n\n"


def test_the_published_schema_is_current_and_describes_all_fourteen_events():
    schema = json.loads((Path(__file__).parents[2] / "docs/events.schema.json").read_text())
    assert schema == json_schema()
    assert len({event.type for event in ONE_OF_EACH}) == len(schema["anyOf"]) == 14
    for event in ONE_OF_EACH:
        jsonschema.validate(json.loads(to_json(event)), schema)
        assert from_json(to_json(event)) == event
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"type": "done", "reason": "complete", "usage": None}, schema)


def test_events_are_frozen_and_work_with_match():
    match event := Token("text", "m", "n"):
        case Token(text, message="m"):
            assert text == "text"
        case _:
            pytest.fail("no match")
    with pytest.raises(AttributeError):
        event.text = "other"


class Colour(enum.Enum):
    RED = "red"


class Login(BaseModel):
    name: str
    password: SecretStr


@dataclasses.dataclass
class Row:
    name: str
    token: str = dataclasses.field(repr=False)


class Broken(dict):
    def keys(self):
        raise RuntimeError

    __iter__ = keys


NEARLY_PLAIN = [
    *(2**100, 2**5000, decimal.Decimal(1), {3, 1}, Row("ann", "SECRET"), Counter("ab")),
    *(Colour.RED, HTTPStatus.OK, HTTPMethod.GET, {HTTPMethod.GET: 1}, type("Text", (str,), {})("a")),
]


def cycle():
    value = []
    value += [value, value]
    return value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ((1, {2}, float("inf"), decimal.Decimal("1.5"), 10**5000), [1, [2], None, 1.5, "int"]),
        ({1: Colour.RED, None: b"bytes", (1, 2): object()}, {"1": "red", "null": "bytes", "[1,2]": "object"}),
        ([datetime.date(2027, 1, 2), uuid.UUID(int=0)], ["2027-01-02", str(uuid.UUID(int=0))]),
        (Login(name="ann", password="SECRET"), {"name": "ann", "password": "SecretStr"}),
        (Row("ann", "SECRET"), {"name": "ann"}),
        ([ScriptedModel("SECRET"), ValueError("SECRET"), Row], ["ScriptedModel", "ValueError", "type"]),
        (Broken(a=1), "Broken"),
        (cycle(), ["list", "list"]),
        ("\ud83d\ude00 \ud83d", "😀 \ufffd"),
    ],
    ids=range(9),
)
def test_any_value_becomes_plain_data(value, expected):
    assert plain(value) == expected


@given(
    st.recursive(st.from_type(type).flatmap(st.from_type) | st.text(st.characters()), st.lists, max_leaves=5)
)
def test_encoding_never_raises(value):
    event = Data("d", "t", plain(value))
    assert from_json(to_json(event)) == event


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats()
        | st.text(st.characters())
        | st.binary()
        | st.sampled_from(NEARLY_PLAIN),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    )
)
def test_a_list_is_copied_as_a_tuple_is(value):
    assert repr(plain([value])) == repr(plain((value,)))


def test_a_cycle_costs_no_more_memory_than_its_content():
    value = {"text": "x" * 200_000}
    value["self"] = value
    plain({})
    tracemalloc.start()
    copy, peak = plain(value), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (copy["self"], peak < 200_000) == ("dict", True)


@pytest.mark.parametrize("depth", [100, 10_000])
def test_a_deep_value_is_cut_off(depth):
    value = []
    for _ in range(depth):
        value = [value]
    assert b'"list"' in msgspec.json.encode(plain(value))


def test_merging_joins_each_messages_text_but_never_crosses_another_event():
    a, b, stop = (lambda t: Token(t, "a", "n")), (lambda t: Token(t, "b", "n")), Data("d", "t", 1)
    events = [a("1"), b("x"), a("2"), Reasoning("r", "a"), a("3"), b("y"), stop, a("4")]
    assert merge_text(events) == [a("12"), b("xy"), Reasoning("r", "a"), a("3"), stop, a("4")]


def test_a_policy_takes_one_name_as_a_name_and_refuses_what_is_not():
    assert not Policy(tool_details="search_web").shows_tool("search")
    for fields in ({"answer_nodes": None}, {"state_keys": [1]}, {"approval_values": "no"}):
        with pytest.raises(SetupError, match=next(iter(fields))):
            Policy(**fields)
