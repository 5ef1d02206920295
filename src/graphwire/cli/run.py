"""`graphwire run`: one run in the terminal."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from graphwire.cli.exits import ExitCode
from graphwire.cli.outputs import choose_output, claim_stdout, discard
from graphwire.cli.policy_flags import PolicyFlags, with_policy_flags
from graphwire.cli.run_input import first_input, read_json_option
from graphwire.cli.target import TargetArgument, load_target
from graphwire.errors import BadInput


@with_policy_flags
def run(
    target: TargetArgument,
    message: Annotated[str | None, typer.Argument(metavar="MESSAGE", help="What the user says.")] = None,
    *,
    input: Annotated[
        str | None, typer.Option(metavar="JSON", help="The graph's input, or more of it: JSON or @file.")
    ] = None,
    resume: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="Answer the next question. Repeat it for more.")
    ] = None,
    sse: Annotated[bool, typer.Option("--sse", help="Print only Server-Sent Events.")] = False,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Print only events, one JSON line each.")] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the events, for replay and diff.")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Record LangGraph's own parts too. They hold private data.")
    ] = False,
    sync: Annotated[bool, typer.Option("--sync", help="Use the graph's stream(), not astream().")] = False,
    traceback: Annotated[bool, typer.Option("--traceback", help="Print a failure's traceback.")] = False,
    policy_flags: PolicyFlags,
) -> None:
    """Run a graph once and show its steps, sources and text. Exits 0 when done, 1 on error, 3 when paused."""
    from graphwire.capture.inputs import declared_keys
    from graphwire.cli.log_lines import LogLines
    from graphwire.cli.prompt import Prompt
    from graphwire.cli.recording import recorded
    from graphwire.cli.session import Session

    if sse and jsonl:
        raise BadInput("Give either --sse or --jsonl, not both.")
    if raw and record is None:
        raise BadInput("--raw adds to a recording. Give --record FILE too.")
    if message is None and input is None:
        raise BadInput(f"""Nothing to send. Write: graphwire run {target} "a message", or give --input.""")
    values = None if input is None else read_json_option(input)
    out = claim_stdout()  # before the import, which may print too
    with asyncio.Runner() as runner:
        loaded = load_target(target, policy_flags, wait=runner.run)
        first = first_input(loaded, message, values)
        prompt = Prompt(resume or (), None if sse or jsonl else sys.stdin, out)
        with (
            recorded(choose_output(out, sse=sse, jsonl=jsonl), record, raw=raw) as (output, options),
            LogLines(tracebacks=traceback, input_keys=declared_keys(loaded.graph)) as log,
        ):
            session = Session(loaded, output, runner, sync=sync, **options)
            try:
                code = session.converse(first, prompt, log)
            except BrokenPipeError:
                discard(out)
                code = ExitCode.PIPE_CLOSED
    raise typer.Exit(code)
