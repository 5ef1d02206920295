"""Serves the chat page and the browser client, which the build hook bundles from the repository's web/."""

from graphwire.web.page import Page, client_routes

__all__ = ["Page", "client_routes"]
