"""Every JavaScript block runs, with the packages of the examples, against a real server."""

import json

import pytest
from langchain_core.messages import AIMessage
from langgraph.types import interrupt
from playwright.sync_api import expect
from starlette.routing import Mount, Router
from starlette.staticfiles import StaticFiles

from graphwire.testing import call
from tests.dialects import graphs
from tests.dialects.stock import install
from tests.docs import app as readers_app
from tests.docs.pages import blocks
from tests.support.commands import run
from tests.support.servers import ROOT, in_thread
from tests.web.conftest import app, browser, bundle, stack, visit  # noqa: F401

# The first test may have to install CopilotKit.
pytestmark = [pytest.mark.browser, pytest.mark.timeout(1200)]

PAGE = '<!doctype html><p id="output"></p><script type="module" src="script.js"></script>'

# A block's `useChat` line is called in a component. Its other lines run once `part` asks a question.
USE_CHAT = """
import * as binding from "@ai-sdk/react";
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { createElement, useEffect } from "react";
import { createRoot } from "react-dom/client";

let chat;
const transport = new DefaultChatTransport({ api: "/agent/ai-sdk" });
const useChat = (options) => (chat = binding.useChat({ transport, ...options }));

function App() {
  { HOOK }
  const parts = chat.messages.flatMap((message) => message.parts);
  const part = parts.find((each) => each.state === "approval-requested" || each.data?.pending);
  const asks = Boolean(part) && chat.status === "ready";
  useEffect(() => void chat.sendMessage({ text: "Hello" }), []);
  useEffect(() => { if (asks) { ANSWER } }, [asks]);
  return parts.map((each) => each.text ?? "").join(" ");
}
createRoot(output).render(createElement(App));
"""

COPILOTKIT = """
import { HttpAgent } from "@ag-ui/client";
process.env.COPILOTKIT_TELEMETRY_DISABLED = "true";
const { CopilotRuntime } = await import("@copilotkit/runtime/v2");
BLOCK
const registered = (await runtime.agents).default;
registered.addMessage({ id: "m1", role: "user", content: "Hello" });
await registered.runAgent();
console.log(JSON.stringify(registered.messages.at(-1).content));
process.exit();
"""


def using(name):
    return [block for block in blocks("js") if name in block.text]


OWN, AG_UI, AI_SDK = using("new Chat("), using("new HttpAgent("), using("useChat(") + using("{ resume:")


def packages_of(npm, example):
    install(npm, ROOT / "examples" / example)
    return ROOT / "examples" / example


@pytest.fixture
def output_of(app, visit, stack, tmp_path):  # noqa: F811
    """Runs a script on a page that has the graph at /agent, and gives its `output` element."""

    def open(script, graph):
        (tmp_path / "index.html").write_text(PAGE)
        (tmp_path / "script.js").write_text(script, encoding="utf-8")
        site = Router([Mount("/agent", app(graph)), Mount("/", StaticFiles(directory=tmp_path, html=True))])
        return visit(stack.enter_context(in_thread(site))).locator("#output")

    return open


def test_every_block_has_a_test():
    assert {*OWN, *AG_UI, *AI_SDK} == set(blocks("js"))


@pytest.mark.parametrize("block", OWN, ids=str)
def test_the_browser_client_shows_the_answer(block, output_of):
    expect(output_of(block.text, readers_app.graph)).to_have_text(readers_app.ANSWER)


@pytest.mark.parametrize("block", AG_UI, ids=str)
def test_copilotkits_agent_gets_the_answer(block, node, npm, app):  # noqa: F811
    with in_thread(app(readers_app.graph)) as url:
        script = COPILOTKIT.replace("BLOCK", block.text.replace("http://127.0.0.1:8000", url))
        assert url in script
        printed = run(node, "--input-type=module", cwd=packages_of(npm, "copilotkit"), input=script)
    assert json.loads(printed.splitlines()[-1]) == readers_app.ANSWER


def scene(block):
    """A graph that asks what the block answers, and the text in which it then ends."""
    if "part.approval" in block.text:
        return graphs.agent([graphs.mailer([])], [call("send", to="ann")], gated=["send"]), "sent to ann"
    if "part.data" in block.text:
        ask = "ask", lambda state: {"messages": [AIMessage(f"Painted {interrupt('Which colour?')}.")]}
        return graphs.io.graph(ask), "Painted blue."
    return readers_app.graph, readers_app.ANSWER


@pytest.mark.parametrize("block", AI_SDK, ids=str)
def test_use_chat_reaches_the_answer(block, npm, output_of):
    lines = block.text.splitlines()
    hook = next((line for line in lines if "useChat(" in line), "useChat({});")
    source = USE_CHAT.replace("HOOK", hook).replace("ANSWER", "\n".join(filter(hook.__ne__, lines)))
    folder = packages_of(npm, "use_chat")
    script = run(folder / "node_modules/.bin/esbuild", "--bundle", cwd=folder, input=source)
    graph, ending = scene(block)
    expect(output_of(script, graph)).to_contain_text(ending)
