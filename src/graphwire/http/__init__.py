"""The HTTP API. To add routes, pass `Wire.asgi(routes=[...])` a function from `Api` to its routes."""

from graphwire.http.api import Api, Call, json_response
from graphwire.http.app import App, Routes
from graphwire.http.auth import PUBLIC, Auth

__all__ = ["PUBLIC", "Api", "App", "Auth", "Call", "Routes", "json_response"]
