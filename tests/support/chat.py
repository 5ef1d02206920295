"""Plays one test graph through any driver, and checks every event on the way.

A test writes its nodes once, as `async def`, and calls runnables through `io`. In the sync styles nothing
really awaits, so the same body runs as a plain function.
"""

import asyncio
import functools
import inspect
import threading
import time

from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

import graphwire
from graphwire.capture.inputs import build_input, build_resume
from graphwire.events import fold, from_json, to_json
from graphwire.testing import Reply, ScriptedModel, Transcript

PATIENCE = 20


def tagged(*replies, **fields):
    return ScriptedModel(*replies, **fields).with_config(tags=["final-answer"])


def _finish(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("A sync node awaited something real.")


def _in_loop():
    return asyncio._get_running_loop() is not None


class IO:
    def __init__(self, asynchronous):
        self.asynchronous = asynchronous

    def node(self, body):
        if self.asynchronous or not inspect.iscoroutinefunction(body):
            return body
        return functools.wraps(body)(lambda *args, **kwargs: _finish(body(*args, **kwargs)))

    def tool(self, body):
        return tool(body.__name__, description=body.__name__)(self.node(body))

    def graph(self, *nodes, state=MessagesState, parallel=False, saver=False, name=None, **options):
        """Nodes in a row, or side by side. A node is a function or a (name, runnable) pair."""
        builder, last = StateGraph(state), START
        for node in nodes:
            label, action = node if isinstance(node, tuple) else (node.__name__, node)
            builder.add_node(label, self.node(action), **options).add_edge(last, label)
            last = START if parallel else label
        return builder.compile(InMemorySaver() if saver else None, name=name)

    def speaker(self, name, model):
        """A node that commits its model's reply."""

        async def speak(state):
            return {"messages": [await self.invoke(model, state["messages"])]}

        return name, speak

    async def invoke(self, runnable, *args, **kwargs):
        return (
            await runnable.ainvoke(*args, **kwargs) if self.asynchronous else runnable.invoke(*args, **kwargs)
        )

    async def batch(self, runnable, inputs):
        return await runnable.abatch(inputs) if self.asynchronous else runnable.batch(inputs)

    async def gather(self, *coroutines):
        if self.asynchronous:
            return await asyncio.gather(*coroutines)
        with ContextThreadPoolExecutor(len(coroutines)) as pool:
            return [future.result() for future in [pool.submit(_finish, each) for each in coroutines]]

    async def result(self, future):
        return await future if self.asynchronous else future.result()

    async def sleep(self, seconds):
        await asyncio.sleep(seconds) if self.asynchronous else time.sleep(seconds)

    async def until(self, flag):
        deadline = time.monotonic() + PATIENCE
        while not flag.is_set():
            assert time.monotonic() < deadline, "The flag was never set."
            await self.sleep(0.002)

    def wait_for(self, flag):
        """A step of a scripted reply. Under `astream`, an agent's model is async even beside sync tools."""
        return lambda: IO(True).until(flag) if _in_loop() else _finish(IO(False).until(flag))

    def lockstep(self, parties):
        """A scripted reply to a prompt `x`: `x1 x2 x3`, each word in step with the other calls'."""
        tasks, threads = asyncio.Barrier(parties), threading.Barrier(parties, timeout=PATIENCE)

        def meet():
            return (tasks if _in_loop() else threads).wait()

        def reply(prompt):
            words = (f"{prompt[-1].content}{ending}" for ending in ("1 ", "2 ", "3"))
            return Reply([piece for word in words for piece in (meet, word)])

        return reply


class Chat:
    """One thread of one graph. `say` and `answer` are all that a stock client could do."""

    def __init__(self, graph, policy):
        self.graph, self.policy, self.thread, self.events = graph, policy, "thread", []

    def record(self, events):
        assert [from_json(to_json(event)) for event in events] == events
        run = Transcript(events, earlier=self.events)
        self.events += events
        return run

    @property
    def values(self):
        return self.graph.get_state({"configurable": {"thread_id": self.thread}}).values

    def answer(self, *values):
        """Answers the pending questions, in order."""
        questions = fold(self.events).turns[-1].questions
        return self.resume({question.id: value for question, value in zip(questions, values, strict=False)})


class LibraryChat(Chat):
    def __init__(self, graph, policy, runner):
        """With an `asyncio.Runner` it uses `astream`; with none, `stream`."""
        super().__init__(graph, policy)
        self.wire, self._runner = graphwire.Wire(graph, policy), runner

    def say(self, text="Hello", **options):
        return self.send(build_input(self.graph, self.policy, text, None), **options)

    def resume(self, answers):
        return self.send(build_resume(answers))

    def run(self, coroutine):
        """Runs a test's own `async def`, in the style of the chat's nodes."""
        return (self._runner.run if self._runner else _finish)(coroutine)

    def reply(self, value):
        return self.send(Command(resume=value))

    def send(self, input, **options):
        return self.record(self.read(input, **options))

    def read(self, input, on_event=lambda event: None, **options):
        """Leaves the loop as soon as `on_event` returns something true."""
        events = []

        def leaves(event):
            events.append(event)
            return on_event(event)

        async def read_async():
            stream = self.wire.astream(input, thread=self.thread, **options)
            async for event in stream:
                if leaves(event):
                    break
            await stream.aclose()

        if self._runner:
            self._runner.run(read_async())
        else:
            any(map(leaves, self.wire.stream(input, thread=self.thread, **options)))
        return events
