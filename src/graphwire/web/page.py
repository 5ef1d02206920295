"""The chat page.

Its script and styles are inside it, and it finds the API from its own address. So it works under any mount
path, even one that a proxy strips and this server never learns.
"""

import base64
import hashlib
import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import ClassVar
from urllib.parse import quote

from starlette.responses import Response
from starlette.routing import BaseRoute

from graphwire.events import to_json
from graphwire.http.api import Api, Call
from graphwire.web.assets import Asset, bundled, bundled_asset

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" '
    'fill="#4f46e5"/><path d="M4 12h4l2.5-5 3 10 2.5-5h4" fill="none" stroke="#fff" stroke-width="2" '
    'stroke-linecap="round" stroke-linejoin="round"/></svg>'
)
_HTML = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<title>{title}</title>
<link rel="icon" href="data:image/svg+xml,{icon}">
<style>{style}</style>
<div id="app" data-settings="{settings}"></div>
<noscript>This page needs JavaScript.</noscript>
<script type="module">{script}</script>
</html>
"""


@dataclass(frozen=True, kw_only=True)
class Page:
    """The chat page's own words. They are sent before sign-in, like the page itself."""

    title: str = "graphwire"
    suggestions: Sequence[str] | Mapping[str, Sequence[str]] = ()
    """First messages to offer in an empty chat: one list, or a list for each of "en" and "zh"."""
    note: str | Mapping[str, str] = ""
    """A line under the text box: one, or one for each language."""

    bundle: ClassVar[str] = "page"

    def routes(self, api: Api) -> list[BaseRoute]:
        return [_route(api, "/", cache(self._document))]

    def _document(self) -> Asset:
        script, style = bundled(f"{self.bundle}.js"), bundled(f"{self.bundle}.css")
        settings = to_json({"title": self.title, **self._by_language()}).decode()
        text = _HTML.format(
            title=html.escape(self.title),
            icon=quote(_ICON),
            style=style,
            settings=html.escape(settings),
            script=script,
        )
        headers = {"content-security-policy": _policy(script, style), "referrer-policy": "same-origin"}
        return Asset(text, "text/html", headers)

    def _by_language(self) -> dict[str, object]:
        offered = self.suggestions if isinstance(self.suggestions, Mapping) else {"en": self.suggestions}
        return {
            "suggestions": {
                name: [each] if isinstance(each, str) else each for name, each in offered.items()
            },
            "note": dict(self.note) if isinstance(self.note, Mapping) else {"en": self.note},
        }


def client_routes(api: Api) -> list[BaseRoute]:
    kinds = {"graphwire.js": "text/javascript", "licenses.txt": "text/plain"}
    return [_route(api, f"/{name}", partial(bundled_asset, name, kind)) for name, kind in kinds.items()]


def _route(api: Api, path: str, asset: Callable[[], Asset]) -> BaseRoute:
    async def get(call: Call) -> Response:
        return asset().response(call.request)

    # These hold nothing private, and a browser cannot add a header to a page load or an import.
    return api.route(path, GET=get, signed_in=False)


def _policy(script: str, style: str) -> str:
    """Only the page's own script and styles, and no request but to its own server."""
    return (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
        "require-trusted-types-for 'script'; trusted-types dompurify"
    )


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
