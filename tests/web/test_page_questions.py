"""Approval cards. Each test checks the value that the graph really got."""

import pytest
from playwright.sync_api import expect

from graphwire import Policy
from tests.web import graphs
from tests.web.ui import answers, ask, button, ends

pytestmark = pytest.mark.browser


def card(page, name):
    return page.get_by_role("group", name=name, exact=True)


@pytest.mark.parametrize(("label", "sent"), [("Approve", "true"), ("Reject", "false")])
def test_approve_and_reject_send_the_policys_values(show, label, sent):
    page = show(graphs.asking(pay="Pay now?"), Policy(approval_values=(True, False)))
    ask(page, status="paused")
    button(card(page, "Pay now?"), label).dblclick()
    ends(page, "done")
    expect(answers(page)).to_have_text([f'{{"pay": {sent}}}'])
    expect(page.locator(".questions, [role=alert]")).to_have_count(0)


def test_an_unknown_answer_is_typed_and_stays_text_unless_json_is_chosen(show):
    page = show(graphs.asking(age="How old?"))
    ask(page, status="paused")
    expect(page.locator(".questions").get_by_role("button")).to_have_text(["Submit"])
    page.get_by_label("Your answer").fill("42")
    expect(button(page, "Submit")).to_be_enabled()
    page.get_by_label("Your answer").press("Enter")
    expect(answers(page)).to_have_text(['{"age": "42"}'])


def test_several_questions_survive_a_reload_and_are_answered_together(show):
    size = {"question": "Which size?", "options": [1, "large"], "order": "A1001"}
    page = show(graphs.asking(size=size, where="Where to?"))
    ask(page, status="paused")
    page.reload()
    expect(card(page, "Which size?").locator("dd")).to_have_text(["A1001"])
    button(page, "large").click()
    button(page, "1").click()
    expect(button(page, "1")).to_have_attribute("aria-pressed", "true")

    page.get_by_label("Send as JSON").check()
    page.get_by_label("Your answer").fill('{"city": ')
    expect(card(page, "Where to?")).to_contain_text("not valid JSON")
    expect(button(page, "Send answers")).to_be_disabled()
    page.get_by_label("Your answer").fill('{"city": null}')
    button(page, "Send answers").click()
    ends(page, "done")
    expect(answers(page)).to_have_text(['{"size": 1, "where": {"city": null}}'])


def test_the_review_middleware_approves_rejects_and_edits(show):
    paid = []
    page = show(graphs.paying_agent(paid, "Ann", "Bob", "Cy", review=True))
    ask(page, status="paused")
    ann, bob, cy = (card(page, "Run pay?").filter(has_text=name) for name in ("Ann", "Bob", "Cy"))
    button(ann, "Approve").click()
    button(bob, "Reject").click()
    button(cy, "Edit").click()
    cy.get_by_label("Arguments").fill("[]")
    expect(cy).to_contain_text("must be a JSON object")
    expect(button(page, "Send answers")).to_be_disabled()
    cy.get_by_label("Arguments").fill('{"to": "Cy", "amount": 3}')
    button(page, "Send answers").click()
    ends(page, "done")
    assert sorted(paid) == [("Ann", 10), ("Cy", 3)]


def test_only_the_decisions_that_the_middleware_allows_are_offered(show):
    paid = []
    page = show(graphs.paying_agent(paid, "Ann", review={"allowed_decisions": ["edit", "reject"]}))
    ask(page, status="paused")
    expect(page.locator(".questions").get_by_role("button")).to_have_text(["Reject", "Edit"])
    button(page, "Edit").click()
    page.get_by_label("Arguments").fill('{"to": "Dee", "amount": 1}')
    button(page, "Submit").click()
    ends(page, "done")
    assert paid == [("Dee", 1)]


def test_the_middlewares_question_for_each_call_is_answered(show):
    paid = []
    page = show(graphs.paying_agent(paid, "Ann", "Bob", review=True, interrupt_mode="per_call"))
    ask(page, status="paused")
    button(card(page, "Run pay?").filter(has_text="Ann"), "Reject").click()
    button(card(page, "Run pay?").filter(has_text="Bob"), "Edit").click()
    page.get_by_label("Arguments").fill('{"to": "Bob", "amount": 1}')
    button(page, "Send answers").click()
    ends(page, "done")
    assert paid == [("Bob", 1)]


def test_a_breakpoint_offers_to_continue(show):
    page = show(graphs.echo().builder.compile(interrupt_before=["answer"]))
    ask(page, status="paused")
    button(card(page, "Paused at answer."), "Continue").click()
    ends(page, "done")
    expect(answers(page)).to_have_text(["You said Hello"])


def test_a_new_message_abandons_the_question(show):
    paid = []
    page = show(graphs.paying_agent(paid, "Ann", review=True))
    ask(page, status="paused")
    expect(page.locator(".tool")).to_contain_text("Waiting")
    ask(page, "Never mind", turns=2)
    expect(page.locator(".tool")).to_contain_text("Cancelled")
    expect(page.locator(".questions")).to_have_count(0)
    assert paid == []
