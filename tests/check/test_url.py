"""`graphwire check --url` through real nginx, healthy and made to misbehave."""

import asyncio
import json
from contextlib import ExitStack

import pytest

from graphwire import Limits, SetupError, Wire
from graphwire.check.probe import observe
from graphwire.check.remote import judge_delivery
from graphwire.testing import Reply
from tests.check.graphs import graph, speaker
from tests.support.chat import tagged
from tests.support.client import Client
from tests.support.commands import graphwire, refusal
from tests.support.servers import Nginx, free_port, in_thread

SIGNED_IN = [("authorization", "Bearer ann")]
GZIP = "gzip on; gzip_types text/event-stream;"


def pause_as_asked(prompt):
    """The message is how many seconds to fall silent for in mid-answer."""
    return Reply(["Thirty ", float(prompt[-1].text), "days."])


def app(heartbeat=15):
    wire = Wire(graph(speaker(tagged(pause_as_asked))), store="memory", checkpointer="memory")
    return wire.asgi(
        auth=lambda request: request.headers.get("authorization") == "Bearer ann" and "ann",
        limits=Limits(heartbeat=heartbeat),
    )


@pytest.fixture
def deploy(program, tmp_path_factory, monkeypatch):
    """Puts a server behind nginx, under /agent, and gives that address. `outer` sets up a second nginx."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ExitStack() as stack:

        def nginx(site):
            server = Nginx(
                program, tmp_path_factory.mktemp("nginx"), f"server {{ listen 127.0.0.1:{{port}}; {site} }}"
            )
            return stack.enter_context(server).url

        def start(settings="", *, outer=None, heartbeat=15, runs_elsewhere=False):
            site = f"location /agent/ {{ proxy_pass {stack.enter_context(in_thread(app(heartbeat)))}/; }}"
            if runs_elsewhere:
                site += (
                    f"location /agent/runs/ {{ proxy_pass {stack.enter_context(in_thread(app()))}/runs/; }}"
                )
            url = nginx(f"{settings} {site}")
            return f"{url if outer is None else nginx(f'{outer} location / {{ proxy_pass {url}; }}')}/agent"

        yield start


def check(url, seconds=0, *, heartbeat=15, timeout=60, headers=SIGNED_IN):
    return judge_delivery(asyncio.run(observe(url, headers, {"message": str(seconds)}, timeout)), heartbeat)


def rules(report):
    return [finding.rule for finding in report.findings]


def unchecked(report):
    return [text.partition(",")[0] for label, text in report.facts if label == "Not checked"]


def test_stock_nginx_is_clean_and_keeps_no_thread(deploy):
    url = deploy(heartbeat=1)
    result = graphwire(
        "check", "--url", url, "6", "--header", "Authorization: Bearer ann", "--heartbeat", "2"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "First token" in result.stdout
    assert "Not checked" not in result.stdout
    with Client(url) as client:
        assert client.get("/threads", headers=SIGNED_IN).json() == {"threads": []}


def test_a_second_nginx_buffers(deploy):
    # The inner one obeys X-Accel-Buffering, and does not pass it on.
    result = graphwire("check", "--url", deploy(outer=""), "3", "-H", "Authorization: Bearer ann", "--json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["rule"]) == (1, "buffered")
    assert "proxy_buffering off" in finding["fix"]


def test_the_fix_for_buffering_works(deploy):
    assert rules(check(deploy(outer="proxy_buffering off;"), 1.5)) == []


def test_nginx_that_buffers_to_compress(deploy):
    url = deploy(f"proxy_ignore_headers X-Accel-Buffering; {GZIP}")
    assert rules(check(url, 3)) == ["buffered", "compressed"]


def test_a_short_run_says_what_it_could_not_show(deploy):
    assert "heartbeats" in unchecked(check(deploy()))


def test_compression(deploy):
    (finding,) = check(deploy(GZIP)).findings
    assert finding.rule == "compressed"
    assert "gzip" in finding.evidence


def test_missing_heartbeats(deploy):
    assert rules(check(deploy(heartbeat=60), 2.5, heartbeat=0.3)) == ["no-heartbeat"]


def test_a_proxy_that_times_out_leaves_no_terminal_event(deploy):
    (finding,) = check(deploy("proxy_read_timeout 2s;"), 30).findings
    assert finding.rule == "bad-ending"
    assert "proxy_read_timeout" in finding.fix


def test_a_proxy_that_drops_last_event_id(deploy):
    (finding,) = check(deploy('proxy_set_header Last-Event-ID "";')).findings
    assert finding.rule == "reconnect-failed"
    assert "from id 1" in finding.evidence


def test_workers_that_share_no_store(deploy):
    (finding,) = check(deploy(runs_elsewhere=True)).findings
    assert (finding.rule, finding.fix[:32]) == ("reconnect-failed", "Give every worker the same store")


def test_a_second_terminal_event(deploy):
    twice = r"""sub_filter_types text/event-stream;
        sub_filter 'event: done' 'data: {"type":"done","reason":"complete"}\n\nevent: done';"""
    assert "bad-ending" in rules(check(deploy(twice)))


def test_what_keeps_it_from_running_is_named(deploy):
    url = deploy()
    with pytest.raises(SetupError, match=r"answered 401.*--header"):
        check(url, headers=[])
    with pytest.raises(SetupError, match=r"answered 404.*mounted"):
        check(f"{url}/nowhere")
    with pytest.raises(SetupError, match="Raise --timeout"):
        check(url, 30, timeout=0.5)


def test_a_server_that_is_down():
    line = refusal(graphwire("check", "--url", f"http://ann:secret@127.0.0.1:{free_port()}"))
    assert "Cannot reach http://127.0.0.1" in line
    assert "secret" not in line
