"""What every route is built from: the signed-in user, the body, and starting and streaming runs."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from graphwire.capture.inputs import UserMessage, build_input
from graphwire.dialects import Settings
from graphwire.errors import BadInput, NotFound, SetupError
from graphwire.events import to_json, to_sse
from graphwire.http.auth import Auth, call_app, user_id
from graphwire.http.parsing import check_id, read_json
from graphwire.http.problems import problem_response
from graphwire.http.sse import EventStream
from graphwire.runs import execution, log
from graphwire.runs.runner import ObserverFactory, Order
from graphwire.runs.service import Runs, Started
from graphwire.store import Run

_T = TypeVar("_T")
Handler = Callable[["Call"], Awaitable[Response]]


@dataclass
class Api:
    runs: Runs
    auth: Auth
    config: Callable[[Any], Any] | None = None
    context: Callable[[Any], Any] | None = None
    observer: ObserverFactory | None = None
    dialects: Settings = field(default_factory=Settings)
    sync: bool = False
    paths: dict[str, Any] = field(default_factory=dict)
    """OpenAPI path items of further routes."""

    def route(self, path: str, *, signed_in: bool = True, **handlers: Handler) -> Route:
        """As in `api.route("/things/{id}", GET=read, DELETE=remove)`. An exception becomes a problem."""
        return Route(path, _Endpoint(self, handlers, signed_in), methods=list(handlers), name=path)


class _Endpoint:
    def __init__(self, api: Api, handlers: Mapping[str, Handler], signed_in: bool) -> None:
        self._api, self._handlers, self._signed_in = api, handlers, signed_in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = Call(self._api, Request(scope, receive))
        try:
            if self._signed_in:
                await call.sign_in()
            response = await self._handlers["GET" if scope["method"] == "HEAD" else scope["method"]](call)
        except Exception as error:
            ids = call.request.path_params
            whose = ids.get("run"), ids.get("thread") or ids.get("chat"), getattr(call, "user", None)
            response = problem_response(error, whose)
        await response(scope, receive, send)


class Call:
    """One request."""

    user: str
    """The id of the user, on a route that signs in."""

    def __init__(self, api: Api, request: Request) -> None:
        self.api, self.request, self.runs, self.limits = api, request, api.runs, api.runs.limits

    async def sign_in(self) -> None:
        self._principal = await call_app(self.api.auth, self.request)
        self.user = user_id(self._principal)

    def path_id(self, name: str) -> str:
        return check_id(self.request.path_params[name], f"The {name} id", self.limits)

    async def body(self, kind: type[_T]) -> _T:
        """The JSON body, checked against a msgspec type."""
        try:
            return msgspec.convert(await read_json(self.request, self.limits), kind)
        except msgspec.ValidationError as error:
            raise BadInput(f"{error}.") from None

    def input(self, message: UserMessage | None, values: Mapping[str, Any] | None = None) -> Any:
        """The graph's input for a new turn, as far as the policy lets a client set it."""
        try:
            return build_input(self.runs.runner.graph, self.runs.runner.policy, message, values)
        except SetupError as error:
            raise BadInput(str(error)) from None

    async def start(
        self,
        thread: str,
        input: Any,
        *,
        key: str | None = None,
        message_id: str | None = None,
        replaces: str | None = None,
    ) -> Started:
        """`input` comes from `self.input` or `build_resume`, or is None to retry. It checks the ids."""
        check_id(thread, "The thread id", self.limits)
        for name, id in (
            ("The idempotency key", key),
            ("`message_id`", message_id),
            ("`replaces`", replaces),
        ):
            if id is not None:
                check_id(id, name, self.limits, slashes=True)
        api = self.api
        config = await call_app(api.config, self._principal) if api.config else None
        context = await call_app(api.context, self._principal) if api.context else None
        request = execution.Request(input, config, context, message_id, replaces, sync=api.sync)
        return await self.runs.start(Order(thread, request, self.user, key, api.observer))

    def stream(self, run: Run, after: int = 0) -> Response:
        """The run's native events past position `after`."""

        def deleted() -> bytes:
            words = NotFound.code, "This thread was deleted."
            return to_sse(log.failure(*words, run.id, run.thread, self.user, level=logging.INFO))

        return EventStream(self.runs.follow(run, after), self.limits.heartbeat, if_deleted=deleted)


def json_response(value: object, status: int = 200) -> Response:
    headers = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    return Response(to_json(value), status, headers, "application/json")
