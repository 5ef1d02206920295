"""The React and EventSource examples, each from another origin than the demo that it talks to."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from starlette.staticfiles import StaticFiles

from graphwire.demo import QUESTIONS, build
from graphwire.testing import Reply
from hatch_build import ROOT
from tests.support.commands import run
from tests.support.servers import in_thread
from tests.web import graphs
from tests.web.tools import Gate, Relay
from tests.web.ui import button

pytestmark = pytest.mark.browser

RETURNS, CLOSE, _, CLAIM = QUESTIONS["en"]


@contextmanager
def site(folder):
    with in_thread(StaticFiles(directory=folder, html=True), lifespan="off") as url:
        yield url


def point(source, copy, api):
    copy.write_text(source.read_text().replace('"http://127.0.0.1:8000"', f'"{api}"'))


def send(page, text):
    page.get_by_label("Message").fill(text)
    button(page, "Send").click()


def test_the_eventsource_example_shows_each_kind_of_event(serve, visit, stack, tmp_path):
    origin = stack.enter_context(site(tmp_path))
    point(ROOT / "examples/eventsource.html", tmp_path / "index.html", serve(build(), cors_origins=[origin]))
    page = visit(origin)
    log, status = page.locator("#log"), page.get_by_role("status")
    send(page, RETURNS)
    expect(status).to_have_text("Done.")
    for shown in ("Searching the FAQ", "Sources: Return", "30 days"):
        expect(log).to_contain_text(shown)
    send(page, CLOSE)
    expect(status).to_have_text("Waiting for your answer.")
    button(page, "reject").click()
    expect(status).to_have_text("Done.")
    send(page, CLAIM)
    expect(status).to_contain_text("Failed: ")


def test_the_eventsource_example_survives_a_cut(serve, visit, stack, tmp_path):
    gate, origin = Gate(), stack.enter_context(site(tmp_path))
    relay = stack.enter_context(
        Relay(serve(graphs.chat(Reply(["One ", gate, "two."])), cors_origins=[origin]))
    )
    point(ROOT / "examples/eventsource.html", tmp_path / "index.html", relay.url)
    page = visit(origin)
    send(page, "Hello")
    expect(page.locator("#log p")).to_have_text(["One"])
    relay.cut()
    expect(page.get_by_role("status")).to_have_text("Reconnecting…")
    relay.heal()
    gate.open()
    expect(page.get_by_role("status")).to_have_text("Done.")
    expect(page.locator("#log p")).to_have_text(["One two."])


def test_the_react_example_installs_the_package_builds_and_runs(npm, serve, visit, stack, tmp_path):
    for folder in ("examples/react", "web/client"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("node_modules", "dist")
        )
    example, gate = tmp_path / "examples/react", Gate()
    origin = stack.enter_context(site(example))
    graph = graphs.chat(Reply(["One ", gate, "two."], error=OSError()), "Whole.").builder
    api = serve(graph.compile(interrupt_before=["answer"]), cors_origins=[origin])
    point(example / "App.tsx", example / "App.tsx", api)
    run(npm, "install", "--no-audit", "--prefer-offline", cwd=example)
    run(npm, "run", "build", cwd=example)

    page = visit(origin)
    answer = page.locator("article > p").first
    send(page, "Hello")
    expect(page.get_by_role("listitem")).to_have_text(["Searched (done)"])
    button(page, "continue").click()
    expect(answer).to_have_text("One")
    page.reload()
    expect(answer).to_have_text("One")
    gate.open()
    expect(answer).to_have_text("One two.")
    button(page, "Retry").click()
    expect(answer).to_have_text("Whole.")
    expect(page.get_by_role("status")).to_have_text("done")
