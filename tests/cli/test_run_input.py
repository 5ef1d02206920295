import pytest
from langgraph.func import entrypoint
from langgraph.graph import MessagesState

from graphwire import BadInput, Policy, SetupError
from graphwire.cli.run_input import first_input, read_json_option
from graphwire.cli.target import Target
from tests.cli.graphs import Plain, parallel


def target(state=Plain, **policy):
    return Target(parallel(lambda state: None, state=state).compile(), Policy(**policy))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_and_powershell_save_it(tmp_path, encoding):
    (tmp_path / "in.json").write_text('{\r\n\t"topic": "茶"\r\n}\r\n', encoding=encoding)
    assert read_json_option(f"@{tmp_path / 'in.json'}") == {"topic": "茶"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"topic": "tea', "not valid JSON: Unterminated string starting at: line 2"),
        (b'{\n"a": 1,\n"b": [1,', "line 3.*cut off"),
        ('{\n"topic": "茶'.encode()[:-1], "is cut off in line 2"),
        (b'{\n// why\n"a": 1\n}', "line 2.*no comments"),
        (b"", "is empty"),
        ('{"topic": "café"}'.encode("cp1252"), "not UTF-8 in line 1. Save it as UTF-8"),
        (b"null", "is null"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "in.json").write_bytes(content)
    with pytest.raises(BadInput, match=f"in.json.*{cause}"):
        read_json_option(f"@{tmp_path / 'in.json'}")


def test_bad_json_names_the_place_and_the_form():
    with pytest.raises(BadInput, match=r"line 1 column 2.*@file.json"):
        read_json_option("{topic: tea}")


def test_input_is_not_bound_by_input_keys():
    assert first_input(target(), "Why?", {"topic": "tea"}) == {"question": "Why?", "topic": "tea"}


def test_an_entrypoint_takes_any_json():
    assert first_input(Target(entrypoint()(lambda numbers: sum(numbers)), Policy()), None, [1, 2]) == [1, 2]


@pytest.mark.parametrize(
    ("message", "values", "cause"),
    [
        (None, {"topik": "tea"}, "'topik'.*question, topic"),
        (None, ["tea"], "must be a JSON object"),
        ("Why?", {"question": "How?"}, "would replace 'question'"),
    ],
)
def test_input_that_would_be_dropped_is_refused(message, values, cause):
    with pytest.raises(BadInput, match=cause):
        first_input(target(), message, values)


def test_a_message_with_nowhere_to_go_names_the_flag():
    with pytest.raises(SetupError, match="--message-key"):
        first_input(target(MessagesState, message_key="prompt"), "Why?", None)
