"""The JSON Schema of the events."""

from typing import Any

import msgspec

from graphwire.events.types import PROTOCOL, Event


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Event)
    for definition in schema["$defs"].values():
        fields = definition["properties"]
        for name, field in fields.items():
            # An absent field is omitted, so null is neither a value nor a default.
            field.pop("default", None)
            if "anyOf" in field:
                (fields[name],) = (choice for choice in field["anyOf"] if choice != {"type": "null"})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Event",
        "description": f"One graphwire event, protocol {PROTOCOL}.",
        **schema,
    }
