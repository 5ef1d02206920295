"""How each server is asked for a run, and where its frames hold the answer."""

import uuid

from bench.client import Frame, Request
from bench.served import loop


def new_id() -> str:
    return str(uuid.uuid4())


class Native:
    """graphwire's own, which the floor and the hand-written loop also speak."""

    def start(self, thread: str, message: str) -> Request:
        return Request(f"/threads/{thread}/runs", {"message": message})

    def text(self, frame: Frame) -> str:
        return frame.data["text"] if frame.name == "token" else ""

    def is_error(self, frame: Frame) -> bool:
        return frame.name == "error"


class AgUi:
    def start(self, thread: str, message: str) -> Request:
        return self.run(thread, messages=[{"id": new_id(), "role": "user", "content": message}])

    def run(self, thread: str, **fields) -> Request:
        empty = {"messages": [], "state": {}, "tools": [], "context": [], "forwardedProps": {}}
        return Request("/ag-ui", {"threadId": thread, "runId": new_id(), **empty, **fields})

    def text(self, frame: Frame) -> str:
        return frame.data["delta"] if frame.data["type"] == "TEXT_MESSAGE_CONTENT" else ""

    def is_error(self, frame: Frame) -> bool:
        return frame.data["type"] == "RUN_ERROR"


class AiSdk:
    def start(self, thread: str, message: str) -> Request:
        said = {"id": new_id(), "role": "user", "parts": [{"type": "text", "text": message}]}
        return Request("/ai-sdk", {"id": thread, "messages": [said]})

    def text(self, frame: Frame) -> str:
        return frame.data["delta"] if frame.data["type"] == "text-delta" else ""

    def is_error(self, frame: Frame) -> bool:
        return frame.data["type"] == "error"


class Platform:
    """The API of `langgraph dev`, with its leanest mode that carries tokens."""

    def __init__(self, **options):
        self._options = {"stream_mode": ["messages-tuple", "custom"], "stream_subgraphs": True, **options}

    def start(self, thread: str, message: str) -> Request:
        return self.run(thread, input=loop.turn(message, thread)[0], if_not_exists="create")

    def run(self, thread: str, **fields) -> Request:
        return Request(f"/threads/{thread}/runs/stream", {"assistant_id": "bench", **self._options, **fields})

    def text(self, frame: Frame) -> str:
        streamed = frame.name.partition("|")[0] == "messages" and frame.data[0]["type"] == "AIMessageChunk"
        return frame.data[0]["content"] if streamed else ""

    def is_error(self, frame: Frame) -> bool:
        return frame.name == "error"
