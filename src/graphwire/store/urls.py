"""Opens a store by its URL."""

from pathlib import Path

from graphwire.errors import SetupError
from graphwire.store.base import Store
from graphwire.store.memory import MemoryStore
from graphwire.store.sqlite import SqliteStore

DEFAULT_STORE = "sqlite:///graphwire.db"


def open_store(store: Store | str) -> Store:
    if isinstance(store, Store):
        return store
    if not isinstance(store, str):
        raise SetupError(f"`store` takes a URL or a graphwire store, not a {type(store).__name__}.")
    if store == "memory":
        return MemoryStore()
    if scheme(store) == "sqlite":
        return SqliteStore(sqlite_path(store))
    if scheme(store) in ("redis", "rediss", "unix"):
        try:
            from graphwire.store.redis import RedisStore
        except ImportError as error:
            raise SetupError("A Redis store needs: pip install 'graphwire[redis]'") from error
        return RedisStore(store)
    raise SetupError(f"Unknown store {scheme(store)!r}. Use memory, sqlite:///relative.db or redis://host.")


def scheme(url: str) -> str:
    """All of a URL that an error may quote: the rest can hold a password."""
    return url.partition(":")[0]


def sqlite_path(url: str) -> Path:
    path = url.removeprefix("sqlite:///")
    if path in (url, "", ":memory:"):
        raise SetupError("A SQLite URL names a file: sqlite:///relative.db or sqlite:////absolute.db.")
    return Path(path).absolute()
