"""The page as its user meets it."""

from playwright.sync_api import expect


def box(page):
    return page.locator("#composer")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def send(page, text="Hello"):
    box(page).fill(text)
    expect(page.locator(".composer [type=submit]")).to_be_enabled()
    box(page).press("Enter")


def answers(page):
    return page.locator(".message.answer > .markdown")


def ends(page, status, turns=1):
    """Waits for the last turn's ending, and checks that it left nothing turning."""
    expect(page.locator(".turn")).to_have_count(turns)
    expect(page.locator(".turn").last).to_have_attribute("data-status", status)
    expect(page.locator(".spinner")).to_have_count(0)
    expect(page.locator(".composer [type=submit]")).to_be_visible()


def ask(page, text="Hello", status="done", turns=1):
    send(page, text)
    ends(page, status, turns)
