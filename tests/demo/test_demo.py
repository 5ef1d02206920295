import asyncio

import pytest
from langgraph.types import Command

from graphwire import Citation, Policy, SetupError, Stage, Token, Wire, fold, to_json
from graphwire.demo import QUESTIONS, build
from graphwire.demo.faq import search_faq
from graphwire.events import check_events
from graphwire.testing import Reply
from tests.support.providers import ProviderServer

RETURNS, CLOSE, ORDER, CLAIM = range(4)


class Chat:
    """One thread with a new assistant."""

    def __init__(self, driver, model=None, **policy):
        self._driver, self._wire = driver, Wire(build(model), policy=Policy(**policy))
        self.events = []

    def say(self, text):
        return self._run({"messages": [("user", text)]})

    def answer(self, value):
        (question,) = fold(self.events).turns[-1].questions
        return self._run(Command(resume={question.id: value}))

    def _run(self, input):
        async def collect():
            return [event async for event in self._wire.astream(input, thread="t")]

        self.events += (
            self._wire.stream(input, thread="t") if self._driver == "sync" else asyncio.run(collect())
        )
        check_events(self.events)
        return fold(self.events).turns[-1]


# Each driver meets each path once, and so does each language.
both = pytest.mark.parametrize(("driver", "language"), [("sync", "en"), ("async", "zh")])
crossed = pytest.mark.parametrize(("driver", "language"), [("sync", "zh"), ("async", "en")])


@both
def test_it_answers_with_progress_then_sources_then_streamed_text(driver, language):
    chat = Chat(driver)
    turn = chat.say(QUESTIONS[language][RETURNS])
    assert turn.status == "done"
    assert [(step.stage, step.progress) for step in turn.steps] == [
        ("retrieve", "done"),
        ("guard", "done"),
        ("answer", "done"),
    ]
    assert turn.steps[0].data == {"hits": len(turn.sources)}
    assert turn.sources[0]["id"] == "faq-01"
    assert {"en": "offline", "zh": "离线"}[language] in turn.steps[-1].text
    (answer,) = turn.answers
    assert {"en": "30 days", "zh": "30 天"}[language] in answer
    kinds = [type(event) for event in chat.events]
    assert kinds.index(Citation) < kinds.index(Token)
    assert kinds.count(Token) > 1


@both
def test_approval_goes_on_to_the_model_and_repeats_no_progress(driver, language):
    chat = Chat(driver)
    turn = chat.say(QUESTIONS[language][CLOSE])
    assert (turn.status, turn.answers) == ("paused", [])
    assert turn.questions[0].options == ["approve", "reject"]
    turn = chat.answer("approve")
    assert turn.status == "done"
    assert "[faq-08]" in turn.answers[0]
    assert [e.status for e in chat.events if isinstance(e, Stage) and e.stage == "guard"] == ["start", "done"]


@pytest.mark.parametrize(("driver", "value"), [("sync", "reject"), ("async", "reject"), ("async", True)])
def test_anything_but_approval_gives_the_fixed_reply(driver, value):
    chat = Chat(driver)
    chat.say(QUESTIONS["en"][CLOSE])
    turn = chat.answer(value)
    assert turn.answers == ["Understood. Your account stays open, and nothing was changed."]
    assert "answer" not in [step.stage for step in turn.steps]


@crossed
def test_the_claim_fails_after_its_answer_and_keeps_the_cause_private(driver, language, caplog):
    chat = Chat(driver)
    turn = chat.say(QUESTIONS[language][CLAIM])
    assert turn.status == "error"
    assert (turn.steps[-1].stage, turn.steps[-1].progress) == ("claim", "failed")
    assert "[faq-07]" in turn.answers[0]
    assert "on purpose" in caplog.text
    assert b"on purpose" not in to_json(chat.events)


@crossed
def test_each_look_up_has_its_own_task_tool_and_text(driver, language):
    turn = Chat(driver, subtask_text=True).say(QUESTIONS[language][ORDER])
    tasks = {task.id: task for task in turn.tasks}

    def desk_of(part):
        task = tasks[part.task]
        return (task.name, task.key) if task.kind == "graph" else desk_of(task)

    shipping, billing = ("shipping", "shipping"), ("billing", "billing")
    assert {card.name: desk_of(card) for card in turn.tools} == {
        "track_parcel": shipping,
        "check_payment": billing,
    }
    steps = {step.stage: desk_of(step) for step in turn.steps if step.stage in ("shipping", "billing")}
    assert steps == {"shipping": shipping, "billing": billing}
    findings = {desk_of(message): message.text for message in turn.messages if message.role == "subtask"}
    assert "A1001" in findings[shipping]
    assert "Visa" in findings[billing]
    (answer,) = turn.answers
    assert "Visa" in answer


def test_a_later_turn_keeps_nothing_of_an_earlier_order():
    chat = Chat("async")
    first = chat.say("Where is order a1002?")
    assert [message.role for message in first.messages] == ["answer"]
    assert "packed" in first.answers[0]
    (answer,) = chat.say("And order A9999?").answers
    assert "no record of order A9999" in answer
    assert "packed" not in answer


def test_it_admits_what_the_faq_does_not_hold():
    turn = Chat("sync").say("What is the capital of France?")
    assert turn.sources == []
    assert turn.answers[0].startswith("I could not find that")


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("When do I get my money back?", "faq-02"),
        ("Do you ship abroad?", "faq-03"),
        ("Cancelling my order", "faq-05"),
        ("Can I pay with PayPal?", "faq-06"),
        ("my toaster is broken", "faq-07"),
        ("I forgot my password", "faq-09"),
        ("退款多久到账", "faq-02"),
        ("运费多少", "faq-03"),
        ("忘记密码怎么办", "faq-09"),
    ],
)
def test_retrieval_ranks_other_wordings(question, best):
    assert search_faq(question)[0]["id"] == best


def test_a_named_model_gets_the_sources_and_streams(monkeypatch):
    with ProviderServer(Reply("Thirty days.", reasoning="It is in faq-01.")) as server:
        monkeypatch.setenv("DEEPSEEK_API_KEY", "test")
        monkeypatch.setenv("DEEPSEEK_API_BASE", f"{server.url}/v1")
        turn = Chat("async", "deepseek:deepseek-chat").say(QUESTIONS["en"][RETURNS])
    assert turn.answers == ["Thirty days."]
    assert "deepseek:deepseek-chat" in turn.steps[-1].text
    assert "[faq-01] You have 30 days" in server.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("model", "fix"),
    [
        ("deepseek:deepseek-chat", "DEEPSEEK_API_KEY"),
        ("upstage:solar", "pip install langchain langchain-upstage"),
    ],
)
def test_a_model_that_cannot_be_built_names_the_fix(monkeypatch, model, fix):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    monkeypatch.delenv("DEEPSEEK_API_BASE", raising=False)
    with pytest.raises(SetupError, match=fix) as raised:
        build(model)
    assert "\n" not in str(raised.value)
