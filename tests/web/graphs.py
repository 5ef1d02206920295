"""Real graphs for the page to show. Only their models are scripted."""

import asyncio
import json
import operator
from typing import Annotated

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy, interrupt

from graphwire import cite, stage
from graphwire.testing import Reply, ScriptedModel, call

RICH = """## Returns

You have **30 days**, as [the policy](https://shop.example/returns) says. Use `returns.create`:

1. Pack the item
2. Print the label
   - on plain paper

```python
def deadline(order):
    return order.delivered + timedelta(days=30)  # <inclusive>
```

| Method | Days |
|:--|--:|
| Card | 5 |
| Voucher | 1 |

> Sale items are final.
"""


def speaker(*replies):
    return ScriptedModel(*replies).with_config(tags=["final-answer"])


def chain(*nodes, **options):
    return StateGraph(MessagesState).add_sequence(nodes).add_edge(START, nodes[0].__name__).compile(**options)


def chat(*replies, docs=(), before=None):
    """Searches, then answers. `before` is awaited in the middle of the search."""
    model = speaker(*replies)

    async def search(state):
        stage("search", "start", "Searching")
        if before:
            await before()
        stage("search", "done", "Searched")
        if docs:
            cite(list(docs))

    async def answer(state):
        stage("answer", "start", "Writing")
        return {"messages": [await model.ainvoke(state["messages"])]}

    return chain(search, answer)


def echo():
    return chat(lambda messages: f"You said {messages[-1].text}")


def retrying(*replies):
    model = speaker(*replies)

    async def answer(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    policy = RetryPolicy(initial_interval=0, jitter=False)
    return StateGraph(MessagesState).add_node(answer, retry_policy=policy).add_edge(START, "answer").compile()


class _Asked(MessagesState):
    given: Annotated[dict, operator.or_]


def asking(**questions):
    """Asks all at once, then replies with the exact values that it was given."""

    def report(state):
        return {"messages": [AIMessage(f"`{json.dumps(state['given'], sort_keys=True)}`")]}

    def asker(name, value):
        return lambda state: {"given": {name: interrupt(value)}}

    builder = StateGraph(_Asked).add_node(report)
    for name, value in questions.items():
        builder.add_node(name, asker(name, value)).add_edge(START, name)
    return builder.add_edge(list(questions), "report").compile()


def paying_agent(paid, *payees, review=None, before=None, **middleware):
    """Calls `pay` for each payee, and notes in `paid` what really ran."""

    @tool
    async def pay(to: str, amount: int) -> str:
        """Pays someone."""
        if before:
            await before()
        paid.append((to, amount))
        return f"Paid {amount} to {to}"

    calls = [call("pay", to=payee, amount=10) for payee in payees]
    model = ScriptedModel(Reply(reasoning="They want a payment.", tool_calls=calls), "All settled.")
    gates = [HumanInTheLoopMiddleware({"pay": review}, **middleware)] if review else []
    return create_agent(model, [pay], middleware=gates)


def research(gate=None):
    """Two desks at once, each a graph with its own thread. The east desk has a graph inside it."""
    hold = [gate] if gate else []

    @tool
    async def fetch(city: str) -> str:
        """Fetches a report."""
        return city

    async def read(state):
        stage("read", "done", "Read the archive")

    def desk(name, inner=None):
        model = ScriptedModel(Reply([f"{name} begins ", *hold, f"and {name} ends"]))

        async def work(state):
            stage("work", "start", f"Working {name}")
            await fetch.ainvoke({"city": name})
            if inner:
                await inner.ainvoke(state)
            await model.ainvoke("Report")

        return chain(work, name="desk")

    desks = {"east": desk("east", chain(read, name="archive")), "west": desk("west")}
    writer = speaker("Both agree.")

    async def gather(state):
        own = {name: {"configurable": {"thread_id": name}, "metadata": {"task_key": name}} for name in desks}
        await asyncio.gather(*(graph.ainvoke(state, own[name]) for name, graph in desks.items()))

    async def answer(state):
        return {"messages": [await writer.ainvoke("Sum up")]}

    return chain(gather, answer)
