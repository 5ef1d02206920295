"""Builds a run's input from MESSAGE and `--input`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from graphwire.cli.target import Target
from graphwire.errors import BadInput


def read_json_option(option: str) -> Any:
    """JSON, or `@path` of a file that holds it."""
    where = f"--input file {option[1:]}" if option.startswith("@") else "--input"
    try:
        value = json.loads(Path(option[1:]).expanduser().read_bytes() if option.startswith("@") else option)
    except OSError as error:
        raise BadInput(f"Cannot read {where}: {error.strerror}. Give its path from {Path.cwd()}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = "is cut off" if error.end == len(error.object) else "is not UTF-8"
        raise BadInput(f"{where} {cause} in line {line}. Save it as UTF-8, and whole.") from error
    except (ValueError, RecursionError) as error:
        if option.startswith("@") and isinstance(error, json.JSONDecodeError):
            raise BadInput(f"{where} {_file_fault(error)}") from error
        raise BadInput(
            f"""{where} is not valid JSON: {error}. Write it as '{{"key": "value"}}', or give @file.json."""
        ) from error
    if value is None:
        raise BadInput(f"{where} is null. For an empty input, write --input '{{}}'.")
    return value


def _file_fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "is empty. Put one JSON value in it, such as {}."
    if "\n" not in error.doc[error.pos :].rstrip() and not error.doc.rstrip().endswith(("}", "]")):
        return f"is not valid JSON: {error}. It looks cut off there, so save it again."
    return f"is not valid JSON: {error}. JSON has double quotes, no comments and no comma before a bracket."


def first_input(target: Target, message: str | None, values: Any) -> Any:
    from graphwire.capture.inputs import build_input, declared_keys

    keys = declared_keys(target.graph)
    if values is not None and not isinstance(values, dict) and (keys or message is not None):
        raise BadInput("""--input must be a JSON object of state keys, such as '{"key": "value"}'.""")
    # LangGraph would drop a misspelt key without a word.
    if keys and (unknown := [key for key in values or () if key not in keys]):
        raise BadInput(f"--input sets {unknown[0]!r}, which the graph does not take. Use: {', '.join(keys)}.")
    if message is None:
        return values
    # `input_keys` binds clients. Whoever runs the graph here owns it.
    policy = dataclasses.replace(target.policy, input_keys=tuple(values or ()))
    input = build_input(target.graph, policy, message, values)
    for key, value in (values or {}).items():
        if not isinstance(input, dict) or input[key] is not value:
            raise BadInput(f"MESSAGE would replace {key!r} of --input. Give one of them, or --message-key.")
    return input
