"""`graphwire diff`: whether two recordings showed the user the same."""

from pathlib import Path
from typing import Annotated

import typer

from graphwire.cli.exits import ExitCode
from graphwire.cli.outputs import claim_stdout, print_lines

_STYLES = {"  -": "red", "  +": "green", "   ": ""}


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A recording from before the change.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A recording from after it.")],
    text: Annotated[
        bool, typer.Option(help="Compare wording and values too. Turn it off for a live model.")
    ] = True,
) -> None:
    """Compare what two recordings showed. Exits 0 if it is the same, 1 if not, 2 if one cannot be read."""
    from graphwire import recordings

    changes = recordings.diff(recordings.read_recording(old), recordings.read_recording(new), text=text)
    print_lines(claim_stdout(), ((line, _STYLES.get(line[:3], "bold")) for line in changes.lines()))
    raise typer.Exit(ExitCode.FAILED if changes else ExitCode.DONE)
