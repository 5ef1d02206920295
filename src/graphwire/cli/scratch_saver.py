"""A checkpointer that lasts for one command, so that a graph without one can pause and resume."""

from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphwire.capture.checkpoints import has_saver
from graphwire.capture.internals import Graph


class _Lenient(JsonPlusSerializer):
    """A graph that never had a checkpointer may hold a client or a lock in its state, and must still run."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[int, Any] = {}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        try:
            return super().dumps_typed(obj)
        except Exception:
            self._kept[id(obj)] = obj
            return "kept", b"%d" % id(obj)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return self._kept[int(data[1])] if data[0] == "kept" else super().loads_typed(data)


def scratch_saver(graph: Graph) -> InMemorySaver | None:
    """None if the graph has a checkpointer of its own."""
    return None if has_saver(graph) else InMemorySaver(serde=_Lenient())
