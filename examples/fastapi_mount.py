"""The whole API inside a FastAPI app: API_TOKEN=secret uvicorn examples.fastapi_mount:app"""

import os
import secrets

from fastapi import FastAPI, Request

import graphwire
from graphwire.demo import graph


async def current_user(request: Request) -> str | None:
    """Put your own sign-in here. None is a 401."""
    given = request.headers.get("authorization", "").encode()
    return "ann" if secrets.compare_digest(given, f"Bearer {os.environ['API_TOKEN']}".encode()) else None


app = FastAPI()
app.mount("/agent", graphwire.Wire(graph).asgi(auth=current_user))
