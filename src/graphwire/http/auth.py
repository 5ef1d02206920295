"""Who is asking."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from starlette.requests import Request

from graphwire.errors import SetupError
from graphwire.http.problems import Unauthorized

Auth = Callable[[Request], Any]
"""Sync or async. Gives the user: an id, or something with an `id` or `identity`. None means signed out."""


async def PUBLIC(request: Request) -> str:
    """No sign-in: every client is the one user `"public"`, and sees all of that user's threads."""
    return "public"


async def call_app(function: Callable[[Any], Any], argument: Any) -> Any:
    """A sync function of the app's may query a database, so it gets a thread."""
    if inspect.iscoroutinefunction(function):
        return await function(argument)
    result = await asyncio.to_thread(function, argument)
    return await result if inspect.isawaitable(result) else result


def user_id(user: Any) -> str:
    if user is None or user is False or user == "" or not getattr(user, "is_authenticated", True):
        raise Unauthorized("Sign in first.")
    for found in (user, *(_field(user, name) for name in ("id", "identity"))):
        # `True` would make everyone who passes a check into the same user.
        if isinstance(found, str | int | UUID) and not isinstance(found, bool) and found != "":
            return str(found)
    raise SetupError(
        f"A user must be an id, or have an `id` or `identity`, and this {type(user).__name__} has neither."
    )


def _field(user: Any, name: str) -> Any:
    try:
        return user.get(name) if isinstance(user, Mapping) else getattr(user, name, None)
    except NotImplementedError:  # Starlette's BaseUser
        return None
