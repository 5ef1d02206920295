"""The ASGI app."""

from collections.abc import Callable, Collection, Iterable

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from graphwire.http.ag_ui import ag_ui_routes
from graphwire.http.ai_sdk import ai_sdk_routes
from graphwire.http.api import Api
from graphwire.http.lifecycle import Lifecycle
from graphwire.http.problems import WrongHost, problem_response
from graphwire.http.routes import native_routes

Routes = Callable[[Api], Iterable[BaseRoute]]

STANDARD_ROUTES: tuple[Routes, ...] = (native_routes, ag_ui_routes, ai_sdk_routes)


class App:
    """Serve it, or mount it in any ASGI app. Made by `Wire.asgi`."""

    def __init__(
        self,
        api: Api,
        routes: Iterable[Routes] = (),
        cors_origins: Collection[str] = (),
        hosts: Collection[str] | None = None,
    ) -> None:
        self.api = api
        self._hosts = None if hosts is None else {host.lower().strip("[]") for host in _names(hosts)}
        self._lifecycle = Lifecycle(api.runs)
        table = [route for make in (*STANDARD_ROUTES, *routes) for route in make(api)]
        self._router = Router(table, redirect_slashes=False)
        self._app: ASGIApp = self._dispatch
        if origins := _names(cors_origins):
            self._app = CORSMiddleware(
                self._app,
                allow_origins=origins,
                allow_methods=("GET", "POST", "DELETE"),
                allow_headers=("*",),
                # Any site may then call the API, but never with a visitor's cookies.
                allow_credentials="*" not in origins,
                expose_headers=("retry-after",),
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._lifecycle.begin()
        if scope["type"] == "http":
            await self._app(scope, receive, send)
        elif scope["type"] == "lifespan":
            await self._lifespan(receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._lifecycle.end()
        await send({"type": "lifespan.shutdown.complete"})

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._hosts is not None and _host(scope) not in self._hosts:
            refusal = WrongHost("This server does not answer to that host name. Allow it with --allow-host.")
            await problem_response(refusal)(scope, receive, send)
            return
        # With an "app" in the scope, the router raises its 404 and 405 and does not write them as text.
        scope.setdefault("app", self)
        try:
            await self._router(scope, receive, send)
        except HTTPException as error:
            await problem_response(error)(scope, receive, send)


def _names(names: Collection[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _host(scope: Scope) -> str:
    host = Headers(scope=scope).get("host", "").lower()
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdigit() else host).strip("[]")
