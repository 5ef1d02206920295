"""`graphwire demo`: the demo assistant in the chat page."""

import os
import socket
import sys
import threading
import webbrowser
from typing import TYPE_CHECKING, Annotated

import typer

from graphwire.cli.exits import say
from graphwire.cli.target import load_target

if TYPE_CHECKING:
    from graphwire.web import Page

_TARGET = "graphwire.demo:graph"
_MODEL_VARIABLE = "GRAPHWIRE_DEMO_MODEL"  # the demo reads it when imported, so it cannot come from there
_USUAL_PORT = 8000
_OFFLINE_NOTE = {
    "en": "A demo shop. The offline model only quotes the FAQ; pass --model to use a real one.",
    "zh": "演示商店。离线模型只会摘录常见问题；加上 --model 可使用真实模型。",
}


def demo(
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="An init_chat_model name, such as deepseek:deepseek-chat."),
    ] = None,
    port: Annotated[
        int | None, typer.Option("--port", metavar="PORT", min=0, max=65535, help="8000, or any free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    dev: Annotated[bool, typer.Option("--dev", help="Add the inspector to the page.")] = False,
) -> None:
    """Chat with a demo assistant in your browser. It needs no key."""
    from graphwire.cli.server import Settings, run_server

    if model:
        os.environ[_MODEL_VARIABLE] = model
    settings = Settings(
        _TARGET,
        {"subtask_text": True, "tool_details": True, "approval_values": ("approve", "reject")},
        port=_free_port() if port is None else port,
        # A demo leaves no files behind.
        store="memory",
        checkpointer="memory",
        dev=dev,
        page=_page(),
    )
    run_server(settings, lambda url: _show(url, browser and _has_display()))


def _page() -> "Page":
    load_target(_TARGET)  # reads .env first, and turns a wrong model or a missing key into one line
    from graphwire.demo import QUESTIONS
    from graphwire.web import Page

    note = os.environ.get(_MODEL_VARIABLE) or _OFFLINE_NOTE
    return Page(title="graphwire demo", suggestions=QUESTIONS, note=note)


def _free_port() -> int:
    try:
        with socket.create_server(("127.0.0.1", _USUAL_PORT)):
            return _USUAL_PORT
    except OSError:
        return 0


def _has_display() -> bool:
    """With none, `webbrowser` would start a text browser on top of this terminal."""
    named = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    return named or sys.platform in ("darwin", "win32")


def _show(url: str, open_it: bool) -> None:
    say(f"open {url}/ in a browser. Ctrl-C stops the demo.")
    if open_it:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(f"{url}/",), daemon=True).start()
