"""The `useChat` and CopilotKit examples, as they are, in Chromium."""

import os
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware
from langchain_core.messages import HumanMessage
from playwright.sync_api import expect

import graphwire
from graphwire import demo
from graphwire.testing import Reply, ScriptedModel, call
from tests.dialects import graphs
from tests.dialects.stock import install
from tests.support.client import Client
from tests.support.commands import run
from tests.support.servers import ROOT, Process, in_thread, wait_until
from tests.web.test_examples import site
from tests.web.tools import Gate, chromium
from tests.web.ui import button

# The first test installs CopilotKit, which is some 1,000 packages.
pytestmark = [pytest.mark.browser, pytest.mark.timeout(1200)]

RETURNS, CLOSE, *_ = demo.QUESTIONS["en"]
PIXEL = {"name": "dot.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n"}


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium", "apt-get install chromium")) as browser:
        yield browser


def built(npm, name, tmp_path_factory):
    """A copy, so that two test workers do not build over each other."""
    source, copy = ROOT / "examples" / name, tmp_path_factory.mktemp("examples") / name
    install(npm, source)
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (copy / "node_modules").symlink_to(source / "node_modules")
    run(npm, "run", "build", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def use_chat(npm, tmp_path_factory):
    return built(npm, "use_chat", tmp_path_factory)


@pytest.fixture(scope="module")
def copilotkit(npm, tmp_path_factory):
    return built(npm, "copilotkit", tmp_path_factory)


class Example:
    def __init__(self, name, folder, node, browser, stack):
        self.name, self._folder, self._node, self._browser, self._stack = name, folder, node, browser, stack
        self.faults = []

    def open(self, graph):
        enter = self._stack.enter_context
        origin = enter(site(self._folder)) if self.name == "use_chat" else None
        wire = graphwire.Wire(graph, None, "memory", checkpointer="memory")
        options = {"browser_tools": ["time_zone"], "cors_origins": [origin] if origin else []}
        api = enter(in_thread(wire.asgi(auth=graphwire.PUBLIC, page=None, **options)))
        self.native = enter(Client(api))
        context = enter(self._browser.new_context(timezone_id="Europe/Oslo"))
        context.on("weberror", lambda error: self.faults.append(error.error.stack))
        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._keep_in)
        if origin:
            script = (self._folder / "dist/App.js").read_text().replace("http://127.0.0.1:8000", api)
            context.route(
                "**/App.js", lambda route: route.fulfill(body=script, content_type="text/javascript")
            )
        self.page = context.new_page()
        self.page.goto(origin or self._start_runtime(api))
        return self.page

    def _keep_in(self, route):
        self.faults.append(f"The page asked for {route.request.url}")
        route.abort()

    def _start_runtime(self, api):
        env = {**os.environ, "GRAPHWIRE_URL": api, "PORT": "0", "COPILOTKIT_TELEMETRY_DISABLED": "true"}
        runtime = Process([self._node, "server.js"], self._folder, r"http://127\.0\.0\.1:\d+", env=env)
        return self._stack.enter_context(runtime).ready()[0]

    def send(self, text, file=None):
        box = self.page.get_by_role("textbox").last
        box.fill(text)
        if file:
            self.page.locator("input[type=file]").set_input_files(file)
            if self.name == "copilotkit":
                expect(self.page.locator("img[src^='data:image/png']")).to_have_count(1)
        self.stop_is_gone()
        box.press("Enter")

    @property
    def stop_button(self):
        if self.name == "use_chat":
            return button(self.page, "Stop")
        return self.page.get_by_test_id("copilot-send-button").filter(has=self.page.locator(".lucide-square"))

    def stop_is_gone(self):
        expect(self.stop_button).to_have_count(0)

    def shows(self, text, times=1):
        expect(self.page.get_by_text(text)).to_have_count(times)


@pytest.fixture(params=["use_chat", "copilotkit"])
def example(request, node, browser):
    with ExitStack() as stack:
        example = Example(request.param, request.getfixturevalue(request.param), node, browser, stack)
        yield example
    assert example.faults == []


def test_the_demo_with_its_steps_sources_and_question(example):
    page = example.open(demo.build())
    example.send(RETURNS)
    for shown in ("30 days", "Source", "(done)"):
        expect(page.locator("body")).to_contain_text(shown)
    example.send(CLOSE)
    page.get_by_role("button", name="reject").click()
    wait_until(lambda: page.wait_for_timeout(20) or len(ends(example)) == 3)
    assert ends(example) == ["done", "paused", "done"]
    example.shows(graphwire.fold(history(example)).turns[-1].answers[0][:30])


def history(example):
    (thread,) = example.native.get("/threads").json()["threads"]
    return example.native.history(thread["thread"])


def ends(example):
    return [event.type for event in history(example) if event.type in ("done", "paused", "error")]


def test_an_approval_a_browser_tool_a_retraction_a_reload_a_file_and_stop(example):
    sent, cut, rest = [], Gate(), Gate()

    def describe_file(prompt):
        last = [message for message in prompt if isinstance(message, HumanMessage)][-1]
        return Reply([f"I see: {sorted(block['type'] for block in last.content)}", Gate()])

    model = ScriptedModel(
        Reply("On it.", tool_calls=[call("look"), call("send", to="ann")]),
        Reply(tool_calls=[call("time_zone")]),
        Reply(["A false start", cut], error=OSError()),
        lambda prompt: Reply([f"You are in {prompt[-1].text}", rest, ", and it is sent."]),
        describe_file,
        "Still here.",
    )
    middleware = [
        HumanInTheLoopMiddleware({"send": True}),
        ModelRetryMiddleware(initial_delay=0, jitter=False),
    ]
    page = example.open(
        create_agent(model, [graphs.look, graphs.mailer(sent), graphs.time_zone], middleware=middleware)
    )

    example.send("Mail Ann")
    button(page, "Approve").click()
    example.shows("A false start")
    cut.open()
    example.shows("You are in Europe/Oslo")
    example.shows("A false start", 0)
    page.reload()
    example.shows("You are in Europe/Oslo")
    rest.open()
    example.shows("You are in Europe/Oslo, and it is sent.")
    for once in ("Mail Ann", "On it.", "You are in"):
        example.shows(once)
    example.shows("A false start", 0)
    assert sent == ["ann"]

    example.send("What is this?", PIXEL)
    example.shows("I see: ['image', 'text']")
    example.stop_button.click()
    example.send("And now?")
    example.shows("Still here.")
    assert graphwire.fold(history(example)).turns[1].status == "cancelled"


@pytest.mark.parametrize("example", ["use_chat"], indirect=True)
def test_regenerate(example):
    page = example.open(graphs.recounting([]))
    example.send("a")
    example.shows("#1 to a")
    button(page, "Regenerate").click()
    example.shows("#2 to a")
    page.reload()
    expect(page.get_by_role("article").get_by_role("paragraph")).to_have_text(["a", "#2 to a"])
