"""What a careful developer writes by hand: the `messages` mode, filtered by tag, as SSE frames."""

import json


def options(*, progress=False, subgraphs=False):
    """It subscribes to no more than the graph needs."""
    return {"stream_mode": ["messages", "custom"] if progress else ["messages"], "subgraphs": subgraphs}


def frame(part):
    mode, data = part[-2:]
    if mode == "custom":
        return sse({"type": "data", "value": data})
    chunk, metadata = data
    if chunk.content and "final-answer" in metadata.get("tags", ()):
        return sse({"type": "token", "text": chunk.content, "node": metadata["langgraph_node"]})
    return b""


def sse(event):
    return f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


def turn(message, thread):
    """A graph's input and config."""
    return {"messages": [{"role": "user", "content": message}]}, {"configurable": {"thread_id": thread}}
