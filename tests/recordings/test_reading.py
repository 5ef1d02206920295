"""A file that was re-saved reads the same. One that was damaged gets its line and its cause."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphwire import fold
from graphwire.recordings import FORMAT, RecordingError, diff, read_recording
from tests.support.caps import capped

RESAVED = {
    "a byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no last newline": bytes.rstrip,
    "blank lines and spaces": lambda data: b"\n" + data.replace(b"\n", b" \t\n\n  "),
    "sorted and escaped": lambda data: "\n".join(
        json.dumps(json.loads(line), sort_keys=True) for line in data.splitlines()
    ).encode(),
}


def lines(edit):
    return lambda data: b"".join(edit(data.splitlines(keepends=True)))


def line_of(data, text):
    return data[: data.index(text)].count(b"\n") + 1


@pytest.fixture
def edited(approval, tmp_path):
    def read(edit):
        (tmp_path / "edited.jsonl").write_bytes(edit(approval.read_bytes()))
        with capped():
            return read_recording(tmp_path / "edited.jsonl")

    return read


@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_file_reads_the_same(approval, edited, how):
    assert edited(RESAVED[how]) == read_recording(approval)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data.decode().encode("utf-16"), "line 1: it is not UTF-8"),
        (lambda data: data.decode().encode("gbk"), "line 2: it is not UTF-8"),
        (lambda data: data[:30], "line 1: the recording is cut off in this line"),
        (lambda data: data[: data.index("请".encode()) + 1], "line 2: the recording is cut off in this line"),
        (lines(lambda all: all[1:]), "line 1: it is not a recording's header"),
        (lines(lambda all: [all[0], all[-1]]), "line 2: .*no terminal event"),
        (lines(lambda all: all[:2] + all[3:]), "line 3: the events are out of order.*is not open"),
        (lines(lambda all: [*all[:4], b"<<<<<<< HEAD\n", *all[4:]]), "line 5: it is not one whole JSON"),
        (
            lines(lambda all: [json.dumps(json.loads(all[0]), indent=2).encode()]),
            "line 1: .*one on each line",
        ),
        (
            lines(lambda all: [all[0], b'{"raw":{"type":"","namespace":[],"data":' + b"[" * 10**5]),
            "line 2: .*deeply",
        ),
        (lambda data: data + data, "it comes after the recording's end"),
        (lambda data: data.replace(b'"type":"task"', b'"type":"chart"'), "line 3: .*'chart'"),
        (lambda data: data.replace(b'"protocol":1', b'"protocol":2'), "line 2: it has protocol 2.*Upgrade"),
    ],
)
def test_a_damaged_file_names_its_line_and_cause(edited, edit, message):
    with pytest.raises(RecordingError, match=f"edited.jsonl.*{message}"):
        edited(edit)


def test_a_newer_format_is_refused_by_name_whatever_else_changed(edited):
    header = json.dumps({"recording": "graphwire", "format": FORMAT + 1, "packages": []})
    with pytest.raises(RecordingError, match=f"line 1: it has format {FORMAT + 1}, which is newer.*Upgrade"):
        edited(lambda data: header.encode())


def test_a_cut_after_any_line_is_noticed_even_at_a_pause(approval, edited):
    for count in range(1, approval.read_bytes().count(b"\n")):
        with pytest.raises(RecordingError, match=f"line {count}: the recording is cut off after this line"):
            edited(lines(lambda all, count=count: all[:count]))


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(RecordingError, match=r"Cannot read .*gone.jsonl: No such file"):
        read_recording(tmp_path / "gone.jsonl")


_index = st.integers(0, 10**6)
_values = st.sampled_from([None, True, -1, 1e308, 10**30, "", "start", "waiting", "retracted", [], {}, ["x"]])
_damage = st.one_of(
    st.tuples(st.just("bytes"), _index, st.integers(0, 9), st.binary(max_size=4)),
    st.tuples(st.sampled_from(["drop", "copy", "move"]), _index, _index, st.none()),
    st.tuples(st.just("field"), _index, _index, _values),
    st.tuples(st.just("borrow"), _index, _index, _index),
)


def damage(data, kind, a, b, value):
    if kind == "bytes":
        return data[: a % len(data)] + value + data[a % len(data) + b :]
    rows = data.splitlines(keepends=True)
    row = rows[a % len(rows)] if kind == "copy" else rows.pop(a % len(rows))
    if kind in ("copy", "move"):
        rows.insert(b % len(rows), row)
    elif kind != "drop":
        with suppress(ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):  # already damaged
            entry = json.loads(row)
            fields = entry["event"] if b % 5 else entry
            name = list(fields)[b % len(fields)]
            fields[name] = value if kind == "field" else json.loads(rows[value % len(rows)])["event"][name]
            row = json.dumps(entry).encode() + b"\n"
        rows.insert(a % (len(rows) + 1), row)
    return b"".join(rows)


@settings(max_examples=600, suppress_health_check=list(HealthCheck))
@given(damages=st.lists(_damage, min_size=1, max_size=3))
def test_any_damage_is_refused_with_a_line_or_is_safe_to_use(approval, edited, damages):
    def edit(data):
        for each in damages:
            data = damage(data, *each)
        return data

    try:
        recording = edited(edit)
    except RecordingError as error:
        assert ", line " in str(error)
    else:
        assert fold(recording.events).status != "running"
        assert not diff(recording, recording)
        assert "The user's view" in str(diff(read_recording(approval), recording))
