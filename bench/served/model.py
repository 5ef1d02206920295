"""The cheapest model that streams. Any work of its own would raise the floor and flatter every ratio."""

import asyncio
import time
import uuid
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, HumanMessage
from langchain_core.outputs import ChatGenerationChunk

from bench.served.job import Job, stamp

CALLS_PER_ROUND = 5
_GATE_POLL = 0.25


class JobModel(BaseChatModel):
    streaming: bool
    """True makes LangChain stream it even when nobody listens, as on the floor."""
    calls_tools: bool = False

    @property
    def _llm_type(self):
        return "job"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, *args, **kwargs):
        raise NotImplementedError("This model only streams.")

    def _stream(self, messages, *args, **kwargs):
        for step in self._steps(messages):
            if type(step) is float:
                time.sleep(step)
            else:
                yield step

    async def _astream(self, messages, *args, **kwargs):
        for step in self._steps(messages):
            if type(step) is float:
                await asyncio.sleep(step)
            else:
                yield step

    def _steps(self, messages):
        """Chunks, and the seconds to wait between them."""
        since = next(n for n, message in enumerate(reversed(messages)) if isinstance(message, HumanMessage))
        job = Job.parse(messages[-1 - since].text)
        if self.calls_tools and since < job.size * (CALLS_PER_ROUND + 1):
            return _tool_calls()
        return _timed(job) if job.pace or job.gate or job.stamped else map(text_chunk, job.words())


def text_chunk(text, **fields):
    return ChatGenerationChunk(message=AIMessageChunk(content=text, **fields))


def _timed(job):
    if job.gate:
        with open(f"{job.gate}.waiting", "a") as waiting:
            waiting.write(".")
        while not Path(job.gate).exists():
            yield _GATE_POLL
    # Like a real provider, it keeps to its own clock: a server that falls behind cannot slow it down.
    began = time.monotonic() + job.thinking
    for position, word in enumerate(job.words(), 1):
        due = began + position * job.pace
        if job.pace:
            yield max(due - time.monotonic(), 0.0)
        yield text_chunk(stamp(position - 1, min(due, time.monotonic())) if job.stamped else word)


def _tool_calls():
    for index in range(CALLS_PER_ROUND):
        head = {"name": "look_up", "id": f"call_{uuid.uuid4().hex}", "args": '{"order": '}
        for fragment in (head, {"args": f"{index}}}"}):
            yield text_chunk("", tool_call_chunks=[{**fragment, "index": index}])
