import itertools
from contextlib import ExitStack

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from starlette.routing import Mount, Router

import graphwire
from tests.dialects.site import KINDS, Site
from tests.dialects.stock import NODE_FOLDER, install, node_process
from tests.support import lab
from tests.support.chat import IO
from tests.support.servers import in_thread

_numbers = itertools.count()


@pytest.fixture(scope="session")
def ask_node(node, npm):
    install(npm, NODE_FOLDER)
    with node_process(node) as ask:
        yield ask


@pytest.fixture(scope="module")
def host():
    """One server for many tests. Each mounts its own apps."""
    router = Router()
    with in_thread(router) as url:
        yield router, url


@pytest.fixture
def mount(host):
    """Serves a `Wire`, and gives its address."""
    router, url = host

    def mount(wire, **options):
        path = f"/app{next(_numbers)}"
        router.routes.insert(0, Mount(path, wire.asgi(auth=lab.by_header, page=None, **options)))
        return url + path

    yield mount
    router.routes.clear()


@pytest.fixture(params=KINDS)
def front_end(request):
    return request.param


@pytest.fixture
def site_at(ask_node, front_end):
    with ExitStack() as stack:
        yield lambda url, *more: Site(ask_node, stack, front_end, url, *more)


@pytest.fixture
def serve(mount, site_at, front_end):
    def serve(graph, policy=None, store="memory", checkpointer=None, **options):
        wire = graphwire.Wire(
            graph, policy, store, checkpointer=checkpointer or graph.checkpointer or InMemorySaver()
        )
        if graph.checkpointer and graph.checkpointer.get({"configurable": {"thread_id": "thread"}}):
            wire.assign("thread", "ann")  # a scenario is serving its graph again
        url = mount(wire, ai_sdk=6 if front_end == "ai6" else 7, **options)
        return site_at(url, graph, wire.policy, options.get("browser_tools", ()))

    return serve


@pytest.fixture
def io():
    return IO(asynchronous=True)


@pytest.fixture
def connect(serve):
    return lambda graph, **policy: serve(graph, graphwire.Policy(**policy)).chat()
