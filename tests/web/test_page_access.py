"""Languages, colour schemes, phones, keyboards and screen readers."""

import pytest
from playwright.sync_api import expect

from graphwire import Page, Policy
from graphwire.demo import QUESTIONS, build
from graphwire.testing import Reply
from tests.web import graphs
from tests.web.tools import Gate
from tests.web.ui import answers, ask, box, button, ends, send

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
EVERYTHING = Policy(subtask_text=True, tool_details=True, reasoning=True)
OVERFLOW = "boxes => boxes.map((box) => box.scrollWidth - box.clientWidth)"


@pytest.mark.parametrize("options", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}])
def test_every_state_passes_axe_and_fits_the_screen(serve, visit, audit, options):
    def check(page):
        assert audit(page) == []
        assert page.locator("html, .scroller").evaluate_all(OVERFLOW) == [0, 0]

    gate, docs = Gate(), [{"title": "Returns " * 20, "text": "Text"}, {"url": "https://shop.example/a"}]
    reply = Reply([graphs.RICH, "w" * 200, gate], reasoning="Hmm.", error=RuntimeError())
    page = visit(serve(graphs.chat(reply, docs=docs), EVERYTHING, page=Page(suggestions=["Hi"])), **options)
    check(page)
    button(page, "Hi").click()
    page.get_by_text("Reasoning").click()
    check(page)
    gate.open()
    ends(page, "error")
    check(page)

    page.goto(serve(graphs.research(), EVERYTHING))
    ask(page)
    check(page)

    page.goto(serve(graphs.paying_agent([], "Ann", "Bob", review=True), EVERYTHING))
    ask(page, status="paused")
    button(page, "Approve").first.click()
    button(page, "Edit").last.click()
    check(page)


def test_the_colours_follow_the_system(show):
    page = show(graphs.echo(), color_scheme="light")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(23, 23, 27)")


def test_the_language_follows_the_browser(serve, visit):
    url = serve(build(), Policy(approval_values=("approve", "reject")), page=Page(suggestions=QUESTIONS))
    page = visit(url, locale="zh-CN")
    expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
    expect(page.locator(".suggestions button")).to_have_text(list(QUESTIONS["zh"]))
    button(page, QUESTIONS["zh"][1]).click()
    button(page, "拒绝").click()
    ends(page, "done")
    expect(button(page, "新对话")).to_be_visible()

    expect(button(visit(url, locale="fr-FR"), "New chat")).to_be_visible()


def test_on_a_phone_the_thread_list_is_a_drawer(show, audit):
    page = show(graphs.echo(), **PHONE)
    ask(page)
    expect(page.get_by_role("navigation")).to_be_hidden()
    button(page, "New chat").tap()
    button(page, "Show chats").tap()
    expect(button(page, "Hide chats")).to_be_focused()
    assert audit(page) == []
    page.keyboard.press("Escape")
    expect(button(page, "Show chats")).to_be_focused()
    button(page, "Show chats").tap()
    page.get_by_role("link", name="Hello").tap()
    expect(answers(page)).to_have_text(["You said Hello"])
    expect(page.get_by_role("navigation")).to_be_hidden()


def test_a_whole_turn_needs_only_the_keyboard(show):
    page = show(graphs.asking(go={"question": "Go?", "options": ["yes", "no"]}))
    expect(box(page)).to_be_focused()
    page.keyboard.type("Hello\n")
    ends(page, "paused")
    page.keyboard.press("Shift+Tab")
    expect(button(page, "no")).to_be_focused()
    page.keyboard.press("Enter")
    expect(answers(page)).to_have_text(['{"go": "no"}'])
    expect(box(page)).to_be_focused()


def test_a_screen_reader_hears_the_answer_once_and_whole(show):
    gate = Gate()
    page = show(graphs.chat(Reply(["One ", gate, "two."])))
    live = page.locator("[aria-live]")
    send(page)
    expect(answers(page)).to_have_text(["One"])
    expect(live).to_have_text("Working…")
    gate.open()
    expect(live).to_have_text("One two.")
    page.reload()
    ends(page, "done")
    expect(live).to_have_text("")
