"""Text from users, models, tools and citations stays text."""

import httpx
import pytest
from langchain_core.tools import tool
from langgraph.types import interrupt
from playwright.sync_api import expect
from starlette.responses import Response

from graphwire import Page, Policy, PublicError, cite, stage
from graphwire.testing import Reply
from tests.support.servers import in_thread
from tests.web import graphs
from tests.web.ui import answers, ask, ends

pytestmark = pytest.mark.browser

ACTIVE = "#app :is(script, img, iframe, object, embed, style, link, video, audio, b, [onerror], [onload])"


@pytest.fixture
def outsider(stack):
    """Another loopback server, and the requests that reached it."""
    requests = []

    async def record(scope, receive, send):
        requests.append(scope["path"])
        await Response()(scope, receive, send)

    return stack.enter_context(in_thread(record, lifespan="off")), requests


def test_markup_from_every_source_stays_text_even_without_the_security_policy(serve, visit, outsider):
    elsewhere, requests = outsider
    markup = f'<b>x</b><img src="{elsewhere}/tag" onerror="window.ran=1"><script>window.ran=1</script>'
    text = (
        f"{markup}\n\n![chart]({elsewhere}/image) [a](javascript:ran=1) [b](JaVa&#83;cript:ran=1) "
        f"[c](data:text/html,x) <javascript:ran=1> ![d](javascript:ran=1) [e](/threads) <code>{markup}</code>"
        f'\n\n<style>@import "{elsewhere}/css";</style>\n\n```"><b>x</b>\n{markup}\n```\n'
    )
    model = graphs.speaker(Reply(text, reasoning=markup))

    @tool
    async def look(query: str) -> str:
        """Looks."""
        stage("look", "done", markup)
        return markup

    async def speak(state):
        cite([{"title": markup, "url": "javascript:ran=1", "text": markup}, markup, None])
        await look.ainvoke({"query": markup})
        return {"messages": [await model.ainvoke("Hi")]}

    def confirm(state):
        interrupt({"question": markup, markup: markup, "options": [markup]})
        raise PublicError(markup)

    policy, words = Policy(tool_details=True, reasoning=True), Page(title=f"</title>{markup}", note=markup)
    page = visit(serve(graphs.chain(speak, confirm), policy, page=words), bypass_csp=True)
    ask(page, markup, "paused")
    for closed in page.locator("summary, button.chip").all():
        closed.click()
    for place in (".user", ".steps", ".sources blockquote", ".reasoning", ".prompt", ".ask dd", ".threads a"):
        expect(page.locator(place)).to_contain_text("<b>x</b>")
    expect(answers(page)).to_contain_text(f"<code>{markup}</code>")
    expect(page.locator(ACTIVE)).to_have_count(0)
    links = page.locator(".turn a").evaluate_all("links => links.map((a) => [a.href, a.rel, a.text])")
    assert [f"{elsewhere}/image", "noopener noreferrer nofollow", "Image: chart"] in links
    assert all(href.startswith(elsewhere) for href, *_ in links)

    page.locator(".ask button").click()
    ends(page, "error")
    expect(page.locator(".failure")).to_contain_text(markup)
    expect(page.locator(ACTIVE)).to_have_count(0)
    assert page.title() == words.title
    assert page.evaluate("window.ran") is None
    assert requests == []


def test_the_security_policy_blocks_what_a_bug_might_let_through(serve, browser, outsider):
    elsewhere, requests = outsider
    url = serve(graphs.chat(graphs.RICH))
    policy = httpx.get(url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    with browser.new_page(locale="en-US") as page:
        loaded = []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto(url)
        ask(page)
        assert all(each.startswith(url) for each in loaded)
        outcomes = page.evaluate(
            """async (url) => [
                await fetch(url, { mode: "no-cors" }).then(() => "sent", () => "blocked"),
                await Object.assign(new Image(), { src: url }).decode().then(() => "shown", () => "blocked"),
                await (async () => (document.body.innerHTML = "<b>x</b>"))().catch(() => "blocked"),
            ]""",
            elsewhere,
        )
    assert outcomes == ["blocked"] * 3
    assert requests == []
