"""Graphs that several of the dialects' tests share."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import HumanMessage, ToolMessage

import graphwire
from graphwire.testing import Reply, ScriptedModel
from tests.support.chat import IO, tagged

io = IO(asynchronous=True)


def speaking(*replies, before=(), **options):
    return io.graph(*before, io.speaker("answer", tagged(*replies)), saver=True, **options)


def recounting(prompts, **options):
    """Numbers its answers, and keeps each prompt."""

    def reply(prompt):
        prompts.append(prompt)
        return f"#{len(prompts)} to {'+'.join(m.text for m in prompt if isinstance(m, HumanMessage))}"

    return speaking(reply, **options)


def report(prompt):
    """A reply that tells what the tools gave."""
    return " | ".join(message.text for message in prompt if isinstance(message, ToolMessage))


def agent(tools, calls, last=report, gated=(), **review):
    middleware = [HumanInTheLoopMiddleware(dict.fromkeys(gated, True), **review)] if gated else []
    return create_agent(ScriptedModel(Reply("On it.", tool_calls=calls), last), tools, middleware=middleware)


def mailer(sent):
    def send(to: str):
        """Sends."""
        sent.append(to)
        return f"sent to {to}"

    return send


def look():
    """Needs no approval."""
    return "looked"


@graphwire.browser_tool
def time_zone():
    """Tells the user's time zone."""
