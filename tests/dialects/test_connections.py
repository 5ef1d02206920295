"""A run belongs to the server: reloads, repeats, stops and failures, and one run in several protocols."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from langgraph.types import RetryPolicy

from graphwire import Policy, Wire
from graphwire.testing import Reply, call
from tests.dialects import graphs
from tests.dialects.site import KINDS, Site
from tests.support.servers import Nginx, Serve
from tests.web.tools import Gate

pytestmark = pytest.mark.browser

RETRY = RetryPolicy(initial_interval=0, jitter=False, retry_on=OSError)


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.open()


def halves(gate):
    return Reply(["First half, ", gate, "second half."], reasoning="Let me think.")


def finish(chat, gate):
    gate.open()
    chat.stock.do("finish")
    return chat.check()


def test_text_streams_live_and_a_dropped_connection_does_not_cancel(serve, gate):
    site = serve(graphs.speaking("Earlier.", halves(gate)), Policy(reasoning=True))
    chat = site.chat()
    chat.say("a")
    chat.begin("b")
    chat.stock.until_shown("First half")
    chat.stock.do("stop")
    chat.stock.do("finish")
    reloaded = site.reloaded(wait=False)
    reloaded.stock.until_shown("First half")
    chat.reconnect(wait=False)
    chat.until_connected()
    for each in (chat, reloaded):
        assert finish(each, gate).end.reason == "complete"
        assert each.texts == ["a", "Earlier.", "b", "First half, second half."]


def test_a_reload_after_an_approval_shows_both_runs(serve, gate):
    site = serve(graphs.agent([graphs.mailer([])], [call("send", to="ann")], halves(gate), gated=["send"]))
    (question,) = site.chat().say().of("interrupt")
    chat = site.reloaded()
    assert chat.check().turn.questions == [question]
    chat.resume({question.id: question.options[0]}, wait=False)
    chat.stock.until_shown("First half")
    reloaded = site.reloaded(wait=False)
    reloaded.until_connected()
    for each in (chat, reloaded):
        finish(each, gate)
        assert each.texts == ["Hello", "On it.", "First half, second half."]


@pytest.mark.parametrize("front_end", ["ag-ui"])
@pytest.mark.parametrize("resumed", [False, True])
def test_a_repeated_run_id_joins_its_run_and_doubles_nothing(serve, gate, resumed):
    sent = []
    agent = graphs.agent([graphs.mailer(sent)], [call("send", to="ann")], halves(gate), ["send"] * resumed)
    chat = serve(agent, Policy(reasoning=True, tool_details=True)).chat()
    if resumed:
        answers = {chat.say().of("interrupt")[0].id: True}
        chat.run(False, answers, runId="same")
    else:
        answers = {}
        chat.begin("Hello", runId="same")
    chat.stock.until_shown("First half")
    chat.stock.do("stop")
    chat.stock.do("finish")
    chat.run(False, answers, runId="same")
    chat.until_connected()
    finish(chat, gate)
    chat.run(runId="same")
    assert (chat.check().answers, sent) == (["On it.", "First half, second half."], ["ann"])
    assert sum(event.type == "start" for event in chat.events) == 1 + resumed


@pytest.mark.parametrize("front_end", ["ag-ui"])
def test_the_run_id_of_a_replaced_turn_starts_nothing(serve):
    chat = serve(graphs.recounting([])).chat()
    chat.say("a", runId="old")
    chat.regenerate(0)
    chat.run(messages=chat.stock.messages[:1], runId="old", forwardedProps={"regenerate": True})
    assert chat.texts == ["a", "#2 to a"]


@pytest.mark.parametrize("front_end", ["ai7"])
def test_racing_posts_of_one_message_are_one_run(serve):
    prompts = []
    native = serve(graphs.recounting(prompts)).native()
    body = {"id": "thread", "message": {"id": "m", "role": "user", "parts": [{"type": "text", "text": "a"}]}}
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda _: native.post("/ai-sdk", json=body), range(8)))
    assert {(each.status_code, each.text.count("#1")) for each in responses} == {(200, 1)}
    assert len(prompts) == 1


def test_a_native_run_is_followed_by_a_stock_client(serve, gate):
    site = serve(graphs.speaking(halves(gate)))
    with site.native().start("thread", message="Hello") as reader:
        reader.until_text("First half")
        chat = site.reloaded(wait=False)
        chat.until_connected()
        assert list(finish(chat, gate)) == reader.rest()


def test_cancel_closes_every_part_and_keeps_the_text(serve, io, gate):
    async def slow():
        """Waits."""
        await gate()

    busy = graphs.agent([slow], [call("slow")])
    speaker = io.speaker("answer", graphs.tagged(halves(gate)))
    chat = serve(io.graph(("busy", busy), speaker, parallel=True, saver=True)).chat()
    chat.begin("Hello")
    for sign in ("First half", "slow"):
        chat.stock.until_shown(sign)
    chat.native.post("/threads/thread/cancel").raise_for_status()
    chat.stock.do("finish")
    run = chat.check()
    assert (run.turn.status, run.answers, run.cards) == (
        "cancelled",
        ["First half, "],
        [("slow", "cancelled")],
    )


def test_a_busy_thread_refuses_another_message(serve, gate):
    site = serve(graphs.speaking(halves(gate)))
    chat, other = site.chat(), site.chat()
    chat.begin("a")
    chat.stock.until_shown("First half")
    other.begin("b", wait=True)
    assert "thread_busy" in other.stock.shown["error"]
    assert finish(chat, gate).end.type == "done"


def test_another_users_thread_looks_absent(serve):
    site = serve(graphs.speaking("Private."))
    site.chat().say()
    stranger = site.reloaded(user="bob")
    assert (stranger.stock.messages, stranger.stock.shown["error"]) == ([], None)
    stranger.begin("Hello", wait=True)
    assert "not_found" in stranger.stock.shown["error"]
    nobody = site.chat(user="")
    nobody.begin("Hello", wait=True)
    assert "unauthorized" in nobody.stock.shown["error"]


def test_retry_continues_a_failed_turn(serve, front_end):
    chat = serve(graphs.speaking(Reply("Half", error=OSError()), "Whole.")).chat()
    assert chat.say().end.type == "error"
    if front_end == "ag-ui":
        chat.run(forwardedProps={"retry": True})
    else:
        chat.stock.do("send", body={"retry": True})
    assert (chat.check().turn.status, chat.texts) == ("done", ["Hello", "Whole."])


def cut_beside_a_slow_answer(io, gate, cut):
    replies = Reply(["Wrong ", cut], reasoning="A wrong thought.", error=OSError()), "Right."
    nodes = (
        io.speaker("slow", graphs.tagged(Reply(["Slow ", gate, "end."]))),
        io.speaker("cut", graphs.tagged(*replies)),
    )
    return io.graph(*nodes, parallel=True, saver=True, retry_policy=RETRY)


@pytest.mark.parametrize("front_end", ["ag-ui", "ai7"])
def test_a_retraction_takes_effect_live_and_spares_a_parallel_answer(serve, io, gate):
    cut = Gate()
    chat = serve(cut_beside_a_slow_answer(io, gate, cut), Policy(reasoning=True)).chat()
    chat.begin("Hello")
    for sign in ("Slow", "Wrong "):
        chat.stock.until_shown(sign)
    cut.open()
    chat.stock.until_shown("Right.")
    assert sorted(finish(chat, gate).answers) == ["Right.", "Slow end."]
    assert "wrong" not in repr(chat.stock.messages).lower()


@pytest.mark.parametrize("front_end", ["ai6"])
def test_on_6_a_retraction_is_an_error_and_the_run_goes_on(serve, io, gate):
    chat = serve(cut_beside_a_slow_answer(io, gate, lambda: None)).chat()
    chat.begin("Hello", wait=True)
    assert (chat.stock.shown["status"], "Right." in chat.texts) == ("error", False)
    assert "streaming" not in [part.get("state") for part in chat.parts]
    chat.reconnect(wait=False)
    chat.stock.until_shown("Right.")
    finish(chat, gate)
    assert sorted(chat.texts) == ["Hello", "Right.", "Slow end."]


@pytest.mark.parametrize("front_end", ["ai6"])
def test_a_client_on_6_is_told_of_the_setting_that_it_lacks(mount, site_at, io):
    graph = graphs.speaking(Reply("Wrong", error=OSError()), "Right.", retry_policy=RETRY)
    chat = site_at(mount(Wire(graph, None, "memory", checkpointer="memory"))).chat()
    chat.begin("Hello", wait=True)
    assert ("--ai-sdk 6" in chat.stock.shown["error"], "Right." in chat.texts) == (True, False)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_lost_worker_or_a_shutdown_is_an_error(ask_node, program, tmp_path, stop):
    flags = "--limit", "grace=0", "--limit", "lease=3", "--ai-sdk", "6"
    with Serve(tmp_path, "tests.support.lab:graph", *flags) as server, ExitStack() as stack:
        site = f"server {{ listen 127.0.0.1:{{port}}; location / {{ proxy_pass {server.url}; }} }}"
        urls = server.url, stack.enter_context(Nginx(program, tmp_path, site)).url
        sites = [Site(ask_node, stack, kind, url) for kind in KINDS for url in urls]
        chats = [each.chat(thread=f"thread-{number}") for number, each in enumerate(sites)]
        for chat in chats:
            chat.begin(f"hold {tmp_path}/never")
            chat.stock.until_shown("half")
        server.signal(stop)
        server.process.wait()
        for chat in chats:
            shown = chat.stock.do("finish")
            assert shown["error"] or shown["events"][-1]["type"] == "RUN_ERROR"
        server.start()
        for chat in chats:
            chat.reconnect()
            run = chat.check()
            assert (run.end.code, run.answers) == (
                "worker_lost" if stop == signal.SIGKILL else "shutdown",
                ["前半 half "],
            )
