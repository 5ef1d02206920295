"""Runs the HTTP API under uvicorn, in one process or several."""

import asyncio
import dataclasses
import gc
import logging
import os
import pkgutil
import signal
import socket
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import uvicorn
from uvicorn.supervisors import Multiprocess

from graphwire.cli.exits import ExitCode, errors_as_one_line, exit_after, say
from graphwire.cli.policy_flags import PolicyFlags, json_or_text
from graphwire.cli.target import Wait, load_target
from graphwire.dialects import Settings as DialectSettings
from graphwire.errors import SetupError
from graphwire.http import PUBLIC, App, Auth
from graphwire.runs.limits import Limits
from graphwire.store import MemoryStore
from graphwire.store.savers import is_durable
from graphwire.web import Page
from graphwire.web.inspector import is_loopback, with_inspector
from graphwire.wire import Wire

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_LOG_LEVELS = ("debug", "info", "warning", "error")
_LAST_SECONDS = 3
YOUNG_OBJECTS = 10_000


@dataclass(frozen=True)
class Settings:
    """Plain values, since each worker process builds its own app from them."""

    target: str
    policy_flags: PolicyFlags = field(default_factory=dict)
    _: KW_ONLY
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    store: str | None = None
    checkpointer: str | None = None
    limits: Limits = field(default_factory=Limits)
    log_level: str = "info"
    auth: str | None = None
    hosts: Sequence[str] = ()
    cors_origins: Sequence[str] = ()
    dialects: DialectSettings = field(default_factory=DialectSettings)
    dev: bool = False
    sync: bool = False
    page: Page = field(default_factory=Page)
    name: str | None = None
    """What to call it, if not by its target."""
    adapt: Callable[[App], object] | None = None
    """Changes the app before it serves. Only for one worker."""


def parse_limits(pairs: Iterable[str]) -> Limits:
    given = {
        name.replace("-", "_"): json_or_text(value) for name, _, value in (p.partition("=") for p in pairs)
    }
    names = [each.name for each in dataclasses.fields(Limits)]
    if unknown := sorted(given.keys() - names):
        raise SetupError(f"There is no limit {unknown[0]!r}. The limits are {', '.join(names)}.")
    return Limits(**given)


def run_server(settings: Settings, on_ready: Callable[[str], object] | None = None) -> None:
    """Serves until SIGTERM or Ctrl-C. `on_ready` gets the URL once the port takes connections."""
    _check(settings)
    config = _Config(settings)
    with _listen(settings) as listener:
        # With several workers this app is only a rehearsal, so that a mistake gets one line and not one each.
        config.prepare()
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        say(f"serving {settings.name or settings.target} at {url}")
        if on_ready:
            on_ready(url)
        if settings.workers > 1:
            del config
            Multiprocess(_Config(settings), [listener]).run()
        else:
            server = uvicorn.Server(config)
            # uvicorn raises the signal again when it has stopped, which would turn a clean stop into a death.
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, server.handle_exit)
            server.run([listener])
    _exit_soon()


def build_app(settings: Settings, wait: Wait) -> App:
    target = load_target(settings.target, settings.policy_flags, wait=wait)
    given = target.wire
    wire = Wire(
        target.graph,
        target.policy,
        settings.store or (given.store if given else None),
        checkpointer=settings.checkpointer or (given.checkpointer if given else None),
    )
    in_memory = isinstance(wire.store, MemoryStore) or (
        wire.checkpointer and not is_durable(wire.checkpointer)
    )
    if in_memory and settings.workers > 1:
        raise SetupError("Workers cannot share `memory`. Use one worker, or SQLite, Redis or Postgres.")
    auth = _load_auth(settings.auth) if settings.auth else PUBLIC
    # With no sign-in, a page whose own name points at this machine could otherwise drive the API.
    checks_host = settings.hosts or not settings.auth
    hosts = (*_LOOPBACK_NAMES, settings.host, *settings.hosts) if checks_host else None
    page = with_inspector(settings.page) if settings.dev else {"page": settings.page}
    return wire.asgi(
        auth=auth,
        limits=settings.limits,
        cors_origins=settings.cors_origins,
        hosts=hosts,
        sync=settings.sync,
        **dataclasses.asdict(settings.dialects),
        **page,
    )


def _load_auth(name: str) -> Auth:
    try:
        found: Auth = pkgutil.resolve_name(name.replace(".py:", ":").replace("/", "."))
    except Exception as error:
        raise SetupError(f"Cannot load --auth {name}: {error}. Write module:function.") from error
    return found


def _check(settings: Settings) -> None:
    if settings.log_level not in _LOG_LEVELS:
        raise SetupError(f"--log-level takes one of {', '.join(_LOG_LEVELS)}.")
    if settings.dev and (settings.workers > 1 or not is_loopback(settings.host)):
        raise SetupError("--dev shows hidden model calls, so it needs a loopback --host and one worker.")
    if settings.auth is None and not is_loopback(settings.host):
        raise SetupError(
            f"Serving on {settings.host!r} needs --auth module:function, or anyone could run the graph. "
            "To mean just that, pass --auth graphwire:PUBLIC."
        )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise SetupError(
            f"Cannot listen on {settings.host}:{settings.port}: {cause}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Config(uvicorn.Config):
    """Loads the graph on the loop that will serve it, so that its async connections stay usable."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            settings.target,
            workers=settings.workers,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # A new worker imports LangGraph before it can answer, which is slow on a busy machine.
            timeout_worker_healthcheck=120,
            # Runs have ended before uvicorn hears the signal. Only stalled readers are left to wait for.
            timeout_graceful_shutdown=_LAST_SECONDS,
        )
        self._settings = settings
        self._loop: asyncio.AbstractEventLoop | None = None

    def prepare(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            self._loop = (super().get_loop_factory() or asyncio.new_event_loop)()
            self.app = build_app(self._settings, self._loop.run_until_complete)
            if self._settings.adapt:
                self._settings.adapt(self.app)
            logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
            logging.getLogger("graphwire").setLevel(self._settings.log_level.upper())
            _calm_garbage_collector()
        return self._loop

    def get_loop_factory(self) -> Callable[[], asyncio.AbstractEventLoop]:
        with errors_as_one_line():
            self.prepare()
        return self.prepare


def _calm_garbage_collector() -> None:
    """A full collection that walks all imported code holds every stream up for a tenth of a second."""
    gc.freeze()
    young, *older = gc.get_threshold()
    gc.set_threshold(max(young, YOUNG_OBJECTS), *older)


def _exit_soon() -> None:
    """A thread that the graph left behind, such as an open aiosqlite connection's, must not keep us alive."""
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        exit_after(_LAST_SECONDS, ExitCode.DONE)
