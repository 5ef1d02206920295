"""The graphs that every contender runs. Each function gives one, compiled with no checkpointer."""

import asyncio
import os

from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Send

from bench.served.job import PAYLOAD_MARK, PAYLOADS, Job
from bench.served.model import JobModel

ANSWER = ["final-answer"]
_MODEL = JobModel(streaming=True, tags=ANSWER)


async def report(value):
    """ag-ui-langgraph carries only custom events, and the stream modes only what a writer is given."""
    if os.environ.get("BENCH_PROGRESS") == "event":
        await adispatch_custom_event("progress", value)
    else:
        get_stream_writer()(value)


def _in_a_row(**nodes):
    builder = StateGraph(MessagesState).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes))).compile()


async def _nothing(state):
    return {}


def _answering(model):
    async def answer(state):
        return {"messages": [await model.ainvoke(state["messages"][-1:])]}

    return answer


def _job(state):
    return Job.parse(state["messages"][-1].text)


def chat(model=_MODEL):
    return _in_a_row(route=_nothing, retrieve=_nothing, answer=_answering(model))


def sync_chat():
    def answer(state):
        return {"messages": [_MODEL.invoke(state["messages"][-1:])]}

    return _in_a_row(route=lambda state: {}, retrieve=lambda state: {}, answer=answer)


def openai():
    from langchain_openai import ChatOpenAI

    url = f"{os.environ['BENCH_PROVIDER']}/v1"
    return chat(ChatOpenAI(model="gpt-4.1", base_url=url, api_key="none", streaming=True, tags=ANSWER))


def agent():
    from langchain.agents import create_agent

    async def look_up(order: int) -> str:
        """Finds an order."""
        return f"Order {order} has shipped."

    return create_agent(JobModel(streaming=True, calls_tools=True, tags=ANSWER), [look_up])


def fan_out():
    async def branch(state):
        await report({"mark": PAYLOAD_MARK, "branch": state["number"]})

    builder = StateGraph(MessagesState).add_sequence([branch, ("answer", _answering(_MODEL))])
    builder.add_conditional_edges(
        START, lambda state: [Send("branch", {"number": number}) for number in range(_job(state).size)]
    )
    return builder.compile()


def nested(depth=10):
    graph = chat()
    for _ in range(depth):
        graph = _in_a_row(inner=graph)
    return graph


def progress():
    async def retrieve(state):
        rows = [{"id": row, "score": row / 7, "text": "x" * 64} for row in range(_job(state).size)]
        for page in range(PAYLOADS):
            await report({"mark": PAYLOAD_MARK, "page": page, "rows": rows})

    return _in_a_row(route=_nothing, retrieve=retrieve, answer=_answering(_MODEL))


def steps():
    async def retrieve(state):
        for step in range(_job(state).size):
            await report({"mark": PAYLOAD_MARK, "step": step})
            await asyncio.sleep(0)

    return _in_a_row(route=_nothing, retrieve=retrieve, answer=_answering(_MODEL))


def long_chat():
    """`chat`, which can be told to write a long past at once. Turn by turn, that takes quadratic time."""

    async def route(state):
        if not (job := _job(state)).forget:
            return {}
        earlier = _past(job.size - 1)
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *earlier, state["messages"][-1]]}

    return _in_a_row(route=route, retrieve=_nothing, answer=_answering(_MODEL))


def _past(turns):
    return [kind("".join(Job().words())) for _ in range(turns) for kind in (HumanMessage, AIMessage)]


def payloads_of(graph, job):
    """How many progress payloads a run of that graph writes."""
    return {"progress": PAYLOADS, "fan_out": job.size, "steps": job.size}.get(graph, 0)
