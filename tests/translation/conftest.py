import asyncio

import pytest

from graphwire import Policy
from tests.support.chat import IO, LibraryChat


@pytest.fixture(params=["stream", "astream", "astream-sync-nodes"])
def driver(request):
    return request.param


@pytest.fixture
def io(driver):
    return IO(asynchronous=driver == "astream")


@pytest.fixture
def library(driver):
    """Opens a chat that may use all of the Python API."""
    with asyncio.Runner() as runner:
        yield lambda graph, **policy: LibraryChat(
            graph, Policy(**policy), None if driver == "stream" else runner
        )


@pytest.fixture
def connect(library):
    """Opens a chat for a scenario that only says things and answers questions, as any client can."""
    return library
