"""One graph, with its policy and its store."""

from collections.abc import AsyncGenerator, Callable, Collection, Generator, Iterable
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from graphwire.capture.internals import Graph
from graphwire.dialects.settings import AI_SDK, ATTACHMENT_TYPES, Settings
from graphwire.errors import BadInput, SetupError
from graphwire.events import Event
from graphwire.http import Api, App, Auth, Routes
from graphwire.http.auth import user_id
from graphwire.policy import Policy
from graphwire.runs import in_process
from graphwire.runs.claims import new_id
from graphwire.runs.execution import Request
from graphwire.runs.limits import Limits
from graphwire.runs.runner import ObserverFactory, Order, Runner
from graphwire.runs.service import Runs
from graphwire.store import DEFAULT_STORE, MemoryStore, Store, open_store
from graphwire.store.savers import Saver, attach, default_saver, is_durable, open_saver
from graphwire.web import Page, client_routes

_THREADS_REMEMBERED = 1000
_PLAIN_PAGE = Page()


class Wire:
    """Streams a compiled graph or an `@entrypoint`, which it never changes.

    `store` is where the log goes: `"memory"`, `"sqlite:///relative.db"`, `"redis://..."` or a store object.
    `checkpointer` takes the place of the graph's own: `"memory"`, `"sqlite:///..."`, `"postgresql://..."`
    or a LangGraph saver.
    """

    def __init__(
        self,
        graph: Graph,
        policy: Policy | None = None,
        store: Store | str | None = None,
        *,
        checkpointer: Saver | str | None = None,
    ) -> None:
        if not isinstance(graph, Pregel):
            fix = " Call its .compile() first." if hasattr(graph, "compile") else ""
            raise SetupError(
                f"Wire takes a compiled graph or an @entrypoint, not a {type(graph).__name__}.{fix}"
            )
        if not isinstance(policy, Policy | None):
            raise SetupError(f"`policy` takes a graphwire.Policy, not a {type(policy).__name__}.")
        self.graph = graph
        self.policy = policy or Policy()
        self.store = None if store is None else open_store(store)
        self.checkpointer = None if checkpointer is None else open_saver(checkpointer)
        log = self.store or MemoryStore(recent=_THREADS_REMEMBERED)
        attached = attach(graph, self.checkpointer, guard=self.store is not None)
        self._runner = Runner(attached, self.policy, log, Limits(), served=False, private=self.store is None)

    def stream(
        self,
        input: Any,
        *,
        thread: str | None = None,
        config: RunnableConfig | None = None,
        context: Any = None,
        user: Any = None,
        observer: ObserverFactory | None = None,
        raw: bool = False,
    ) -> Generator[Event, None, None]:
        """Runs one turn, or continues one with `Command(resume=...)` or None. Leaving early cancels it.

        With a store and `user`, the thread is that user's, as over HTTP. A `Refusal`, such as `ThreadBusy`
        or `NotPending`, is raised at the first step of the loop. `raw` gives an `observer` LangGraph's own
        stream parts too.
        """
        return in_process.stream(self._runner, _order(input, thread, config, context, user, observer, raw))

    def astream(
        self,
        input: Any,
        *,
        thread: str | None = None,
        config: RunnableConfig | None = None,
        context: Any = None,
        user: Any = None,
        observer: ObserverFactory | None = None,
        raw: bool = False,
    ) -> AsyncGenerator[Event, None]:
        """`stream` for async code."""
        return in_process.astream(self._runner, _order(input, thread, config, context, user, observer, raw))

    def asgi(
        self,
        *,
        auth: Auth,
        config: Callable[[Any], Any] | None = None,
        context: Callable[[Any], Any] | None = None,
        limits: Limits | None = None,
        cors_origins: Collection[str] = (),
        hosts: Collection[str] | None = None,
        page: Page | None = _PLAIN_PAGE,
        routes: Iterable[Routes] = (),
        observer: ObserverFactory | None = None,
        sync: bool = False,
        ai_sdk: int = AI_SDK,
        browser_tools: Collection[str] = (),
        attachment_types: Collection[str] = ATTACHMENT_TYPES,
    ) -> App:
        """The HTTP API. `auth` maps a request to its user; `config` and `context` map that user to a run's.

        With no store, the log goes to `graphwire.db` in the working folder. With no checkpointer, a graph
        that has no durable one gets SQLite. `hosts` lists the only `Host` names to answer to.
        `page` words the chat page, and None leaves it out. `sync` is for a graph that refuses async calls.

        For stock front ends: `ai_sdk` is their major version of the AI SDK, `browser_tools` names the tools
        that they run, and `attachment_types` lists the media types that a user may send.
        """
        if not callable(auth):
            raise SetupError(
                "`auth` takes a function from a request to its user, or graphwire.PUBLIC for none."
            )
        for name, function in (("config", config), ("context", context)):
            if function is not None and not callable(function):
                raise SetupError(f"`{name}` takes a function of the user, such as `lambda user: {{...}}`.")
        dialects = Settings(ai_sdk, browser_tools, attachment_types)
        runner = Runner(self._served_graph, self.policy, self._served_store, limits or Limits(), served=True)
        routes = (*routes, client_routes, *([page.routes] if page else []))
        api = Api(Runs(runner), auth, config, context, observer, dialects, sync)
        return App(api, routes, cors_origins, hosts)

    def assign(self, thread: str, user: Any) -> None:
        """Gives a thread an owner. Until then, the API refuses a thread that it did not make itself."""
        self._served_store.assign(thread, user_id(user))

    @cached_property
    def _served_store(self) -> Store:
        return self.store or open_store(DEFAULT_STORE)

    @cached_property
    def _served_graph(self) -> Graph:
        saver = self.checkpointer
        if saver is None and not is_durable(self.graph.checkpointer):
            saver = default_saver(self._served_store)
        return attach(self.graph, saver, guard=True)


def _order(
    input: Any,
    thread: str | None,
    config: RunnableConfig | None,
    context: Any,
    user: Any,
    observer: ObserverFactory | None,
    raw: bool,
) -> Order:
    configured = (config or {}).get("configurable", {}).get("thread_id")
    names = {str(name) for name in (thread, configured) if name is not None}
    if len(names) > 1:
        raise BadInput(f"`thread` is {thread!r}, but the config's thread_id is {configured!r}. Give one.")
    if "" in names:
        raise BadInput("A thread id cannot be empty.")
    owner = None if user is None else user_id(user)
    request = Request(input, config, context, raw=raw)
    return Order(names.pop() if names else new_id("thread"), request, owner, None, observer)
