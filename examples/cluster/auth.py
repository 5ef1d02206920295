"""Put your own sign-in here. This one reads `API_TOKENS=ann:secret,bob:other`."""

import os
import secrets

from starlette.requests import Request

TOKENS = dict(pair.split(":", 1) for pair in os.environ["API_TOKENS"].split(","))


async def current_user(request: Request) -> str | None:
    given = request.headers.get("authorization", "").encode()
    for user, token in TOKENS.items():
        if secrets.compare_digest(given, f"Bearer {token}".encode()):
            return user
    return None
