"""The real page, played a recording."""

import pytest
from playwright.sync_api import expect

from graphwire import fold
from graphwire.recordings import read_recording
from tests.support.commands import COMMAND, ENV
from tests.support.servers import Process
from tests.web.tools import chromium

pytestmark = pytest.mark.browser


def test_the_page_asks_the_recorded_question_and_shows_the_answer(program, approval, tmp_path):
    (turn,) = fold(read_recording(approval).events).turns
    command = [*COMMAND, "replay", str(approval), "--serve", "--port", "0", "--speed", "4"]
    with (
        chromium(program("chromium", "apt-get install chromium")) as browser,
        Process(command, tmp_path, r"serving .* at (\S+)\n", env=ENV) as server,
    ):
        page = browser.new_page()
        page.goto(server.ready()[1])
        page.get_by_role("button", name=turn.message).click()
        page.get_by_role("button", name="approve").click()
        expect(page.locator("body")).to_contain_text(turn.answers[0][:20], timeout=30_000)
