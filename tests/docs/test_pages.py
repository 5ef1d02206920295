"""The pages as a whole: their links, their kinds of block, and their lists of flags and layers."""

import re
import tomllib

import pytest
from typer.main import get_command

from graphwire import cli
from tests.docs.pages import BLOCKS, PAGES, prose
from tests.support.servers import ROOT


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the project, as a path from its root and an anchor."""
    for target in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        path = (ROOT / page).parent / name if name else ROOT / page
        yield path.resolve().relative_to(ROOT.resolve()).as_posix(), anchor


def test_every_link_resolves():
    broken = [
        (page, path, anchor)
        for page in PAGES
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links("README.md")}
    assert {page for page in PAGES if page.startswith("docs/")} - listed == set()


def test_every_block_is_of_a_kind_that_these_tests_take():
    assert {block.language for block in BLOCKS} == {"python", "sh", "js", "json", "text"}


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes_the_parser(page):
    assert not re.search(r"```|~~~", prose(page))


def test_the_command_line_page_has_every_flag():
    commands = get_command(cli.app).commands.values()
    spellings = [{*each.opts, *each.secondary_opts} for command in commands for each in command.params]
    flags = [names for names in spellings if any(name.startswith("--") for name in names)]
    written = set(re.findall(r"--[\w-]+", PAGES["docs/cli.md"]))
    assert flags
    assert [names for names in flags if not names & written] == []


def test_the_architecture_page_lists_the_layers_that_are_enforced():
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    rows = re.findall(r"^\| (`.+?`) \|", PAGES["docs/architecture.md"], re.MULTILINE)
    assert [" | ".join(re.findall(r"\w+", row)) for row in reversed(rows)] == contract["layers"]
