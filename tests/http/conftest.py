from contextlib import ExitStack

import pytest

import graphwire
from tests.support import lab
from tests.support.client import Client
from tests.support.servers import in_thread


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serves a graph from this process, in a fresh working folder, and gives a client signed in as Ann."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(wire=None, limits=None, **options):
            options = {"auth": lab.by_header, "limits": graphwire.Limits(grace=0, **limits or {}), **options}
            app = (wire or graphwire.Wire(lab.graph)).asgi(**options)
            client = stack.enter_context(Client(stack.enter_context(in_thread(app))))
            client.app = app
            return client

        yield start


@pytest.fixture
def client(serve):
    return serve()
