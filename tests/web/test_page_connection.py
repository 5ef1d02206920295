"""Reloads, second tabs, lost connections, mount paths and sign-in."""

import httpx
import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from graphwire.testing import Reply
from tests.support.servers import Nginx, in_thread
from tests.web import graphs
from tests.web.tools import Gate, Relay
from tests.web.ui import answers, ask, box, button, ends, send

pytestmark = pytest.mark.browser

SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_a_reload_in_mid_answer_shows_one_copy_and_goes_on(show):
    first, second = Gate(), Gate()
    page = show(graphs.chat("Earlier.", Reply(["One ", first, "two ", second, "three."])))
    ask(page)
    send(page, "Count")
    expect(answers(page)).to_have_text(["Earlier.", "One"])
    page.reload()
    expect(answers(page)).to_have_text(["Earlier.", "One"])
    expect(button(page, "Stop")).to_be_visible()
    first.open()
    expect(answers(page)).to_have_text(["Earlier.", "One two"])
    second.open()
    ends(page, "done", turns=2)
    expect(answers(page)).to_have_text(["Earlier.", "One two three."])
    expect(page.locator(".user")).to_have_text(["Hello", "Count"])


def test_a_second_tab_follows_along_and_can_stop_the_run(show):
    page = show(graphs.chat("Earlier.", Reply(["Live text", Gate()])))
    ask(page)
    tab = another_tab(page)
    ends(tab, "done")
    send(page, "More")
    expect(answers(tab)).to_have_text(["Earlier.", "Live text"])
    button(tab, "Stop").click()
    ends(page, "cancelled", turns=2)

    button(page, "Delete “Hello”").click()
    button(page, "Delete").click()
    expect(tab.locator(".turn")).to_have_count(0)


def test_a_question_answered_in_one_tab_closes_in_the_other(show):
    page = show(graphs.asking(go={"question": "Go?", "options": ["yes", "no"]}))
    ask(page, status="paused")
    button(another_tab(page), "no").click()
    ends(page, "done")
    expect(answers(page)).to_have_text(['{"go": "no"}'])


def test_a_hidden_tab_lets_go_of_its_stream_and_catches_up(show):
    gate = Gate()
    page = show(graphs.chat(Reply(["One ", gate, "two."])))
    send(page)
    expect(answers(page)).to_have_text(["One"])
    with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        page.evaluate(SET_HIDDEN, True)
    gate.open()
    page.evaluate(SET_HIDDEN, False)
    ends(page, "done")
    expect(answers(page)).to_have_text(["One two."])


def test_a_lost_connection_says_so_and_heals(serve, visit, stack):
    first, second = Gate(), Gate()
    relay = stack.enter_context(Relay(serve(graphs.chat(Reply(["One ", first, "two ", second, "three."])))))
    page = visit(relay.url)
    send(page)
    expect(answers(page)).to_have_text(["One"])
    relay.cut()
    expect(page.locator(".notice")).to_have_text("Connection lost. Reconnecting…")
    expect(page.locator(".spinner")).to_have_css("animation-name", "none")
    first.open()
    relay.heal()
    expect(answers(page)).to_have_text(["One two"])
    expect(page.locator(".notice")).to_have_count(0)
    second.open()
    ends(page, "done")
    expect(answers(page)).to_have_text(["One two three."])


def test_a_message_that_cannot_be_delivered_returns_to_the_box(serve, visit, stack):
    relay = stack.enter_context(Relay(serve(graphs.echo())))
    page = visit(relay.url)
    relay.cut()
    send(page, "Anyone there?")
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    expect(page.locator(".spinner")).to_have_count(0)
    expect(box(page)).to_have_value("Anyone there?")
    relay.heal()
    box(page).press("Enter")
    ends(page, "done")


def test_a_thread_deleted_in_mid_answer_leaves_nothing_turning(serve, visit):
    url = serve(graphs.chat(Reply(["One ", Gate()])))
    page = visit(f"{url}/?thread=doomed")
    send(page)
    expect(answers(page)).to_have_text(["One"])
    httpx.delete(f"{url}/threads/doomed", timeout=30).raise_for_status()
    expect(page.locator(".turn, .spinner, .notice")).to_have_count(0)
    expect(button(page, "Send")).to_be_visible()


@pytest.mark.parametrize("path", ["/a/b", "/a/b/"])
def test_the_page_works_under_a_mount_path_with_cookie_auth(app, visit, stack, path):
    mounted = app(graphs.echo(), auth=lambda request: request.cookies.get("user"))
    url = stack.enter_context(in_thread(Starlette(routes=[Mount("/a/b", mounted)])))
    page = visit(url + path)
    send(page)
    expect(page.get_by_role("alert")).to_contain_text("not signed in")
    page.context.add_cookies([{"name": "user", "value": "ann", "url": url}])
    ask(page)
    page.reload()
    expect(answers(page)).to_have_text(["You said Hello"])

    page.context.clear_cookies()
    expect(page.locator(".notice")).to_contain_text("not signed in")


def test_the_page_works_behind_a_proxy_that_strips_its_path(serve, visit, stack, program, tmp_path):
    site = f"""server {{ listen 127.0.0.1:{{port}};
        location /chat {{ rewrite ^/chat/?(.*)$ /$1 break; proxy_pass {serve(graphs.echo())}; }} }}"""
    page = visit(f"{stack.enter_context(Nginx(program, tmp_path, site)).url}/chat")
    ask(page)
    assert "/chat?thread=" in page.url
    expect(answers(page)).to_have_text(["You said Hello"])
