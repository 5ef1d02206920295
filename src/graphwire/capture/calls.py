"""Reads LangChain's description of a model call and of its result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from langchain_core.outputs import ChatGeneration, LLMResult
from langgraph.constants import TAG_NOSTREAM

from graphwire.capture import content
from graphwire.capture.signals import Call, CallEnded, Said

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


def mark_of(
    tags: Sequence[str], metadata: Mapping[str, Any], params: Mapping[str, Any], options: Mapping[str, Any]
) -> Literal["nostream", "internal", "structured"] | None:
    if "lc_internal_call" in metadata or "lc_source" in metadata:
        return "internal"
    if TAG_NOSTREAM in tags:
        return "nostream"
    asks_for_json = (
        options.get("ls_structured_output_format")
        or params.get("response_format") not in (None, {"type": "text"})
        or params.get("response_mime_type") == "application/json"
        or (params.get("output_config") or {}).get("format")
    )
    return "structured" if asks_for_json else None


def tool_names(tools: Any) -> Iterator[str]:
    """The names in a list of bound tools. Each provider nests them in its own way."""
    if isinstance(tools, Mapping):
        for key, value in tools.items():
            if key == "name" and isinstance(value, str):
                yield value
            elif key not in _SCHEMA_KEYS:
                yield from tool_names(value)
    elif isinstance(tools, list | tuple):
        for tool in tools:
            yield from tool_names(tool)
    elif isinstance(name := getattr(tools, "name", None) or getattr(tools, "__name__", None), str):
        yield name


def ending(call: Call, result: LLMResult) -> CallEnded:
    generation = next((each for choices in result.generations for each in choices), None)
    if not isinstance(generation, ChatGeneration):
        return CallEnded(call, "done", Said(None, generation.text if generation else ""))
    usage: Mapping[str, Any] = getattr(generation.message, "usage_metadata", None) or {}
    cached = usage.get("total_cost") == 0  # how LangChain marks a reply from its cache
    counts = None
    if "total_tokens" in usage and not cached:
        counts = (usage["input_tokens"], usage["output_tokens"], usage["total_tokens"])
    return CallEnded(call, "done", content.said(generation.message), counts, cached)
