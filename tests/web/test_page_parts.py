"""Markdown, tools, reasoning and sub-tasks."""

import re

import pytest
from langchain_core.messages import AIMessage
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send
from playwright.sync_api import expect

from graphwire import Policy, stage
from graphwire.testing import Reply
from tests.web import graphs
from tests.web.tools import Gate
from tests.web.ui import answers, ask, button, ends, send

pytestmark = pytest.mark.browser

BLOCKS = "blocks => blocks.map((block) => block.outerHTML)"


def test_markdown_is_drawn_while_it_streams(show):
    gate = Gate()
    cut = graphs.RICH.index(" days**")
    reply = Reply([graphs.RICH[:cut], gate, graphs.RICH[cut:]])
    page = show(graphs.chat(reply), permissions=["clipboard-read", "clipboard-write"])
    send(page)
    expect(answers(page).locator("strong")).to_have_text("30")
    expect(answers(page)).not_to_contain_text("*")
    heading = page.get_by_role("heading", name="Returns").element_handle()

    gate.open()
    ends(page, "done")
    expect(answers(page).locator("ol > li")).to_have_count(2)
    expect(answers(page).locator("td[align=right]")).to_have_text(["5", "1"])
    expect(answers(page).locator(".hljs-keyword")).to_have_text(["def", "return"])
    assert heading.evaluate("heading => heading.isConnected"), "a finished block was drawn again"
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == graphs.RICH.split("```")[1][7:-1]


def test_a_streamed_answer_equals_the_same_answer_loaded_whole(show):
    text = (
        graphs.RICH + "\n1. loose\n\n2. list\n\nTitle\n===\n\n- [x] done\n\nSee [it][a].\r\n#tag &amp; 😀\n"
    )
    page = show(graphs.chat(Reply(list(text), delay=0.002), Reply([text, 0.1, "\n[a]: https://a.example\n"])))
    ask(page)
    ask(page, turns=2)
    expect(answers(page).last.get_by_role("link", name="it", exact=True)).to_be_attached()
    streamed = page.locator(".markdown > div > *").evaluate_all(BLOCKS)
    page.reload()
    ends(page, "done", turns=2)
    assert page.locator(".markdown > div > *").evaluate_all(BLOCKS) == streamed


@pytest.mark.parametrize(
    ("head", "line", "tail", "selector"),
    [
        ("```python\n", "item{} = None\n", "```\n", "pre"),
        ("", "1. item{}\n", "", "li"),
        ("| a | b |\n|-|-|\n", "| item{} | x |\n", "", "td:first-child"),
        ("", "item{} is here. ", "", "p"),
        ("", "item{}😀", "", "p"),
    ],
)
def test_one_very_long_block_is_drawn_in_pieces_and_loses_nothing(show, head, line, tail, selector):
    gate = Gate()
    body = "".join(line.format(number) for number in range(900))
    page = show(graphs.chat(Reply([head + body, gate, f"{tail}\n\n# End"])))
    send(page)
    expect(answers(page)).to_contain_text("item899")
    gate.open()
    expect(answers(page).locator("h1")).to_have_text("End")
    assert answers(page).locator(".continued").count() > 1
    shown = "".join(answers(page).locator(selector).all_text_contents())
    assert re.findall(r"item(\d+)", shown) == [str(number) for number in range(900)]
    assert shown.count("😀") == body.count("😀")
    numbers = (
        answers(page)
        .locator("ol")
        .evaluate_all("all => all.map((ol) => [ol.start, ol.children[0].textContent])")
    )
    assert all(text == f"item{start - 1}" for start, text in numbers)


def test_absurd_nesting_is_shown_as_plain_text(show):
    page = show(graphs.chat(Reply(["> " * 5000 + "deep"])))
    ask(page)
    page.reload()
    expect(answers(page)).to_contain_text("> > deep")


def test_a_retracted_or_replaced_answer_leaves_one_copy(show):
    gate = Gate()
    page = show(graphs.retrying(Reply(["First try", gate], error=ConnectionError()), "Second try"))
    send(page)
    expect(answers(page)).to_have_text(["First try"])
    gate.open()
    ends(page, "done")
    expect(answers(page)).to_have_text(["Second try"])

    gate, model = Gate(), graphs.speaker("Rude words")

    async def guarded(state):
        reply = await model.ainvoke("Hi")
        await gate()
        return {"messages": [AIMessage("Kind words", id=reply.id)]}

    page = show(graphs.chain(guarded))
    send(page)
    expect(answers(page)).to_have_text(["Rude words"])
    gate.open()
    expect(answers(page)).to_have_text(["Kind words"])


def test_a_tool_card_and_reasoning_are_folded_until_opened(show):
    gate = Gate()
    page = show(graphs.paying_agent([], "Ann", before=gate), Policy(tool_details=True, reasoning=True))
    send(page)
    card = page.locator(".tool")
    expect(card.get_by_role("img", name="Running")).to_be_visible()
    expect(page.get_by_text("They want a payment.")).to_have_count(0)
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text("They want a payment.")).to_be_visible()
    card.locator("summary").click()
    expect(card).to_contain_text('"to": "Ann"')

    gate.open()
    ends(page, "done")
    expect(card).to_contain_text("Paid 10 to Ann")
    expect(answers(page)).to_have_text(["All settled."])


def test_by_default_a_tool_card_shows_only_its_name_and_status(show):
    page = show(graphs.paying_agent([], "Ann"))
    ask(page)
    expect(page.locator(".tool")).to_have_text("payDone")
    expect(page.locator("details")).to_have_count(0)


def test_parallel_subtasks_get_their_own_nested_areas(show):
    gate = Gate()
    page = show(graphs.research(gate), Policy(subtask_text=True))
    send(page)
    areas = {name: page.get_by_role("group", name=f"desk {name}") for name in ("east", "west")}
    for name, area in areas.items():
        expect(area.locator(".message")).to_have_text(f"{name} begins")
        expect(area.locator(".steps").first).to_have_text(f"Working {name}")
        expect(area.locator(".tool .name")).to_have_text("fetch")
        expect(area).to_have_attribute("data-status", "running")
    expect(areas["east"].locator(".area .steps")).to_have_text("Read the archive")
    expect(areas["west"].locator(".area")).to_have_count(0)

    gate.open()
    ends(page, "done")
    for name, area in areas.items():
        expect(area.locator(".message")).to_have_text(f"{name} begins and {name} ends")
    expect(answers(page)).to_have_text(["Both agree."])


def test_a_fan_out_to_one_node_gets_an_area_for_each_branch_also_after_a_reload(show):
    gate = Gate()

    async def check(city):
        stage("check", "start", f"Checking {city}")
        await gate()

    builder = StateGraph(MessagesState).add_node(check)
    builder.add_conditional_edges(START, lambda state: [Send("check", city) for city in ("Oslo", "Rome")])
    page = show(builder.compile())
    send(page)
    expect(page.locator(".area .steps")).to_have_count(2)
    button(page, "Stop").click()
    ends(page, "cancelled")
    page.reload()
    expect(page.locator(".area[data-status=cancelled]")).to_have_count(2)
    assert sorted(page.locator(".area .steps").all_text_contents()) == ["Checking Oslo", "Checking Rome"]


def test_other_stream_values_show_their_latest(show):
    def count(state):
        for value in ("1 of 2", "2 of 2"):
            get_stream_writer()(value)

    page = show(graphs.chain(count))
    ask(page)
    expect(page.locator(".data")).to_have_text(["2 of 2"])
