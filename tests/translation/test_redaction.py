"""`Policy.redact` sees every string, and a secret cannot slip past it in pieces."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langgraph.graph import MessagesState
from langgraph.types import interrupt

import graphwire
from graphwire import Message, Token
from graphwire.testing import Reply, ScriptedModel, call
from graphwire.translate.redaction import Redactor
from tests.support.chat import tagged

CARD = "4111 1111 1111 1111"


def redact(text):
    return re.sub(r"(\d{4} ){3}\d{4}|<key>.*</key>", "[hidden]", text)


def test_every_kind_of_content_is_redacted(io, connect):
    class State(MessagesState):
        note: str

    async def work(state):
        graphwire.stage("pay", "done", text=CARD, card={CARD: [CARD]})
        graphwire.cite([{"title": CARD}])
        await io.invoke(tagged(Reply(list(f"Your card is {CARD}."), reasoning=CARD)), "?")
        return {"note": CARD}

    graph = io.graph(work, ("ask", lambda _: interrupt(CARD)), state=State, saver=True)
    run = connect(graph, redact=redact, reasoning=True, state_keys=["note"]).say(CARD)
    assert "4111" not in run.wire
    assert run.answers == ["Your card is [hidden]."]
    assert {"stage", "citation", "reasoning", "state", "interrupt"} <= {event.type for event in run}


def test_tool_details_are_redacted(connect):
    def charge(card: str):
        """Charges."""
        return card

    model = ScriptedModel(Reply(tool_calls=[call("charge", card=CARD)]), "Done")
    run = connect(create_agent(model, [charge]), redact=redact, tool_details=True).say()
    assert "4111" not in run.wire
    assert [(tool.args, tool.result) for tool in run.turn.tools] == [({"card": "[hidden]"}, "[hidden]")]


@pytest.mark.parametrize("breaks_on", ["Hello", "SECRET"])
@pytest.mark.parametrize("fault", [lambda text: 1 / 0, lambda text: None])
def test_a_redact_that_fails_ends_the_run_and_sends_nothing_raw(io, library, breaks_on, fault):
    graph = io.graph(io.speaker("answer", tagged("A SECRET answer")))
    run = library(graph, redact=lambda text: fault(text) if breaks_on in text else text).say("Hello")
    assert run.end.code == "internal_error"
    assert breaks_on not in run.wire


def filtered(pieces):
    redactor = Redactor(redact)
    events = [*(Token(piece, "m", "n") for piece in pieces), Message("m", "answer", "done")]
    return [out for event in events for out in redactor.filter(event)]


@given(
    st.lists(st.sampled_from([CARD, "word ", "很长的句子", "x" * 40, ". "]), max_size=60), st.integers(1, 30)
)
def test_however_text_is_cut_the_secret_is_caught(parts, size):
    text = "".join(parts)
    *tokens, end = filtered(text[at : at + size] for at in range(0, len(text), size))
    assert ("".join(token.text for token in tokens), end.status) == (redact(text), "done")


def test_long_text_still_streams():
    assert len(filtered(["word "] * 200)) > 20


def test_a_secret_longer_than_the_lookahead_is_replaced_at_the_end():
    assert filtered(["<key>", *["line "] * 50, "</key>"])[-1] == Message(
        "m", "answer", "replaced", text="[hidden]"
    )
