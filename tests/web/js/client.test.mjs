// The built client against a real server, which test_client.py starts. Faults are added to real answers.
import assert from "node:assert/strict";
import { test } from "node:test";

const { Api, Chat, answers, fold, steps, taskTree } = await import(process.env.CLIENT);

const access = { url: process.env.SERVER, headers: { Authorization: "ann" } };
const open = (options) => new Chat({ ...access, poll: 50, ...options });
const texts = (view) => view.turns.flatMap(answers);
const isStream = (url) => url.includes("/events");

async function say(chat, message) {
  await chat.send(message);
  return chat.settled();
}

function until(chat, condition) {
  return new Promise((resolve) => {
    const stop = chat.subscribe(() => condition(chat.getSnapshot()) && (stop(), resolve(chat.getSnapshot())));
  });
}

/** A `fetch` that passes each whole event stream through `change`, and then gives it out byte by byte. */
function rewriting(change) {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (!isStream(url) || response.status !== 200) return response;
    const bytes = new TextEncoder().encode(change(await response.text(), url));
    return new Response(ReadableStream.from(Array.from(bytes, (byte) => Uint8Array.of(byte))), response);
  };
}

// First, because Node's own `fetch` sets timers once it has been used.
test("waits longer after each failure", async (t) => {
  const [waits, real, timeout] = [[], setTimeout, 99_000];
  t.mock.method(globalThis, "setTimeout", (wake, ms) =>
    ms === timeout ? real(wake, ms) : (waits.push(ms), real(wake)),
  );
  const gateway = async () => new Response("", { status: waits.length < 8 ? 502 : 403 });
  await assert.rejects(open({ thread: "t", timeout, fetch: gateway }).settled(), { status: 403 });
  [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000].forEach((most, failures) => {
    assert.ok(waits[failures] >= most / 2 && waits[failures] <= most, `waited ${waits}`);
  });
});

test("sends, and another client loads the same view", async () => {
  const chat = open();
  const sending = chat.send("你好");
  assert.deepEqual([chat.getSnapshot().busy, chat.getSnapshot().pending], [true, { message: "你好" }]);
  await sending;
  const view = await chat.settled();
  assert.deepEqual(texts(view), ["You said 你好"]);
  assert.deepEqual(
    steps(view.current).map((step) => step.progress),
    ["done", "done"],
  );
  assert.deepEqual(
    taskTree(view.current).children.map((node) => node.task.name),
    ["search", "answer"],
  );
  assert.equal(chat.getSnapshot().pending, undefined);
  assert.equal(JSON.stringify(await open({ thread: chat.thread }).settled()), JSON.stringify(view));
});

test("a stream that ends early is a cut, and goes on from the last whole event", async () => {
  const [cursors, seen, states] = [[], [], new Set()];
  const cutInThirdFrame = (text, url) => {
    cursors.push(Number(new URL(url).searchParams.get("after")));
    return text.match(/(?:[^]*?data: .*\n\n){2}[^]{0,25}/)?.[0] ?? text;
  };
  const chat = open({ fetch: rewriting(cutInThirdFrame), onEvent: (event) => seen.push(event) });
  const stop = chat.subscribe(() => states.add(chat.getSnapshot().connection));
  const run = await chat.send("退货 😀");
  assert.deepEqual(texts(await chat.settled()), ["You said 退货 😀"]);
  stop();
  const whole = [];
  for await (const { events } of new Api(access).events(run)) whole.push(...events);
  assert.deepEqual(seen, whole);
  assert.deepEqual(cursors.slice(0, 3), [0, 2, 4]);
  assert.deepEqual(states, new Set(["online", "reconnecting"]));
});

test("a connection that goes silent is given up", async () => {
  let silent = true;
  const stalling = (url, init) => {
    if (!isStream(url) || !silent) return fetch(url, init);
    silent = false;
    const body = new ReadableStream({ start: (stream) => (init.signal.onabort = () => stream.error()) });
    return new Response(body, { headers: { "Content-Type": "text/event-stream" } });
  };
  assert.deepEqual(texts(await say(open({ fetch: stalling, timeout: 1500 }), "hi")), ["You said hi"]);
});

test("reloads the thread when the server does not have the position that was read", async () => {
  const chat = open({ fetch: rewriting(() => 'id: 999\ndata: {"type":"state","values":{}}\n\n') });
  assert.deepEqual(texts(await say(chat, "hi")), ["You said hi"]);
});

test("passes over an event of an unknown type", async () => {
  const future = 'event: hologram\ndata: {"type":"hologram","id":"x"}\n\n';
  const chat = open({ fetch: rewriting((text) => text.replaceAll("\n\n", `\n\n${future}`)) });
  const view = await say(chat, "hi");
  assert.deepEqual(texts(view), ["You said hi"]);
  assert.equal(fold([{ type: "hologram" }], view), view);
});

test("a request whose answer is lost is repeated without a second run", async () => {
  let losses = 2;
  const losing = async (url, init) => {
    const response = await fetch(url, init);
    if (init.method === "POST" && losses-- > 0) throw new TypeError("cut");
    return response;
  };
  const chat = open({ fetch: losing });
  await say(chat, "once");
  assert.deepEqual(texts(await open({ thread: chat.thread }).settled()), ["You said once"]);
});

test("cancels a run that is still starting, and refuses a second meanwhile", async () => {
  const chat = open();
  const sending = chat.send("hang");
  await assert.rejects(chat.send("again"), { code: "thread_busy" });
  await Promise.all([chat.cancel(), sending]);
  assert.equal((await chat.settled()).status, "cancelled");
  await assert.rejects(chat.resume({ unknown: 1 }), { status: 409, code: "not_pending" });
  assert.equal(chat.getSnapshot().busy, false);
});

test("asks for headers at each request, and reports a refusal until it heals", async () => {
  let user = "";
  const chat = open({ thread: "private", headers: async () => ({ Authorization: user }) });
  await assert.rejects(chat.send("hi"), { status: 401 });
  await assert.rejects(chat.settled(), { code: "unauthorized" });
  assert.equal(chat.getSnapshot().connection, "refused");
  user = "bob";
  assert.deepEqual(texts(await say(chat, "hi")), ["You said hi"]);
  assert.equal(await new Api(access).thread("private"), undefined);
});

test("finds turns that another client made just before its own", async () => {
  const chat = open({ poll: 0 });
  await say(chat, "one");
  await say(open({ thread: chat.thread }), "two");
  await chat.send("three");
  const { view } = await until(chat, ({ view, busy }) => view.turns.length === 3 && !busy);
  assert.deepEqual(texts(view), ["You said one", "You said two", "You said three"]);
});

test("is quiet with no listener, and the snapshot changes only with the thread", async () => {
  let requests = 0;
  const chat = open({ fetch: (url, init) => (requests++, fetch(url, init)) });
  await say(chat, "one");
  const [snapshot, before] = [chat.getSnapshot(), requests];
  await say(open({ thread: chat.thread }), "two");
  assert.equal(requests, before);
  assert.equal(chat.getSnapshot(), snapshot);
  const { view } = await until(chat, ({ view }) => view.turns.length === 2);
  assert.equal(view.turns[0], snapshot.view.turns[0]);
});

test("a token copies only its own message and turn", async () => {
  const chat = open();
  await say(chat, "one");
  const before = await say(chat, "two");
  const message = before.current.parts.find((part) => part.type === "message");
  const after = fold([{ type: "token", text: "!", message: message.id, node: "answer" }], before);
  assert.equal(after.past, before.past);
  assert.deepEqual(
    after.current.parts.filter((part) => !before.current.parts.includes(part)),
    [{ ...message, text: "You said two!" }],
  );
});
