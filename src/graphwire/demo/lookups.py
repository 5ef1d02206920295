"""The child graph that asks one desk about an order, through a tool."""

import time
import uuid
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from graphwire.demo.faq import Source
from graphwire.demo.models import briefing
from graphwire.demo.words import Language, language_of, phrase
from graphwire.progress import stage

_RECORDS = {
    ("shipping", "A1001", "en"): "Order A1001 left the warehouse on Monday and arrives on Thursday.",
    ("shipping", "A1001", "zh"): "订单 A1001 已于周一出库，预计周四送达。",
    ("shipping", "A1002", "en"): "Order A1002 is being packed and ships tomorrow.",
    ("shipping", "A1002", "zh"): "订单 A1002 正在打包，明天发货。",
    ("billing", "A1001", "en"): "Your Visa card was charged $64 when it shipped.",
    ("billing", "A1001", "zh"): "发货时已从您的 Visa 卡扣款 64 美元。",
    ("billing", "A1002", "en"): "You will be charged $18 when it ships.",
    ("billing", "A1002", "zh"): "发货时将扣款 18 美元。",
}


@tool
def track_parcel(order: str, language: Language) -> str:
    """Says where an order's parcel is."""
    return _ask_desk("shipping", order, language, seconds=0.6)


@tool
def check_payment(order: str, language: Language) -> str:
    """Says whether an order was charged."""
    return _ask_desk("billing", order, language, seconds=0.4)


DESKS = {"shipping": track_parcel, "billing": check_payment}


def _ask_desk(desk: str, order: str, language: Language, seconds: float) -> str:
    label = phrase(desk, language)
    stage(desk, "start", phrase("asking", language, label))
    time.sleep(seconds)  # as a remote service would
    stage(desk, "done", phrase("asked", language, label))
    return _RECORDS.get((desk, order, language)) or phrase("no_record", language, label, order)


class Lookup(TypedDict):
    desk: str
    order: str
    question: str


class _LookupState(Lookup):
    messages: Annotated[list[AnyMessage], add_messages]
    finding: str


def build_lookup(desk: str, model: BaseChatModel) -> Pregel[Any, Any, Any, Any]:
    def request(state: _LookupState) -> dict[str, Any]:
        # Written by code, so that the demo also runs on a model that cannot call tools.
        args = {"order": state["order"], "language": language_of(state["question"])}
        call = ToolCall(id=f"call_{uuid.uuid4().hex}", name=DESKS[desk].name, args=args)
        return {"messages": [AIMessage("", tool_calls=[call])]}

    def summarise(state: _LookupState) -> dict[str, str]:
        # This call has no answer tag, so its text is sent only with `subtask_text`.
        record = Source(id=desk, title=desk, text=state["messages"][-1].text)
        reply = model.invoke([briefing([record]), HumanMessage(state["question"])])
        return {"finding": " ".join(reply.text.replace(f"[{desk}]", "").split())}

    builder = StateGraph(_LookupState)
    builder.add_node(request).add_node("fetch", ToolNode([DESKS[desk]])).add_node(summarise)
    builder.add_edge(START, "request").add_edge("request", "fetch").add_edge("fetch", "summarise")
    return builder.compile(name=desk, checkpointer=False)
