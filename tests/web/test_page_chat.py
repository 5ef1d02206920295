"""Sending, stopping, failing, and the list of threads."""

import httpx
import pytest
from playwright.sync_api import expect

from graphwire import Limits, PublicError
from graphwire.testing import Reply
from tests.web import graphs
from tests.web.tools import Gate
from tests.web.ui import answers, ask, box, button, ends, send

pytestmark = pytest.mark.browser


def test_steps_move_before_any_text_and_sources_sit_above_the_answer(show):
    searching, writing = Gate(), Gate()
    docs = [
        {"title": "Returns", "text": "Thirty days."},
        {"page_content": "By card.", "metadata": {"title": "Refunds", "source": "https://shop.example/r"}},
    ]
    page = show(graphs.chat(Reply(["You have ", writing, "30 days."]), docs=docs, before=searching))
    send(page)
    steps = page.get_by_role("list", name="Steps").get_by_role("listitem")
    expect(steps).to_have_text(["Searching"])
    expect(steps).to_have_attribute("data-status", "running")
    expect(answers(page)).to_have_count(0)

    searching.open()
    expect(answers(page)).to_have_text("You have")
    expect(steps).to_have_text(["Searched", "Writing"])
    assert page.locator(".sources").bounding_box()["y"] < answers(page).bounding_box()["y"]
    expect(page.get_by_role("link", name="Refunds")).to_have_attribute("href", "https://shop.example/r")
    page.get_by_role("button", name="Returns").click()
    expect(page.locator(".sources blockquote")).to_have_text("Thirty days.")

    writing.open()
    ends(page, "done")
    expect(answers(page)).to_have_text("You have 30 days.")


def test_enter_sends_but_not_with_shift_or_while_composing(show):
    page = show(graphs.echo())
    box(page).press("Enter")
    box(page).press_sequentially("one")
    box(page).press("Shift+Enter")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    keyboard.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    )
    keyboard.send("Input.insertText", {"text": "你好"})
    # Safari's Enter comes just after the composition has ended.
    keyboard.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    )
    expect(box(page)).to_have_value("one\n你好")

    box(page).press("Enter")
    ends(page, "done")
    assert page.locator(".user").inner_text() == "one\n你好"
    expect(box(page)).to_have_value("")


def test_stop_keeps_the_text_and_the_next_turn_works(show):
    page = show(graphs.chat(Reply(["Half an answer", Gate(), " never"]), "Second."))
    box(page).fill("Hello")
    button(page, "Send").dblclick()
    expect(answers(page)).to_have_text("Half an answer")
    box(page).fill("Too soon")
    box(page).press("Enter")
    expect(box(page)).to_have_value("Too soon")

    button(page, "Stop").click()
    ends(page, "cancelled")
    expect(page.locator(".ending")).to_contain_text("Stopped")
    expect(button(page, "Retry")).to_be_visible()
    ask(page, "Again", turns=2)
    expect(answers(page)).to_have_text(["Half an answer", "Second."])
    expect(button(page, "Retry")).to_have_count(0)


def test_a_failure_marks_the_step_keeps_the_text_and_can_be_retried(show, caplog):
    page = show(graphs.chat(Reply("Half an", error=RuntimeError("secret")), "A whole answer."))
    ask(page, status="error")
    expect(page.locator(".steps [data-status=failed]")).to_have_text("Writing")
    expect(answers(page)).to_have_text("Half an")
    reference = page.locator(".reference code").inner_text()
    assert reference and reference in caplog.text
    assert "secret" not in page.locator("#app").inner_text()

    button(page, "Retry").click()
    ends(page, "done")
    expect(answers(page)).to_have_text(["A whole answer."])
    expect(page.locator(".failure, [data-status=failed]")).to_have_count(0)


def test_a_public_error_is_shown_in_its_own_words(show):
    page = show(graphs.chat(Reply(error=PublicError("Your quota is used up."))))
    ask(page, status="error")
    expect(page.locator(".failure")).to_contain_text("Your quota is used up.")


def test_a_run_with_nothing_to_say_says_so(show):
    def idle(state):
        return {}

    page = show(graphs.chain(idle))
    ask(page)
    expect(page.locator(".ending")).to_have_text("Finished with no reply.")


def test_a_refused_message_returns_to_the_box_with_the_reason(serve, visit):
    page = visit(serve(graphs.echo(), limits=Limits(body_bytes=100)))
    send(page, "x" * 200)
    expect(page.get_by_role("alert")).to_contain_text("100")
    expect(box(page)).to_have_value("x" * 200)
    expect(page.locator(".turn, .spinner")).to_have_count(0)
    ask(page, "short")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_threads_are_listed_addressed_and_deleted(serve, visit):
    url = serve(graphs.echo())
    page = visit(url)
    links = page.get_by_role("navigation").get_by_role("link")
    ask(page, "first")
    first = page.url
    button(page, "New chat").click()
    expect(page.locator(".turn")).to_have_count(0)
    assert "thread=" in first and "thread=" not in page.url
    ask(page, "second")
    expect(links).to_have_text(["second", "first"])

    links.last.click()
    expect(answers(page)).to_have_text(["You said first"])
    assert page.url == first
    page.go_back()
    expect(answers(page)).to_have_text(["You said second"])

    button(page, "Delete “second”").click()
    button(page, "Cancel").click()
    expect(links).to_have_count(2)
    button(page, "Delete “second”").click()
    button(page, "Delete").click()
    expect(links).to_have_text(["first"])
    expect(page.locator(".turn")).to_have_count(0)
    assert [each["title"] for each in httpx.get(f"{url}/threads").json()["threads"]] == ["first"]


def test_a_long_thread_opens_at_its_end_and_pages_back(serve, visit):
    url = serve(graphs.echo())
    with httpx.Client(headers={"accept": "text/event-stream"}) as client:
        for number in range(25):
            client.post(f"{url}/threads/long/runs", json={"message": f"n{number}"}).raise_for_status()
    page = visit(f"{url}/?thread=long")
    expect(answers(page).last).to_be_in_viewport()
    oldest = page.locator(".user").first.text_content()
    button(page, "Show earlier messages").click()
    expect(page.locator(".user")).to_have_text([f"n{number}" for number in range(25)])
    expect(page.get_by_text(oldest, exact=True)).to_be_in_viewport()
    expect(button(page, "Show earlier messages")).to_have_count(0)


def test_the_view_follows_the_answer_until_the_reader_scrolls_up(show):
    gate, lines = Gate(), [f"Line {number}\n\n" for number in range(120)]
    page = show(graphs.chat(Reply([*lines[:60], gate, *lines[60:]])))
    send(page)
    expect(page.get_by_text("Line 59", exact=True)).to_be_in_viewport()
    page.get_by_text("Line 55", exact=True).hover()
    page.mouse.wheel(0, -5000)
    expect(page.get_by_text("Line 0", exact=True)).to_be_in_viewport()
    gate.open()
    ends(page, "done")
    expect(page.get_by_text("Line 119", exact=True)).to_be_attached()
    expect(page.get_by_text("Line 119", exact=True)).not_to_be_in_viewport()

    button(page, "Jump to the latest").click()
    expect(page.get_by_text("Line 119", exact=True)).to_be_in_viewport()
    ask(page, turns=2)
    expect(page.locator(".turn").last.get_by_text("Line 119", exact=True)).to_be_in_viewport()
