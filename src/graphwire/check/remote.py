"""Rules on what the proxies between a server and its client do to a stream."""

from collections.abc import Iterator

from graphwire.check.findings import Finding, Report
from graphwire.check.probe import Observation, Received
from graphwire.errors import InvariantError, SetupError
from graphwire.events import Error, Terminal, check_events

_HELD_TOO_LONG = 0.3
_ENOUGH_TO_SEE = 0.6
_SLACK = 1.5


def judge_delivery(seen: Observation, heartbeat: float) -> Report:
    findings = [*_buffered(seen), *_compressed(seen), *_no_heartbeat(seen, heartbeat), *_reconnect(seen)]
    findings += _bad_ending(seen)
    if seen.timed_out and not findings:
        raise SetupError("The run had not ended in time, and was cancelled. Raise --timeout.")
    return Report(findings, [*_facts(seen, heartbeat)])


def _buffered(seen: Observation) -> Iterator[Finding]:
    position, seconds = seen.held
    if seconds >= _HELD_TOO_LONG:
        evidence = f"The server had sent event {position} at least {seconds:.1f} s before it arrived."
    elif seen.stream.status == 200 and "content-length" in seen.stream.headers:
        evidence = "The stream came with a Content-Length, so something collected all of it first."
    else:
        return
    fix = "Turn off the proxy's response buffering for this path. In nginx: proxy_buffering off."
    yield Finding("buffered", evidence, fix)


def _compressed(seen: Observation) -> Iterator[Finding]:
    encoding = seen.stream.headers.get("content-encoding", "identity")
    if seen.stream.status == 200 and encoding != "identity":
        yield Finding(
            "compressed",
            f"The stream came with Content-Encoding: {encoding}. A compressor may hold text back.",
            "Leave text/event-stream out of compression. In nginx: gzip off.",
        )


def _no_heartbeat(seen: Observation, heartbeat: float) -> Iterator[Finding]:
    if seen.silence > heartbeat * _SLACK + 1:
        yield Finding(
            "no-heartbeat",
            f"Not a byte came for {seen.silence:.1f} s, though a heartbeat was due every {heartbeat:g} s.",
            "Let comment lines through the proxy unbuffered, and keep Limits.heartbeat at or below that.",
        )


def _reconnect(seen: Observation) -> Iterator[Finding]:
    rest = seen.stream.frames[seen.after :]
    fix = "Pass GET /runs/{run}/events and its Last-Event-ID header through the proxy, with no cache."
    if wrong := next((each for each in seen.reconnects if each.frames != rest), None):
        if wrong.status == 404:
            fix = "Give every worker the same store, and route /runs/ to them."
        evidence = (
            f"A reconnect after event {seen.after} should get the other {len(rest)}, but {_got(wrong)}."
        )
        yield Finding("reconnect-failed", evidence, fix)
    elif seen.at_end and seen.at_end.status != 204:
        evidence = (
            f"A reconnect after the end should get 204, which stops a browser, but {_got(seen.at_end)}."
        )
        yield Finding("reconnect-failed", evidence, fix)


def _got(received: Received) -> str:
    if received.broke:
        return f"it broke off: {received.broke}"
    if received.status != 200:
        return f"it got status {received.status}"
    first = f", from id {received.frames[0][0] or 'none'}" if received.frames else ""
    return f"it got {len(received.frames)} events{first}"


def _bad_ending(seen: Observation) -> Iterator[Finding]:
    stream = seen.stream
    if not stream.has_ended:
        if not seen.timed_out:
            how = stream.broke or (f"status {stream.status}" if stream.status != 200 else "closed")
            yield Finding(
                "bad-ending",
                f"The stream stopped with no terminal event ({how}), after {len(stream.frames)} events "
                f"and {seen.last_silence:.1f} s of silence.",
                "Set the proxy's timeouts above Limits.heartbeat. In nginx: proxy_read_timeout 60s.",
            )
        return
    try:
        check_events(event for _, event in stream.frames)
    except InvariantError as error:
        yield Finding("bad-ending", str(error), "Pass the response's body through unchanged, and once.")
    else:
        if seen.timed_out:
            evidence = "The connection stayed open after the terminal event."
            yield Finding("bad-ending", evidence, "Let the proxy end the response when the server does.")


def _facts(seen: Observation, heartbeat: float) -> Iterator[tuple[str, str]]:
    for label, kind in (("First event", "start"), ("First token", "token")):
        yield label, f"{seen.first[kind] * 1000:.0f} ms" if kind in seen.first else "none"
    ending = next((event for _, event in seen.stream.frames if isinstance(event, Terminal)), None)
    if ending:
        yield "Ending", f"error {ending.code}, ref {ending.ref}" if isinstance(ending, Error) else ending.type
    if seen.watched < _ENOUGH_TO_SEE and not any(_buffered(seen)):
        yield "Not checked", "buffering, since the run was over too soon. Send a message that takes a second."
    if seen.lull < heartbeat and not any(_no_heartbeat(seen, heartbeat)):
        yield "Not checked", f"heartbeats, since the run was never silent for {heartbeat:g} s."
    if not seen.reconnects:
        yield "Not checked", "reconnecting, since the run's end never came."
