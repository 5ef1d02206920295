"""Log lines about runs. They carry ids and never a message's text."""

import logging
import secrets

from graphwire.events import Error

logger = logging.getLogger("graphwire.runs")


def note(
    level: int,
    what: str,
    run: str | None,
    thread: str | None,
    user: str | None,
    cause: BaseException | None = None,
) -> None:
    if logger.isEnabledFor(level):
        # `%r` escapes control characters, so an id cannot forge a line.
        run = run and repr(run)[1:-1]
        ids = {"run": run, "thread_id": thread, "user": user}
        logger.log(level, "%s run=%s thread=%r user=%r", what, run, thread, user, extra=ids, exc_info=cause)


def failure(
    code: str,
    message: str,
    run: str,
    thread: str,
    user: str | None,
    cause: BaseException | None = None,
    level: int = logging.ERROR,
) -> Error:
    """The event for a failure, with a `ref` that finds its line in the log."""
    ref = secrets.token_hex(6)
    # With a cause, the message may be the app's, and quote the user.
    note(level, f"{code} ref={ref}" + ("" if cause else f" {message!r}"), run, thread, user, cause)
    return Error(code, message, ref)
