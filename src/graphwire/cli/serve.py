"""`graphwire serve`: its flags."""

from typing import Annotated

from graphwire.cli.options import option
from graphwire.cli.policy_flags import PolicyFlags, with_policy_flags
from graphwire.cli.target import TargetArgument
from graphwire.dialects.settings import AI_SDK, ATTACHMENT_TYPES
from graphwire.dialects.settings import Settings as DialectSettings

_Names = list[str] | None
_STOCK = "AG-UI and AI SDK front ends"


@with_policy_flags
def serve(
    target: TargetArgument,
    policy_flags: PolicyFlags,
    host: Annotated[str, option("--host", "ADDRESS", "Beyond loopback needs --auth.")] = "127.0.0.1",
    port: Annotated[int, option("--port", "PORT", "0 takes a free one.", min=0, max=65535)] = 8000,
    workers: Annotated[int, option("--workers", "N", "Processes.", min=1)] = 1,
    store: Annotated[
        str | None,
        option("--store", "URL", "memory, sqlite:///relative.db or redis://.", envvar="GRAPHWIRE_STORE"),
    ] = None,
    checkpointer: Annotated[
        str | None,
        option(
            "--checkpointer",
            "URL",
            "memory, sqlite:///relative.db or postgresql://.",
            envvar="GRAPHWIRE_CHECKPOINTER",
        ),
    ] = None,
    limits: Annotated[_Names, option("--limit", "NAME=NUMBER", "Set a limit, such as grace=30.")] = None,
    log_level: Annotated[str, option("--log-level", "LEVEL", "debug, info, warning or error.")] = "info",
    dev: Annotated[bool, option("--dev", None, "Add the inspector to the page. Loopback only.")] = False,
    sync: Annotated[bool, option("--sync", None, "Use the graph's stream(), not astream().")] = False,
    auth: Annotated[
        str | None, option("--auth", "MODULE:NAME", "A function from a request to its user.", "Access")
    ] = None,
    hosts: Annotated[_Names, option("--allow-host", "NAME", "Answer to this Host name.", "Access")] = None,
    origins: Annotated[
        _Names, option("--cors-origin", "ORIGIN", "Let this site call the API.", "Access")
    ] = None,
    ai_sdk: Annotated[int, option("--ai-sdk", "MAJOR", "The front end's AI SDK: 6 or 7.", _STOCK)] = AI_SDK,
    browser_tools: Annotated[
        _Names, option("--browser-tool", "NAME", "Let the front end run this tool.", _STOCK)
    ] = None,
    attachment_types: Annotated[
        _Names, option("--attachment-type", "TYPE", "Take only these files, such as 'image/*'.", _STOCK)
    ] = None,
) -> None:
    """Serve the graph's HTTP API and chat page."""
    from graphwire.cli.server import Settings, parse_limits, run_server

    run_server(
        Settings(
            target,
            policy_flags,
            host=host,
            port=port,
            workers=workers,
            store=store,
            checkpointer=checkpointer,
            limits=parse_limits(limits or ()),
            log_level=log_level,
            dev=dev,
            sync=sync,
            auth=auth,
            hosts=hosts or (),
            cors_origins=origins or (),
            dialects=DialectSettings(ai_sdk, browser_tools or (), attachment_types or ATTACHMENT_TYPES),
        )
    )
