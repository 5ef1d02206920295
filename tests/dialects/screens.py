"""What a turn looks like: by the native fold, and by each client's own messages, in the same terms."""

import itertools
import json

from msgspec import to_builtins

from graphwire import Data


def _without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def native(turn):
    return {
        "status": turn.status,
        "error": turn.error and turn.error.message,
        "texts": {m.id: (m.text, m.role, m.task, m.status) for m in turn.messages if m.text},
        "reasoning": {m.id: m.reasoning for m in turn.messages if m.reasoning},
        "tools": {t.id: (t.name, _tool_status(t.status), t.args, t.result) for t in turn.tools},
        "tasks": {t.id: (t.name, t.status, t.task, t.key) for t in turn.tasks},
        "steps": {s.id: _without(to_builtins(s), "type", "id") for s in turn.steps},
        "sources": turn.sources,
        "data": {part.id: part.value for part in turn.parts if isinstance(part, Data)},
        "questions": {q.id: (q.value, q.options) for q in turn.questions},
        "usage": turn.usage and turn.usage.total_tokens,
    }


def _tool_status(status):
    return status if status in ("done", "failed", "cancelled") else "open"


def _blank(**fields):
    kinds = "texts", "reasoning", "tools", "tasks", "steps", "data", "questions"
    return {"sources": [], **{kind: {} for kind in kinds}, **fields}


def ai_sdk(message, error):
    about = message["metadata"]
    screen = _blank(status=about["status"], error=error, usage=about.get("usage", {}).get("totalTokens"))
    for part in message["parts"]:
        _add_part(screen, part)
    return screen


def _add_part(screen, part):
    ours, data = part.get("providerMetadata", {}).get("graphwire"), part.get("data")
    assert part.get("state") != "streaming"
    match part["type"].split("-", 1):
        case ["text"]:
            before = screen["texts"].get(ours["id"], [""])[0]
            screen["texts"][ours["id"]] = (
                before + part["text"],
                ours["role"],
                ours.get("task"),
                ours["status"],
            )
        case ["reasoning"]:
            screen["reasoning"][ours["id"]] = screen["reasoning"].get(ours["id"], "") + part["text"]
        case ["tool", name]:
            _add_tool(screen, name, part)
        case ["source", _]:
            screen["sources"].append(ours["doc"])
        case ["data", "task"]:
            screen["tasks"][part["id"]] = data["name"], data["status"], data.get("task"), data.get("key")
        case ["data", "stage"]:
            screen["steps"][part["id"]] = data
        case ["data", "interrupt"] if data["pending"]:
            screen["questions"][data["id"]] = data["value"], data.get("options")
        case ["data", name] if name not in ("interrupt", "state"):
            screen["data"][part["id"]] = data


_STATES = {
    "done": ["output-available"],
    "failed": ["output-error"],
    "cancelled": ["output-error", "output-denied"],
}


def _add_tool(screen, name, part):
    status = _tool_status(part["toolMetadata"]["status"])
    assert part["toolCallId"] not in screen["tools"]
    assert status == "open" or part["state"] in _STATES[status]
    screen["tools"][part["toolCallId"]] = (
        name,
        status,
        part.get("input"),
        part.get("output") if status == "done" else None,
    )
    if part["state"] == "approval-requested":
        question = part["approval"]["descriptor"]
        screen["questions"][question["id"]] = question["value"], question.get("options")


def ag_ui(messages, events, interrupts):
    """`messages` follow one user message. `events` are all that the client heard of that turn."""
    end = events[-1]
    endings = {"success": "done", "interrupt": "paused", "cancelled": "cancelled", None: "error"}
    usages = {start["metadata"]["run"]: end.get("usage") for start, end in _runs(events)}
    screen = _blank(
        status="paused"
        if end.get("outcome", {}).get("pendingToolCallIds")
        else endings[end.get("outcome", {}).get("type")],
        error=end.get("message"),
        usage=sum(usage[0]["totalTokens"] for usage in usages.values() if usage)
        if any(usages.values())
        else None,
    )
    assert len({message["id"] for message in messages}) == len(messages)
    for message in messages:
        _add_message(screen, message)
    for event in events:
        about = event.get("metadata")
        if event["type"].startswith(("STEP_", "SUBAGENT_")):
            screen["tasks"][about["task"]] = (
                about["name"],
                about["status"],
                about.get("parent"),
                about.get("key"),
            )
        elif event["type"] == "CUSTOM":
            screen["data"][about["id"]] = event["value"]
    if screen["status"] == "paused":
        screen["questions"] = {
            q["id"]: (q["metadata"]["value"], q["metadata"].get("options")) for q in interrupts
        }
    return screen


def _runs(events):
    """The first and last event of each response that got to its end."""
    edges = [event for event in events if event["type"].startswith("RUN_")]
    return [(a, b) for a, b in itertools.pairwise(edges) if a["type"] == "RUN_STARTED" != b["type"]]


def _add_message(screen, message):
    about = message.get("metadata")
    match message:
        case {"role": "assistant", "toolCalls": [{"id": id, "function": function}]}:
            screen["tools"][id] = function["name"], "open", _loads(function["arguments"]), None
        case {"role": "assistant"}:
            screen["texts"][message["id"]] = (
                message["content"],
                about["role"],
                about.get("task"),
                about["status"],
            )
        case {"role": "reasoning"}:
            screen["reasoning"][message["id"].removeprefix("reasoning-")] = message["content"]
        case {"role": "tool", "toolCallId": id}:
            name, status, args, _ = screen["tools"][id]
            assert status == "open"
            result = message["content"] or None if about["status"] == "done" else None
            screen["tools"][id] = name, about["status"], args, result
        case {"activityType": "stage"}:
            screen["steps"][message["id"]] = message["content"]
        case {"activityType": "citation"}:
            screen["sources"] += message["content"]["docs"]
        case _:
            raise AssertionError(f"The turn has a stray message: {message}")


def _loads(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def assert_same(screen, turn, told):
    """`told` gives, by card, the arguments and result that the user knows although the card hides them."""
    expected = native(turn)
    for id, (name, status, args, result) in expected["tools"].items():
        known_args, known_result = told.get(id, ({}, None))
        expected["tools"][id] = name, status, known_args if args is None else args, result or known_result
    different = {key: (screen[key], value) for key, value in expected.items() if screen[key] != value}
    assert not different, f"What the client shows, then the native fold: {different}"
    if not expected["reasoning"]:  # which lets a later message begin its text first
        assert list(screen["texts"]) == list(expected["texts"])
