"""Finds what a turn has committed under the answer key, and nothing that an earlier turn did."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from graphwire.capture import content
from graphwire.capture.signals import Answer, Said

_ANCHORS = 4


class Transcript:
    def __init__(self, key: str | None, anchors: Sequence[str] | None, *, continues: bool) -> None:
        """`anchors` come from the turn's first run. With no `key`, it is chosen by what the graph returns."""
        self._key, self._anchors, self._continues = key, anchors, continues
        self._before: Sequence[Any] = ()
        self._value_before: Any = None
        self._values: Mapping[str, Any] = {}
        self._written: Any = None
        self._from_cache = False
        self._node = ""

    def open(self, values: Mapping[str, Any]) -> list[str]:
        """Takes the state that the run starts from, and returns the anchors of its turn."""
        self._values = values
        value = self._value_before = values.get(self._key or "")
        messages = list(content.as_list(value))
        if self._anchors is not None:
            end = len(messages)
            while end and _anchor(messages, end - 1) not in self._anchors:
                end -= 1
            del messages[end:]
        self._before = messages
        return [_anchor(messages, index) for index in range(len(messages))[-_ANCHORS:]]

    def step(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def update(self, node: str, update: Mapping[str, Any], *, cached: bool) -> None:
        self._key = self._key or ("messages" if "messages" in update else "answer")
        # A node that returns its whole state hands back the last turn's answer, as the same object.
        if self._key in update and update[self._key] is not self._value_before:
            self._written, self._node, self._from_cache = update[self._key], node, cached

    def answer(self, reply_ids: Collection[object]) -> Answer:
        value = self._values.get(self._key or "")
        if isinstance(value, list | tuple):
            return Answer(self._added(value) or self._repeated(reply_ids), self._node, overwrites=False)
        said: list[Said] = []
        changed = self._written is not None or not (self._before and self._before[-1] == value)
        if changed and isinstance(value, str | AIMessage):
            said = [Said(None, value) if isinstance(value, str) else content.said(value)]
        return Answer(said, self._node, overwrites=True)

    def _added(self, messages: Sequence[Any]) -> list[Said]:
        known, added = content.identities(self._before), []
        asked = content.as_message(self._before[-1]) if self._before else None
        for value in reversed(messages):
            message = content.as_message(value)
            if content.identity(value) in known:
                break
            # With no ids to go by, the user's own message marks where the turn began.
            if isinstance(message, HumanMessage) and (asked is None or (not message.id and message == asked)):
                break
            if isinstance(message, AIMessage):
                added.append(content.said(message))
        return added[::-1]

    def _repeated(self, reply_ids: Collection[object]) -> list[Said]:
        """A reply from a cache keeps its id, so it overwrites its earlier copy and adds nothing."""
        last = content.as_message(next(reversed(content.as_list(self._written)), None))
        fresh = last is not None and (last.id in reply_ids or (self._from_cache and not self._continues))
        return [content.said(last)] if fresh and isinstance(last, AIMessage) else []


def _anchor(messages: Sequence[Any], index: int) -> str:
    identity = content.identity(messages[index])
    if isinstance(identity, str):
        return identity
    message = content.as_message(messages[index])
    return f"{index}:{zlib.crc32(ascii(message and message.content).encode())}"
