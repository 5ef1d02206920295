"""A `Chat` for each stock client. After every step, the client must show what the native events fold to."""

import uuid

from graphwire import Interrupt, Message, Start, fold
from tests.dialects import screens
from tests.support.chat import Chat
from tests.support.servers import wait_until


class StockChat(Chat):
    def __init__(self, site, thread="thread", user="ann", **options):
        super().__init__(site.graph, site.policy)
        self.site, self.thread, self.native = site, thread, site.native(user)
        self.stock = site.open(thread=thread, headers={"x-user": user}, **options)
        self.browser_results = {}
        """By tool name, what the front end's own tool gave."""

    def say(self, text="Hello", **options):
        self.begin(text, wait=True, **options)
        return self.check()

    def check(self):
        """Reads the thread natively, once it is at rest, and compares. Gives the newest run."""
        wait_until(lambda: "active" not in self.native.get(f"/threads/{self.thread}").json(), "the run's end")
        runs = [event.run for event in self.native.history(self.thread) if isinstance(event, Start)]
        assert runs, self.stock.shown
        known = {event.run for event in self.events if isinstance(event, Start)}
        for id in runs:
            if id not in known:
                self._newest = self.record(self.native.replay(id))
        run = self._newest
        screens.assert_same(self.screen(run), run.turn, self._told(run.turn))
        return run

    def _told(self, turn):
        told, names = {}, {tool.id: tool.name for tool in turn.tools}
        for question in (event for event in self.events if isinstance(event, Interrupt) and event.tools):
            card, value = question.tools[0], question.value
            if isinstance(value, dict) and ("action_requests" in value or "tool_call_id" in value):
                calls = value.get("action_requests", [value])
                told |= {id: (call["args"], None) for id, call in zip(question.tools, calls, strict=True)}
            elif names.get(card) in self.site.browser_tools:
                told[card] = value, self.browser_results.get(names[card])
        return told

    @property
    def questions(self):
        return fold(self.events).turns[-1].questions if self.events else []


def user_message(content, id=None):
    return {"id": id or uuid.uuid4().hex, "role": "user", "content": content}


class AgUiChat(StockChat):
    def begin(self, text, wait=False, **options):
        self.run(wait, add=[user_message(text)], **options)

    def run(self, wait=True, answers=(), **options):
        """The client refuses to send anything unless it says what became of each question."""
        entries = [
            {"interruptId": id, "status": "resolved" if id in answers else "cancelled"}
            | ({"payload": answers[id]} if id in answers and answers[id] is not None else {})
            for id in (each["id"] for each in self.stock.shown["interrupts"])
        ]
        return self.stock.do("run", wait, **({"resume": entries} if entries else {}), **options)

    def resume(self, answers, wait=True):
        self.run(wait, answers)
        return self.check() if wait else None

    def regenerate(self, turn=-1, shown=None):
        self.run(messages=self._up_to(turn, shown), forwardedProps={"regenerate": True})
        return self.check()

    def edit(self, turn, text):
        self.run(messages=self._up_to(turn, text), forwardedProps={"edit": True})
        return self.check()

    def _up_to(self, turn, text):
        *before, last = self.stock.messages[: self._user_indexes()[turn] + 1]
        return [*before, last if text is None else user_message(text, last["id"])]

    def _user_indexes(self):
        return [index for index, message in enumerate(self.stock.messages) if message["role"] == "user"]

    def reconnect(self, wait=True):
        return self.stock.do("run", wait)

    def until_connected(self):
        heard = len(self.events_heard)
        wait_until(
            lambda: "MESSAGES_SNAPSHOT" in (e["type"] for e in self.stock.do("shown")["events"][heard:])
        )

    @property
    def texts(self):
        spoken = (each for each in self.stock.messages if each["role"] in ("user", "assistant"))
        return [each["content"] for each in spoken if each.get("content")]

    @property
    def events_heard(self):
        return self.stock.shown["events"]

    def screen(self, run):
        shown = self.stock.shown
        assert shown["error"] is None
        after = shown["messages"][self._user_indexes()[-1] + 1 :]
        screen = screens.ag_ui(after, self._events_of(run.turn), shown["interrupts"])
        # Steps are events and not messages, so a client that came later never hears of earlier runs'.
        missed = {
            id: task for id, task in screens.native(run.turn)["tasks"].items() if self._came_late(run.turn)
        }
        screen["tasks"] = missed | screen["tasks"]
        assert {key: shown["state"][key] for key in fold(run).state} == fold(run).state
        return screen

    def _came_late(self, turn):
        return all(event.get("metadata", {}).get("run") != turn.id for event in self.events_heard)

    def _events_of(self, turn):
        runs = [event.run for event in self.events if isinstance(event, Start)]
        ours, events, inside = runs[runs.index(turn.id) :], [], False
        for event in self.events_heard:
            if event["type"] == "RUN_STARTED":
                inside = event.get("metadata", {}).get("run") in ours
            events += [event] * inside
        return events


class AiSdkChat(StockChat):
    def begin(self, text, wait=False, **options):
        self.stock.do("send", wait, message={"text": text} if isinstance(text, str) else text, **options)

    def resume(self, answers, wait=True):
        """With the approval buttons where there are any, and with the body for what they cannot say."""
        responses, body = [], dict(answers)
        for approval in self.approvals:
            if (id := approval["descriptor"]["id"]) in answers:
                options = approval["descriptor"]["options"]
                responses.append({"id": approval["id"], "approved": answers[id] != options[1]})
                if answers[id] in options:
                    body.pop(id, None)
        request = {"body": {"resume": body}} if body else {}
        if responses:
            self.stock.do("approve", wait, responses=[{**each, "options": request} for each in responses])
        else:
            self.stock.do("send", wait, **request)
        return self.check() if wait else None

    @property
    def parts(self):
        return self.stock.messages[-1]["parts"]

    @property
    def approvals(self):
        return [part["approval"] for part in self.parts if part.get("state") == "approval-requested"]

    def regenerate(self, turn=-1, shown=None):
        messages = self.stock.messages
        if shown is not None:
            messages[2 * turn]["parts"] = [{"type": "text", "text": shown}]
        self.stock.do("regenerate", messages=messages, messageId=messages[2 * turn + 1]["id"])
        return self.check()

    def edit(self, turn, text):
        return self.say({"text": text, "messageId": self.stock.messages[2 * turn]["id"]})

    def reconnect(self, wait=True):
        return self.stock.do("resume", wait)

    def until_connected(self):
        wait_until(lambda: self.stock.do("shown")["status"] == "streaming")

    @property
    def texts(self):
        return [
            part["text"] for each in self.stock.messages for part in each["parts"] if part["type"] == "text"
        ]

    def screen(self, run):
        if self.stock.kind == "ai6" and "AI SDK 6 cannot show" in (self.stock.shown["error"] or ""):
            self._recover_from_retraction(run)
        shown = self.stock.do("validate")
        assert (shown["status"], shown["messages"][-1]["id"]) == (
            "error" if run.turn.error else "ready",
            run.turn.id,
        )
        state = next((part["data"] for part in self.parts if part["type"] == "data-state"), {})
        assert {key: state[key] for key in fold(run).state} == fold(run).state
        screen = screens.ai_sdk(shown["messages"][-1], shown["error"])
        stored = self.native.get(f"/ai-sdk/{self.thread}/messages").json()[-1]
        assert {**screens.ai_sdk(stored, shown["error"]), "tools": None} == {**screen, "tools": None}
        return screen

    def _recover_from_retraction(self, run):
        """The one case that 6 cannot show. The response fails with nothing doubled; a replay mends it."""
        taken_back = [e for e in run if isinstance(e, Message) and e.status in ("retracted", "replaced")]
        assert taken_back and self.stock.shown["status"] == "error"
        later = self.events[self.events.index(taken_back[-1]) :]
        begun_later = {event.id for event in later if isinstance(event, Message) and event.status == "start"}
        assert begun_later.isdisjoint(screens.ai_sdk(self.stock.messages[-1], None)["texts"])
        self.stock.do("resume", query="always=true")
