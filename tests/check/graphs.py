"""Each fault as a graph. With `fixed`, it is the same graph with the finding's fix applied."""

import asyncio
import operator
import time
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from graphwire import cite, stage
from graphwire.testing import ScriptedModel
from tests.support.chat import IO, tagged

graph = IO(asynchronous=True).graph
ANSWER = "You have thirty days to return it."
PLAN = "1. Look up the returns policy\n2. Quote the number of days"


class Plain(TypedDict, total=False):
    question: str
    plan: str
    answer: str


class Elsewhere(TypedDict, total=False):
    question: str
    intent: str
    response: str


class Planned(MessagesState):
    plan: str
    notes: Annotated[list, operator.add]


def speaker(model, name="answer"):
    return name, lambda state: {"messages": [model.invoke(state["messages"])]}


def hidden_answer(fixed=False):
    return graph(speaker((tagged if fixed else ScriptedModel)(ANSWER), "chatbot"))


def hidden_answer_passed_on(fixed=False):
    model = (tagged if fixed else ScriptedModel)(ANSWER)
    return graph(
        ("draft", lambda state: {"plan": model.invoke(state["question"]).text}),
        ("sign", lambda state: {"answer": f"{state['plan']} Regards."}),
        state=Plain,
    )


def streaming_off(fixed=False):
    return graph(speaker(tagged(ANSWER, model_name="acme-1", disable_streaming=not fixed)))


def answer_elsewhere():
    return graph(
        (
            "reply",
            lambda state: {"response": "In thirty days.", "intent": "a question about returning things"},
        ),
        state=Elsewhere,
    )


def silent(fixed=False):
    def search(state):
        for page in range(40):
            time.sleep(0.1)
            if fixed:
                stage("search", "running", f"Page {page}")

    return graph(("search", graph(search, name="library")), speaker(tagged(ANSWER)))


def swallowed(fixed=False):
    child = graph(("confirm", lambda state: interrupt("Pay?") and None), saver=not fixed, name="payment")

    def pay(state, config):
        child.invoke(state, config if fixed else {"configurable": {"thread_id": "own"}})

    return graph(pay, speaker(tagged(ANSWER)), saver=True)


def unsaved(fixed=False):
    return graph(("confirm", lambda state: interrupt("Pay?") and None), speaker(tagged(ANSWER)), saver=fixed)


def forgetful_child(fixed=False):
    child = graph(("confirm", lambda state: interrupt("Pay?") and None)).builder
    payment = child.compile(checkpointer=None if fixed else False, name="payment")
    return graph(("pay", payment), speaker(tagged(ANSWER)), saver=True)


def tagged_planner(fixed=False):
    def outline(state):
        return {"plan": (ScriptedModel if fixed else tagged)(PLAN).invoke("Plan it.").text}

    def answer(state):
        return {"messages": [tagged(ANSWER).invoke(f"Do: {state['plan'].splitlines()[0][3:]}")]}

    return graph(outline, answer, state=Planned)


def planner_in_messages(fixed=False):
    return graph(speaker((ScriptedModel if fixed else tagged)(PLAN), "planner"), speaker(tagged(ANSWER)))


def tag_on_the_wrong_call(fixed=False):
    first, second = (ScriptedModel, tagged) if fixed else (tagged, ScriptedModel)
    return graph(
        ("outline", lambda state: {"plan": first(PLAN).invoke("Plan it.").text}),
        ("write", lambda state: {"answer": second(ANSWER).invoke(state["plan"]).text}),
        state=Plain,
    )


def late_sources(fixed=False):
    nodes = [speaker(tagged(ANSWER)), ("sources", lambda state: cite([{"id": "faq-01"}]))]
    return graph(*(reversed(nodes) if fixed else nodes))


def _asks_after(report):
    def confirm(state):
        report()
        interrupt("Pay?")

    return graph(confirm, speaker(tagged(ANSWER)), saver=True)


def timestamped(fixed=False):
    return _asks_after(lambda: stage("check", "done", **{} if fixed else {"at": time.time()}))


def random_id_in_text(fixed=False):
    return _asks_after(lambda: stage("check", "done", f"Request {'one' if fixed else uuid.uuid4()}"))


def blocking(fixed=False):
    async def fetch(state):
        await asyncio.sleep(0.8) if fixed else time.sleep(2.5)

    async def innocent(state):
        await asyncio.sleep(0.9 if fixed else 2.6)

    return graph(("work", graph(innocent, ("slow_fetch", fetch), parallel=True)), speaker(tagged(ANSWER)))


def crunching(fixed=False):
    """One call that never lets go of the GIL, and is as long on a fast machine as on a slow one."""
    began = time.process_time()
    sum(range(10**6))
    size = 1 if fixed else int(2 * 10**6 / (time.process_time() - began))

    async def crunch(state):
        sum(range(size))

    return graph(crunch, speaker(tagged(ANSWER)))


def hostile():
    """Its text would clear the screen, and is Rich markup too."""
    print("noise")
    model = ScriptedModel("\x1b[2J[red]Hi[/red]", model_name="\x1b[31m[bold]m")
    return graph(speaker(model, "chatbot")).builder.compile(InMemorySaver())
