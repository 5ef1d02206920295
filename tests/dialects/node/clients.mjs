// Holds unmodified clients for the tests. Each line of input is one command, and gets one line of output.
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { HttpAgent } from "@ag-ui/client";
import * as ai6 from "ai6";
import * as ai7 from "ai7";

// AG-UI drops what it does not know with a warning, so the tests want to hear of every one.
const warnings = [];
console.warn = (...words) => warnings.push(words.join(" "));
console.error = () => {};

function agUi({ url, thread, headers, messages, state }) {
  const agent = new HttpAgent({ url, headers, threadId: thread, initialMessages: messages, initialState: state });
  const seen = { events: [], error: null };
  agent.subscribe({ onEvent: ({ event }) => void seen.events.push(event) });
  return {
    async run({ add = [], messages, ...parameters }) {
      if (messages) agent.setMessages(messages);
      agent.addMessages(add);
      seen.error = null;
      await agent.runAgent(parameters).catch((error) => (seen.error = error.message));
    },
    async stop() {
      agent.abortRun();
    },
    shown: () => ({ ...seen, messages: agent.messages, state: agent.state, interrupts: agent.pendingInterrupts }),
  };
}

// What a framework's binding gives `AbstractChat`.
class State {
  status = "ready";
  constructor(messages) {
    this.messages = messages;
  }
  pushMessage = (message) => (this.messages = [...this.messages, structuredClone(message)]);
  popMessage = () => (this.messages = this.messages.slice(0, -1));
  replaceMessage = (index, message) => (this.messages = this.messages.with(index, structuredClone(message)));
  snapshot = (value) => structuredClone(value);
}

function aiSdk(ai, { url, thread, headers, messages = [], tools = {} }) {
  const seen = { toolCalls: [], posts: 0, finishReason: null };
  const chat = new (class extends ai.AbstractChat {})({
    id: thread,
    state: new State(messages),
    transport: new ai.DefaultChatTransport({
      api: url,
      headers,
      fetch: (address, init) => ((seen.posts += init.method === "POST"), fetch(address, init)),
      prepareReconnectToStreamRequest: ({ requestMetadata: query }) => ({
        api: query && `${url}/${thread}/stream?${query}`,
      }),
    }),
    sendAutomaticallyWhen: (state) =>
      ai.lastAssistantMessageIsCompleteWithApprovalResponses(state) ||
      ai.lastAssistantMessageIsCompleteWithToolCalls(state),
    onToolCall({ toolCall: { toolCallId, toolName, input } }) {
      seen.toolCalls.push([toolName, input]);
      if (toolName in tools) chat.addToolOutput({ toolCallId, ...tools[toolName] });
    },
    onFinish: ({ finishReason }) => (seen.finishReason = finishReason),
  });
  // The client sends some requests by itself, and gives no promise for them.
  const settled = (action) => async (options) => {
    await action(options);
    do await setTimeout(2);
    while (chat.status === "submitted" || chat.status === "streaming");
  };
  return {
    send: settled(({ message, messages, body }) => {
      if (messages) chat.messages = messages;
      return chat.sendMessage(message, { body });
    }),
    approve: settled(async ({ responses }) => {
      for (const response of responses) await chat.addToolApprovalResponse(response);
    }),
    regenerate: settled(({ messages, ...options }) => {
      if (messages) chat.messages = messages;
      return chat.regenerate(options);
    }),
    resume: settled(({ query }) => chat.resumeStream({ metadata: query })),
    stop: () => chat.stop(),
    shown: () => ({ ...seen, messages: chat.messages, status: chat.status, error: chat.error?.message ?? null }),
    validate: () => ai.validateUIMessages({ messages: chat.messages }),
  };
}

const makers = { "ag-ui": agUi, ai6: aiSdk.bind(null, ai6), ai7: aiSdk.bind(null, ai7) };
const clients = new Map();

async function obey({ id, command, options, wait }) {
  if (command === "open") clients.set(id, makers[options.kind](options));
  const client = clients.get(id);
  if (command === "close") clients.delete(id);
  else if (command === "finish") await client.working;
  else if (command !== "open") {
    const working = client[command](options);
    if (wait) await working;
    else client.working = working;
  }
  return { ...client.shown(), warnings: warnings.splice(0) };
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await obey(JSON.parse(line)).catch((error) => ({ crash: error.stack }));
  process.stdout.write(JSON.stringify(answer) + "\n");
}
process.exit();
