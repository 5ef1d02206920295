"""`graphwire replay`: a recording in the terminal, or served to any client."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphwire.cli.exits import ExitCode
from graphwire.cli.outputs import choose_output, claim_stdout, discard
from graphwire.errors import BadInput

if TYPE_CHECKING:
    from graphwire.recordings import Recording

_SERVING = "With --serve"


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Made by graphwire run --record.")],
    speed: Annotated[
        float | None,
        typer.Option(metavar="TIMES", help="2 is twice as fast, and 0 never waits. 1, or 0 into a pipe."),
    ] = None,
    sse: Annotated[bool, typer.Option("--sse", help="Print only Server-Sent Events.")] = False,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Print only events, one JSON line each.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Play it through the page and the API.")] = False,
    port: Annotated[
        int,
        typer.Option(
            "--port", metavar="PORT", min=0, max=65535, help="0 takes a free one.", rich_help_panel=_SERVING
        ),
    ] = 8000,
    origins: Annotated[
        list[str] | None,
        typer.Option(
            "--cors-origin", metavar="ORIGIN", help="Let this site call the API.", rich_help_panel=_SERVING
        ),
    ] = None,
) -> None:
    """Show a recording again, with no graph and no model."""
    from graphwire.recordings import read_recording

    if sse + jsonl + serve > 1:
        raise BadInput("Give only one of --sse, --jsonl and --serve.")
    if speed is not None and not (speed == 0 or speed >= 0.01):
        raise BadInput("--speed takes 0, or a number from 0.01 up.")
    recording = read_recording(file)
    if speed is None:
        speed = 1 if serve or sys.stdout.isatty() else 0
    if serve:
        _serve(recording, file, speed, port, origins or [])
    else:
        _show(recording, speed, sse=sse, jsonl=jsonl)


def _show(recording: "Recording", speed: float, *, sse: bool, jsonl: bool) -> None:
    from graphwire.recordings.pace import paced

    out = claim_stdout()
    try:
        with closing(choose_output(out, sse=sse, jsonl=jsonl)) as output:
            for event in paced(recording, speed):
                output.show(event)
    except BrokenPipeError:
        discard(out)
        raise typer.Exit(ExitCode.PIPE_CLOSED) from None


def _serve(recording: "Recording", file: Path, speed: float, port: int, origins: list[str]) -> None:
    from graphwire.cli.server import Settings, run_server
    from graphwire.recordings.playback import Script
    from graphwire.recordings.serving import STAND_IN, play_on
    from graphwire.web import Page

    script = Script(recording, speed)
    note = {"en": f"Plays the recording {file.name}.", "zh": f"正在回放录制文件 {file.name}。"}
    settings = Settings(
        STAND_IN,
        port=port,
        store="memory",
        checkpointer="memory",
        cors_origins=origins,
        page=Page(title="graphwire replay", suggestions=script.messages[:4], note=note),
        name=str(file),
        adapt=lambda app: play_on(app, script),
    )
    run_server(settings)
