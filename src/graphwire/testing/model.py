"""A chat model that streams what you script."""

import asyncio
import inspect
import itertools
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall, UsageMetadata
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

Piece = str | AIMessageChunk | float | BaseException | Callable[[], object]
"""A token, a raw chunk, seconds to wait, an error to raise, or a function to call (and await, if async)."""

_WORDS = re.compile(r"\S+\s*|\s+")


def call(name: str, /, **args: Any) -> ToolCall:
    """A tool call for `Reply.tool_calls`. It gets a fresh id each time it is sent."""
    return ToolCall(name=name, args=args, id=None)


@dataclass(frozen=True)
class Reply:
    """One answer: its reasoning, then its text, then its tool calls. A string streams word by word."""

    text: str | Sequence[Piece] = ""
    _: KW_ONLY
    reasoning: str = ""
    tool_calls: Sequence[ToolCall] = ()
    delay: float = 0
    """Seconds before each chunk."""
    error: BaseException | None = None
    """Raised after the text, as when a connection is cut."""
    usage: tuple[int, int] | None = None
    """Input and output tokens."""

    def pieces(self) -> Iterator[Piece]:
        for word in _WORDS.findall(self.reasoning):
            yield AIMessageChunk(content="", additional_kwargs={"reasoning_content": word})
        yield from _WORDS.findall(self.text) if isinstance(self.text, str) else self.text
        if self.error:
            yield self.error
        for index, each in enumerate(self.tool_calls):
            args, id = json.dumps(each["args"], ensure_ascii=False), each["id"] or f"call_{uuid.uuid4().hex}"
            head = tool_call_chunk(name=each["name"], id=id, args=args[: len(args) // 2], index=index)
            yield AIMessageChunk(content="", tool_call_chunks=[head])
            yield AIMessageChunk(
                content="", tool_call_chunks=[tool_call_chunk(args=args[len(args) // 2 :], index=index)]
            )
        if self.usage:
            sent, made = self.usage
            usage = UsageMetadata(input_tokens=sent, output_tokens=made, total_tokens=sent + made)
            yield AIMessageChunk(content="", usage_metadata=usage)


Script = str | Reply | Callable[[list[BaseMessage]], "str | Reply"]


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, then repeats the last. A function is asked for a reply to the prompt."""

    model_name: str = "scripted"
    _script: Iterator[Script] = PrivateAttr()

    def __init__(self, *replies: Script, **fields: Any) -> None:
        super().__init__(**fields)
        self._script = itertools.chain(replies, itertools.repeat(replies[-1] if replies else ""))

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def _steps(
        self, messages: list[BaseMessage]
    ) -> Iterator[ChatGenerationChunk | float | Callable[[], object]]:
        script = next(self._script)
        reply = script(messages) if callable(script) else script
        reply = Reply(reply) if isinstance(reply, str) else reply
        silent = True
        for piece in reply.pieces():
            if isinstance(piece, str | AIMessageChunk):
                if reply.delay:
                    yield reply.delay
                # LangChain writes into each chunk, so a scripted one is copied.
                chunk = (
                    AIMessageChunk(content=piece) if isinstance(piece, str) else piece.model_copy(deep=True)
                )
                silent = False
                yield ChatGenerationChunk(message=chunk)
            elif isinstance(piece, BaseException):
                raise piece
            else:
                yield piece
        if silent:
            yield ChatGenerationChunk(message=AIMessageChunk(content=""))

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        for step in self._steps(messages):
            if isinstance(step, ChatGenerationChunk):
                yield step
            elif callable(step):
                step()
            else:
                time.sleep(step)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for step in self._steps(messages):
            if isinstance(step, ChatGenerationChunk):
                yield step
            elif not callable(step):
                await asyncio.sleep(step)
            elif inspect.isawaitable(result := step()):
                await result

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return generate_from_stream(self._stream(messages))

    async def _agenerate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages))
