"""The bundled files, and answers that a browser can cache."""

import gzip
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response


def bundled(name: str) -> str:
    try:
        return files("graphwire.web").joinpath("static", name).read_text("utf-8")
    except FileNotFoundError:
        raise HTTPException(
            503, "The browser files were not built. Install graphwire again with pip."
        ) from None


class Asset:
    """Compressed once. A browser asks each time whether it changed, so an upgrade shows at once."""

    def __init__(self, text: str, media_type: str, headers: Mapping[str, str] | None = None) -> None:
        self._body, self._media_type = text.encode(), media_type
        self._zipped = gzip.compress(self._body, 6, mtime=0)
        self._headers = {
            "etag": f'W/"{hashlib.sha256(self._body).hexdigest()[:32]}"',
            "cache-control": "no-cache",
            "vary": "accept-encoding",
            "x-content-type-options": "nosniff",
            **(headers or {}),
        }

    def response(self, request: Request) -> Response:
        if self._headers["etag"] in request.headers.get("if-none-match", ""):
            return Response(None, 304, self._headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(
                self._zipped, 200, {**self._headers, "content-encoding": "gzip"}, self._media_type
            )
        return Response(self._body, 200, self._headers, self._media_type)


@cache
def bundled_asset(name: str, media_type: str) -> Asset:
    return Asset(bundled(name), media_type)
