"""The routes of the page and the client, the inspector, and `graphwire demo`."""

import os
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from graphwire import Page
from graphwire.demo import QUESTIONS
from graphwire.testing import ScriptedModel
from graphwire.web import inspector
from tests.support.commands import COMMAND
from tests.support.servers import Process, Serve
from tests.web import graphs
from tests.web.ui import answers, ask, button, ends

pytestmark = pytest.mark.browser

NO_DISPLAY = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")}


def planning():
    planner, writer = ScriptedModel("A private plan"), graphs.speaker("The answer")

    async def plan(state):
        await planner.ainvoke("Plan")

    async def answer(state):
        return {"messages": [await writer.ainvoke("Write")]}

    return graphs.chain(plan, answer)


def finished_run(url, thread="t", **options):
    run = httpx.post(f"{url}/threads/{thread}/runs", json={"message": "Hi"}, **options).json()["run"]
    httpx.get(f"{url}/runs/{run}/events", timeout=30, **options).raise_for_status()
    return run


def test_the_client_is_one_import(serve, visit):
    page = visit(f"{serve(graphs.echo())}/healthz")
    said = page.evaluate("""async () => {
        const { Chat, answers } = await import("/graphwire.js");
        const chat = new Chat({ url: "/" });
        await chat.send("Hi");
        return answers((await chat.settled()).current);
    }""")
    assert said == ["You said Hi"]


def test_files_need_no_sign_in_and_are_compressed_and_cached(serve):
    url = serve(graphs.echo(), auth=lambda request: None)
    for path in ("/", "/graphwire.js", "/licenses.txt"):
        first = httpx.get(url + path)
        assert (first.status_code, first.headers["content-encoding"]) == (200, "gzip")
        assert httpx.get(url + path, headers={"accept-encoding": "identity"}).content == first.content
        assert httpx.get(url + path, headers={"if-none-match": first.headers["etag"]}).status_code == 304


def test_the_page_can_be_left_out(serve):
    url = serve(graphs.echo(), page=None)
    assert [httpx.get(url + path).status_code for path in ("/", "/graphwire.js")] == [404, 200]


def test_the_inspector_shows_tasks_events_and_why_a_call_was_hidden(bundle, visit, audit, tmp_path):
    with Serve(tmp_path, "tests.web.test_serving:planning", "--dev", "--store", "memory") as server:
        page = visit(server.url)
        ask(page)
        panel = page.get_by_role("complementary", name="Inspector")
        expect(panel.locator(".events code").last).to_have_text("done")
        expect(panel.locator(".events li").first).to_contain_text(" ms")
        expect(panel.locator(".span .name")).to_have_text(["plan", "scripted", "answer", "scripted"])
        expect(panel.locator(".figures dd").first).to_contain_text("s")
        hidden = panel.locator(".call[data-role=hidden]")
        expect(hidden).to_contain_text("Rule 5")
        expect(hidden.locator(".fix")).to_contain_text("plan")
        hidden.get_by_text("What it wrote").click()
        expect(hidden).to_contain_text("A private plan")
        expect(page.get_by_role("main")).not_to_contain_text("A private plan")
        assert audit(page) == []


def test_without_dev_nothing_is_collected_or_served(app, serve):
    assert app(planning()).api.observer is None
    url = serve(planning())
    run = finished_run(url)
    assert [httpx.get(url + path).status_code for path in (f"/dev/runs/{run}", "/dev/threads/t")] == [
        404,
        404,
    ]
    assert not any(word in httpx.get(url).text for word in ("/dev/", "Inspector"))


def test_a_trace_goes_only_to_its_owner_on_this_machine(serve):
    options = inspector.with_inspector(Page())
    url = serve(planning(), auth=lambda request: request.headers.get("user"), cors_origins=["*"], **options)
    ann = {"user": "ann"}
    trace = f"{url}/dev/runs/{finished_run(url, headers=ann)}"
    assert "A private plan" in httpx.get(trace, headers=ann).text
    for other in ({"user": "bob"}, {"origin": "http://a.test"}, {"host": "a.test"}, {"forwarded": "for=_a"}):
        assert httpx.get(trace, headers=ann | other).status_code == 404
        assert httpx.get(f"{url}/dev/threads/t", headers=ann | other).json() == {"runs": []}


def test_traces_are_bounded(serve, monkeypatch):
    monkeypatch.setattr(inspector, "MAX_RUNS", 1)
    monkeypatch.setattr(inspector, "MAX_ENTRIES", 5)
    url = serve(planning(), **inspector.with_inspector(Page()))
    old, new = finished_run(url), finished_run(url)
    assert httpx.get(f"{url}/dev/runs/{old}").status_code == 404
    trace = httpx.get(f"{url}/dev/runs/{new}").json()
    assert (len(trace["entries"]), trace["entries"][-1]["event"]["type"]) == (6, "done")
    assert trace["dropped"] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "none:none", "--dev", "--host", "0.0.0.0", "--auth", "graphwire:PUBLIC"], "loopback"),
        (["demo", "--model", "no-such-model"], "no-such-model"),
    ],
)
def test_a_wrong_start_gets_one_line(arguments, cause, tmp_path):
    done = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=100)
    (line,) = done.stderr.splitlines()
    assert done.returncode and cause in line


def test_with_no_display_the_demo_prints_its_address(visit, tmp_path):
    with Process([*COMMAND, "demo", "--port", "0"], tmp_path, r"open http\S+ in", env=NO_DISPLAY) as demo:
        page = visit(demo.log.split("open ")[1].split()[0])
        expect(page.locator(".suggestions button")).to_have_text(list(QUESTIONS["en"]))
        button(page, QUESTIONS["en"][2]).click()
        ends(page, "done")
        expect(page.locator(".area .message")).to_have_count(2)
        expect(answers(page)).to_contain_text("A1001")
    assert [path.suffix for path in tmp_path.iterdir()] == [".log"]


def test_the_demo_opens_a_browser(bundle, tmp_path):
    env = {**NO_DISPLAY, "BROWSER": "echo browser got %s"}
    with Process([*COMMAND, "demo", "--port", "0"], tmp_path, r"browser got \S+\n", env=env) as demo:
        url = demo.log.split("browser got ")[1].split()[0]
        assert "graphwire demo" in httpx.get(url, timeout=30).text
