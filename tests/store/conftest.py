import uuid

import pytest

from graphwire.store import MemoryStore, SqliteStore
from graphwire.store.redis import RedisStore
from tests.support.servers import Redis


@pytest.fixture(scope="session")
def redis_server(program, tmp_path_factory):
    with Redis(program, tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module", params=["memory", "sqlite", "redis"])
def connect(request, tmp_path_factory):
    """Opens a store by name. Two with one name share their data, as two workers do."""
    folder, memories, prefix = tmp_path_factory.mktemp("stores"), {}, uuid.uuid4().hex
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else None

    def open_store(name=None):
        name = name or uuid.uuid4().hex
        if request.param == "memory":
            return memories.setdefault(name, MemoryStore())
        return RedisStore(url, prefix=f"{prefix}{name}:") if url else SqliteStore(folder / f"{name}.db")

    return open_store


@pytest.fixture
def store(connect):
    store = connect()
    yield store
    store.close()
