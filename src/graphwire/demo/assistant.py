"""The demo's graph.

    retrieve → guard → answer → file_claim (for a warranty claim; always fails)
                 ├→ look_up × 2 → answer   (for an order number)
                 └→ a fixed reply          (when closing the account is rejected)

The nodes are plain functions, which both drivers can run: under `astream` each gets a worker thread.
"""

import operator
import re
import time
from typing import Annotated, Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command, Overwrite, Send, interrupt

from graphwire.demo.faq import Source, search_faq
from graphwire.demo.lookups import DESKS, Lookup, build_lookup
from graphwire.demo.models import ExtractiveModel, briefing, provider_model
from graphwire.demo.words import language_of, phrase
from graphwire.progress import cite, stage

_CLOSES_ACCOUNT = re.compile(
    r"\b(clos|delet|deactivat|cancel|terminat|remov|eras)\w*( \w+){0,2} account\b"
    r"|注销|销户|(删除|关闭).{0,4}[账帐][户号]",
    re.IGNORECASE,
)
_FILES_CLAIM = re.compile(r"\b(file|submit|open)( \w+){0,3} claim\b|提交.{0,4}保修", re.IGNORECASE)
_ORDER_NUMBER = re.compile(r"\bA\d{4}\b", re.IGNORECASE | re.ASCII)
_STEP_SECONDS = 0.2  # long enough to see a step at work


class State(MessagesState):
    sources: list[Source]
    findings: Annotated[list[str], operator.add]


def _question(state: State) -> str:
    return next((m.text for m in reversed(state["messages"]) if isinstance(m, HumanMessage)), "")


def _order_in(question: str) -> str | None:
    return found[0].upper() if (found := _ORDER_NUMBER.search(question)) else None


def retrieve(state: State) -> dict[str, Any]:
    question = _question(state)
    language = language_of(question)
    stage("retrieve", "start", phrase("searching", language))
    time.sleep(_STEP_SECONDS)
    sources = search_faq(question)
    stage("retrieve", "done", phrase("found", language, len(sources)), hits=len(sources))
    if sources:
        cite(sources)
    return {"sources": sources, "findings": Overwrite([])}


def guard(state: State) -> Command[Literal["answer", "look_up", "__end__"]]:
    question = _question(state)
    language = language_of(question)
    stage("guard", "start", phrase("checking", language))
    time.sleep(_STEP_SECONDS)
    if not _CLOSES_ACCOUNT.search(question):
        stage("guard", "done", phrase("safe", language))
    elif interrupt({"question": phrase("confirm", language), "options": ["approve", "reject"]}) == "approve":
        stage("guard", "done", phrase("approved", language))
    else:
        stage("guard", "done", phrase("rejected", language))
        return Command(update={"messages": [AIMessage(phrase("kept", language))]}, goto="__end__")
    if order := _order_in(question):
        return Command(goto=[Send("look_up", Lookup(desk=d, order=order, question=question)) for d in DESKS])
    return Command(goto="answer")


def file_claim(state: State) -> None:
    stage("claim", "start", phrase("filing", language_of(_question(state))))
    time.sleep(_STEP_SECONDS)
    raise ConnectionError("The demo's claims service is down on purpose. Only the log holds this text.")


def _after_answer(state: State) -> str:
    return "file_claim" if _FILES_CLAIM.search(_question(state)) else END


class _ModelNodes:
    def __init__(self, model: BaseChatModel, name: str | None) -> None:
        self._name = name
        self._writer = model.with_config(tags=["final-answer"])
        self._lookups = {desk: build_lookup(desk, model) for desk in DESKS}

    def look_up(self, state: Lookup, config: RunnableConfig) -> dict[str, Any]:
        desk, thread = state["desk"], config["configurable"]["thread_id"]
        # A child with its own thread id is one whose progress LangGraph's own stream loses.
        own = RunnableConfig(configurable={"thread_id": f"{thread}:{desk}"}, metadata={"task_key": desk})
        return {"findings": [self._lookups[desk].invoke(state, own)["finding"]]}

    def answer(self, state: State) -> dict[str, Any]:
        question, sources = _question(state), state["sources"]
        language = language_of(question)
        if order := _order_in(question):
            title, text = phrase("order", language, order), " ".join(state["findings"])
            sources = [Source(id=order, title=title, text=text), *sources]
            cite(sources[:1])
        label = self._name or phrase("offline", language)
        stage("answer", "start", phrase("writing", language, label))
        reply = self._writer.invoke([briefing(sources), *state["messages"]])
        stage("answer", "done", phrase("written", language, label))
        return {"messages": [reply]}


def build(model_name: str | None = None) -> Pregel[Any, Any, Any, Any]:
    """The assistant, on the model that `init_chat_model` gives for this name, or else offline."""
    nodes = _ModelNodes(provider_model(model_name) if model_name else ExtractiveModel(), model_name)
    builder = StateGraph(State).add_sequence([retrieve, guard])
    builder.add_node(nodes.look_up, input_schema=Lookup).add_node(nodes.answer).add_node(file_claim)
    builder.add_edge(START, "retrieve").add_edge("look_up", "answer")
    builder.add_conditional_edges("answer", _after_answer, ["file_claim", END])
    return builder.compile(name="support", checkpointer=InMemorySaver())
