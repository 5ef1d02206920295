"""`graphwire check`: finds the faults that raise no error, in a graph or in a deployment."""

import asyncio
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from graphwire.cli.exits import ExitCode, say
from graphwire.cli.options import option
from graphwire.cli.outputs import claim_stdout, print_lines
from graphwire.cli.policy_flags import PolicyFlags, with_policy_flags
from graphwire.cli.run_input import read_json_option
from graphwire.errors import BadInput
from graphwire.events import to_json

if TYPE_CHECKING:
    from graphwire.check.findings import Report

_DEFAULT_MESSAGE = "Hello"
_GRAPH, _URL = "With TARGET", "With --url"
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*?)\s*", re.ASCII)


def _seconds(name: str, help: str, panel: str) -> Any:
    return option(name, "SECONDS", help, panel, min=0.01)


@with_policy_flags
def check(
    target: Annotated[
        str | None, typer.Argument(metavar="TARGET", help="module:name or file.py:name. None with --url.")
    ] = None,
    message: Annotated[
        str | None, typer.Argument(metavar="MESSAGE", help=f"What the user says. Else {_DEFAULT_MESSAGE}.")
    ] = None,
    *,
    input: Annotated[
        str | None, option("--input", "JSON", "More of the graph's input: JSON or @file.")
    ] = None,
    json: Annotated[bool, option("--json", None, "Print only the findings, as JSON.")] = False,
    resume: Annotated[
        list[str] | None,
        option("--resume", "VALUE", "Answer the next question. Repeat it for more.", _GRAPH),
    ] = None,
    max_silence: Annotated[float, _seconds("--max-silence", "Longest wait for an event.", _GRAPH)] = 2,
    max_block: Annotated[float, _seconds("--max-block", "Longest hold on the event loop.", _GRAPH)] = 0.2,
    sync: Annotated[bool, option("--sync", None, "Use the graph's stream(), not astream().", _GRAPH)] = False,
    traceback: Annotated[bool, option("--traceback", None, "Print a failure's traceback.", _GRAPH)] = False,
    url: Annotated[str | None, option("--url", "URL", "Check the API at this address.", _URL)] = None,
    headers: Annotated[
        list[str] | None,
        typer.Option(
            "--header", "-H", metavar="'NAME: VALUE'", help="Send it with each request.", rich_help_panel=_URL
        ),
    ] = None,
    heartbeat: Annotated[float, _seconds("--heartbeat", "The server's Limits.heartbeat.", _URL)] = 15,
    timeout: Annotated[float, _seconds("--timeout", "How long the run may take.", _URL)] = 120,
    policy_flags: PolicyFlags,
) -> None:
    """Run a graph once, tools and all, and name its silent faults. Exits 1 with findings, 2 on failure."""
    if url is not None:
        if message is not None or resume or policy_flags:
            raise BadInput("With --url the server has the graph. Give only a MESSAGE, --input and --header.")
        target, message = None, target
    elif target is None or headers:
        raise BadInput("Write graphwire check TARGET [MESSAGE], or graphwire check --url URL [--header ...].")
    values = None if input is None else read_json_option(input)
    if message is None and values is None:
        message = _DEFAULT_MESSAGE
    out = claim_stdout()
    if target is None:
        body = {key: value for key, value in (("message", message), ("input", values)) if value is not None}
        report, failed = _check_url(url or "", headers or [], body, heartbeat, timeout), False
    else:
        from graphwire.cli.trial import Trial

        trial = Trial(resume or [], max_silence, max_block, sync, traceback)
        report, failed = trial.run(target, policy_flags, message, values)
    _print(out, report, json=json, failed=failed)
    raise typer.Exit(
        ExitCode.NOT_STARTED if failed else ExitCode.FAILED if report.findings else ExitCode.DONE
    )


def _check_url(
    url: str, headers: list[str], body: dict[str, Any], heartbeat: float, timeout: float
) -> "Report":
    from graphwire.check.probe import observe
    from graphwire.check.remote import judge_delivery

    if not url.startswith(("http://", "https://")):
        raise BadInput("--url must begin with http:// or https://.")
    matches = [_HEADER.fullmatch(header) for header in headers]
    if not all(matches):  # its text is not repeated, since it may hold a secret
        raise BadInput("Write each --header as 'Name: value', in ASCII.")
    say("starting one run on a throwaway thread. The graph's tools and models really run.")
    pairs = [(match[1], match[2]) for match in matches if match]
    return judge_delivery(asyncio.run(observe(url, pairs, body, timeout)), heartbeat)


def _print(out: TextIO, report: "Report", *, json: bool, failed: bool) -> None:
    if not json:
        print_lines(out, _lines(report, failed=failed))
    elif report.findings or not failed:  # an empty list would read as a clean bill of health
        out.buffer.write(to_json({"findings": report.findings}) + b"\n")
        out.flush()


def _lines(report: "Report", *, failed: bool) -> Iterator[tuple[str, str]]:
    for label, text in report.facts:
        yield f"{label:<13}{text}", ""
    for finding in report.findings:
        where = ", ".join(
            f"{kind} {name}" for kind, name in (("node", finding.node), ("model", finding.model)) if name
        )
        yield "", ""
        yield f"{finding.rule}{f': {where}' if where else ''}", "bold red"
        yield f"  {finding.evidence}", ""
        yield f"  Fix: {finding.fix}", "green"
    count = len(report.findings)
    yield "", ""
    if failed:
        yield "The run failed, so the check is not complete.", "bold red"
    else:
        yield f"{count or 'No'} finding{'s' * (count != 1)}.", "bold"
