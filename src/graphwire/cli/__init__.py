"""The `graphwire` command. Each subcommand has its own module, and imports heavy things when it runs."""

import typer

from graphwire.cli.check import check
from graphwire.cli.demo import demo
from graphwire.cli.diff import diff
from graphwire.cli.exits import errors_as_one_line
from graphwire.cli.replay import replay
from graphwire.cli.run import run
from graphwire.cli.serve import serve

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(run)
app.command()(serve)
app.command()(demo)
app.command()(check)
app.command()(replay)
app.command()(diff)


@app.callback()
def _group() -> None:
    """Turn any LangGraph graph into one small, resumable event stream."""


def main() -> None:
    with errors_as_one_line():
        app(prog_name="graphwire")
