import fcntl
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

import graphwire
import hatch_build
from tests.support.commands import run
from tests.support.servers import in_thread
from tests.web.tools import chromium

WEB = hatch_build.WEB

expect.set_options(timeout=30_000)


@contextmanager
def _one_worker_at_a_time():
    with open(WEB / "package.json") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="session")
def bundle(request):
    """The built files, made again if web/ changed since the install."""
    with _one_worker_at_a_time():
        if not hatch_build.is_current():
            request.getfixturevalue("npm")
            hatch_build.build()
    return hatch_build.STATIC


@pytest.fixture(scope="session")
def node_modules(npm):
    """web/'s development packages."""
    lock, installed = WEB / "package-lock.json", WEB / "node_modules/.installed-lock.json"
    with _one_worker_at_a_time():
        if not installed.exists() or installed.read_bytes() != lock.read_bytes():
            run(npm, "ci", "--include=dev", "--ignore-scripts", "--no-audit", cwd=WEB)
            shutil.copy(lock, installed)
    return installed.parent


@pytest.fixture(scope="module")
def browser(program, bundle):
    with chromium(program("chromium", "apt-get install chromium")) as browser:
        yield browser


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def app(bundle):
    def make(graph, policy=None, auth=graphwire.PUBLIC, **options):
        options.setdefault("limits", graphwire.Limits(grace=0.1))  # a run held at a gate would delay the stop
        return graphwire.Wire(graph, policy, "memory", checkpointer="memory").asgi(auth=auth, **options)

    return make


@pytest.fixture
def serve(app, stack):
    """Serves a graph, and gives its address."""
    return lambda *args, **options: stack.enter_context(in_thread(app(*args, **options)))


@pytest.fixture
def visit(browser, stack):
    """Opens an address in a new profile. An uncaught error or a breach of its policy fails the test."""
    faults = []

    def note(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            faults.append(message.text)

    def open(url, **options):
        context = stack.enter_context(browser.new_context(**{"locale": "en-US", **options}))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("console", note)
        page = context.new_page()
        page.goto(url)
        return page

    yield open
    assert faults == []


@pytest.fixture
def show(serve, visit):
    """Serves a graph, and opens its page."""
    return lambda graph, policy=None, **options: visit(serve(graph, policy), **options)


@pytest.fixture
def audit(node_modules):
    """What axe finds serious or critical on a page."""
    source = (node_modules / "axe-core/axe.min.js").read_text()

    def violations(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(source)
        found = page.evaluate("axe.run({ preload: false }).then((report) => report.violations)")
        serious = (each for each in found if each["impact"] in ("serious", "critical"))
        return [
            (each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
        ]

    return violations
