"""Tool calls that share one node never get each other's answers."""

import pytest
from langchain_core.messages import AIMessage
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import IO


def one_tool_node(io, pay, **options):
    model = ScriptedModel(Reply(tool_calls=[call("pay", amount=1), call("pay", amount=2)]))
    return io.graph(io.speaker("ask", model), ("tools", ToolNode([pay], **options)), saver=True)


@pytest.mark.parametrize("slow", [(1, 1), (1, 2), (2, 1), (2, 2)])
def test_two_questions_from_one_tool_node_never_get_each_others_answer(io, library, slow):
    paid, delays = [], list(slow)

    @io.tool
    async def pay(amount: int):
        await io.sleep(0.1 * (amount == delays[0]))
        paid.append((amount, interrupt(amount)))

    chat = library(one_tool_node(io, pay))
    run = chat.say()
    delays.pop(0)
    while run.end.type == "paused":
        run = chat.answer(run.of("interrupt")[0].value)
    assert all(amount == approved for amount, approved in paid)
    assert len(paid) == len(set(paid))
    assert run.end.code == "ambiguous_interrupt"


def test_one_question_from_a_shared_tool_node_is_answered(io, connect):
    paid = []

    @io.tool
    async def pay(amount: int):
        paid.append((amount, interrupt("Sure?") if amount == 2 else None))

    chat = connect(one_tool_node(io, pay))
    chat.say()
    assert chat.answer("yes").cards == [("pay", "done")] * 2
    assert (2, "yes") in paid


def test_an_approval_asked_in_a_wrapper_never_reaches_the_other_call(driver, library):
    io, paid, slow = IO(asynchronous=driver != "stream"), [], [2]

    async def gate(request, execute):
        amount = request.tool_call["args"]["amount"]
        await io.sleep(0.1 * (amount in slow))
        paid.append((amount, interrupt(amount)))

    @io.tool
    async def pay(amount: int):
        return "paid"

    chat = library(one_tool_node(io, pay, wrap_tool_call=io.node(gate), awrap_tool_call=gate))
    run = chat.say()
    slow[:] = [1]
    if run.end.type == "paused":
        run = chat.answer(run.of("interrupt")[0].value)
    assert all(amount == approved for amount, approved in paid)
    assert run.end.code == "ambiguous_interrupt"


def test_sub_agents_that_start_in_another_order_keep_their_own_results(io, library):
    slow = [2]
    child = io.graph(
        ("ask", lambda state: {"messages": [AIMessage(interrupt(state["messages"][0].content))]})
    )

    @io.tool
    async def pay(amount: int):
        await io.sleep(0.1 * (amount in slow))
        return (await io.invoke(child, {"messages": [str(amount)]}))["messages"][-1].content

    chat = library(one_tool_node(io, pay))
    run = chat.say()
    slow[:] = [1]
    for _ in range(4):
        if run.end.type == "paused":
            run = chat.answer(f"for {run.of('interrupt')[0].value}")
    assert [each.content for each in chat.values["messages"] if each.type == "tool"] == ["for 1", "for 2"]
