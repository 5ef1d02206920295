"""A short form of Typer's options, for the commands that have many."""

from typing import Any

import typer


def option(name: str, metavar: str | None, help: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, **more)
