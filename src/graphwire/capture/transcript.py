"""Finds what a turn has committed under the answer key, and nothing that an earlier turn did."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from graphwire.capture import content
from graphwire.capture.signals import Answer, Said, Stepped

_ANCHORS = 4


class Transcript:
    def __init__(self, key: str | None, anchors: Sequence[str] | None, *, continues: bool) -> None:
        """`anchors` come from the turn's first run. With no `key`, it is chosen by what the graph returns."""
        self._key, self._anchors, self._continues = key, anchors, continues
        self._before: Sequence[Any] = ()
        self._value: Any = None
        self._written: Any = None
        self._from_cache = False
        self._writer = ""
        self._steps = 0
        self._latest: object = None
        """The last AI message's identity, or the one value that the key holds."""
        self._latest_at = "", -1
        """The node and the step that put it there."""

    def open(self, values: Mapping[str, Any]) -> list[str]:
        """Takes the state that the run starts from, and returns the anchors of its turn."""
        messages = list(content.as_list(values.get(self._key or "")))
        if self._anchors is not None:
            end = len(messages)
            while end and _anchor(messages, end - 1) not in self._anchors:
                end -= 1
            del messages[end:]
        self._before = messages
        return [_anchor(messages, index) for index in range(len(messages))[-_ANCHORS:]]

    def update(self, node: str, update: Mapping[str, Any], *, cached: bool) -> None:
        self._key = self._key or ("messages" if "messages" in update else "answer")
        if self._key in update:
            self._written, self._writer, self._from_cache = update[self._key], node, cached

    def step(self, values: Mapping[str, Any]) -> Stepped:
        value = self._value = values.get(self._key or "")
        latest = _last_reply(value) if isinstance(value, list | tuple) else value
        changed = self._steps > 0 and latest is not self._latest and latest != self._latest
        if changed:
            self._latest_at = self._writer, self._steps
        self._latest, self._steps = latest, self._steps + 1
        return Stepped(values, self._steps == 1, value if changed and isinstance(value, str) else None)

    def answer(self, produced: Collection[object]) -> Answer:
        value, (node, step) = self._value, self._latest_at
        node = node or self._writer
        if isinstance(value, list | tuple):
            return Answer(self._added(value) or self._repeated(produced), node, step, overwrites=False)
        said: list[Said] = []
        if isinstance(value, str | AIMessage):
            again = self._is_cache_hit or (value if isinstance(value, str) else value.id) in produced
            if again or list(self._before) != [value]:
                said = [Said(None, value) if isinstance(value, str) else content.said(value)]
        return Answer(said, node, step, overwrites=True)

    @property
    def _is_cache_hit(self) -> bool:
        """On a resume, LangGraph also calls a finished sibling's update cached."""
        return self._from_cache and not self._continues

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

    def _repeated(self, produced: Collection[object]) -> list[Said]:
        """A reply from a cache keeps its id, so it overwrites its earlier copy and adds nothing."""
        last = content.as_message(next(reversed(content.as_list(self._written)), None))
        fresh = isinstance(last, AIMessage) and (last.id in produced or self._is_cache_hit)
        return [content.said(last)] if last and fresh else []


def _last_reply(messages: Sequence[Any]) -> object:
    replies = (each for each in reversed(messages) if isinstance(content.as_message(each), AIMessage))
    return next(map(content.identity, replies), None)


def _anchor(messages: Sequence[Any], index: int) -> str:
    identity = content.identity(messages[index])
    if isinstance(identity, str):
        return identity
    message = content.as_message(messages[index])
    return f"{index}:{zlib.crc32(ascii(message and message.content).encode())}"
