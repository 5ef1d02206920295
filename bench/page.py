"""How smooth the chat page stays: `python -m bench.page`. Needs Chromium on PATH.

A scripted model streams one long answer through the real server into the real page. Chromium's own trace
gives each task of the page's main thread, style, layout and paint included.
"""

import argparse
import itertools
import json
import re
import shutil
import sys
import time
from dataclasses import dataclass

import httpx

import graphwire
import hatch_build
from graphwire.testing import Reply
from tests.support.servers import in_thread
from tests.web import graphs
from tests.web.tools import Gate, chromium

TOKENS_PER_SECOND = 1000
_BURST = 20
_PROSE = "Every appliance has a **two-year** warranty, and we repair or replace it at no cost. "
_MIXED = f"{_PROSE * 4}\n\n{graphs.RICH}\n"
_LAST_TEXT = "document.querySelector('.turn:last-child .markdown')?.lastChild?.lastElementChild?.textContent"


@dataclass(frozen=True)
class Case:
    name: str
    unit: str
    head: str = ""
    earlier_messages: int = 0


CASES = (
    Case("Mixed Markdown", _MIXED),
    Case("Mixed Markdown, after 500 messages", _MIXED, earlier_messages=500),
    Case("One code block", "total = total + price * count  # one line\n", "```python\n"),
    Case("One list", "- an item with a *few* words in it\n"),
    Case("One paragraph", _PROSE),
)


def stretch(case, tokens, mark):
    """About so many tokens, in whole units, then a word to know its end by."""
    words = re.findall(r"\S+\s*", case.unit)
    for index, word in enumerate(itertools.chain(*[words] * max(1, round(tokens / len(words))))):
        yield word
        if index % _BURST == 0:
            yield _BURST / TOKENS_PER_SECOND
    yield f"{mark}\n" if case.head or case.unit.endswith("\n") else f"{mark} "


def fill_thread(url, messages):
    with httpx.Client(headers={"accept": "text/event-stream"}, timeout=60) as client:
        for _ in range(messages // 2):
            client.post(f"{url}/threads/t/runs", json={"message": "Earlier"}).raise_for_status()


def open_whole_thread(page, url, messages):
    page.goto(f"{url}/?thread=t")
    turns = page.locator(".turn")
    while messages and turns.last.wait_for() is None and (shown := turns.count()) < messages // 2:
        page.locator(".earlier").dispatch_event("click")
        turns.nth(shown).wait_for(state="attached")
    page.wait_for_timeout(1000)


def main_thread_tasks(trace):
    """Each task's wall and CPU milliseconds."""
    events = json.loads(trace)["traceEvents"]
    mains = {(e["pid"], e["tid"]) for e in events if e.get("args", {}).get("name") == "CrRendererMain"}
    tasks = (e for e in events if e["name"] == "RunTask" and (e["pid"], e["tid"]) in mains and "dur" in e)
    return [(task["dur"] / 1000, task.get("tdur", 0) / 1000) for task in tasks]


def cpu_seconds(devtools):
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def watch(page, gates, sizes):
    """Lets each stretch stream in turn, and gives its CPU microseconds per token."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    for index, (gate, tokens) in enumerate(zip(gates, sizes, strict=True)):
        before = cpu_seconds(devtools)
        gate.open()
        deadline = time.monotonic() + 15 + 10 * tokens / TOKENS_PER_SECOND
        while f"mark{index}" not in (text := page.evaluate(_LAST_TEXT) or ""):
            if time.monotonic() > deadline:
                sys.exit(f"The page stopped at {text[-200:]!r}.")
            page.wait_for_timeout(100)
        yield (cpu_seconds(devtools) - before) * 1e6 / tokens


def measure(browser, case, tokens):
    sizes = (tokens // 10, tokens * 8 // 10, tokens // 10)
    gates, pieces = [Gate() for _ in sizes], [case.head]
    for index, size in enumerate(sizes):
        pieces += [gates[index], *stretch(case, size, f"mark{index}")]
    graph = graphs.chat(lambda messages: Reply(pieces if messages[-1].text == "Go" else [_MIXED]))
    app = graphwire.Wire(graph, store="memory", checkpointer="memory").asgi(auth=graphwire.PUBLIC)
    with in_thread(app) as url, browser.new_page() as page:
        fill_thread(url, case.earlier_messages)
        open_whole_thread(page, url, case.earlier_messages)
        page.fill("#composer", "Go")
        browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
        page.keyboard.press("Enter")
        first, _, last = watch(page, gates, sizes)
        page.wait_for_timeout(500)  # the ending is drawn too
        walls, cpus = zip(*main_thread_tasks(browser.stop_tracing()), strict=True)
    slow = sum(wall > 50 for wall in walls)
    return f"| {case.name} | {first:.0f} | {last:.0f} | {max(cpus):.0f} | {max(walls):.0f} | {slow} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=20_000)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    options = parser.parse_args()
    hatch_build.build()
    with chromium(
        shutil.which("chromium") or sys.exit("Install Chromium: apt-get install chromium")
    ) as browser:
        print(f"{options.tokens:,} tokens, up to {TOKENS_PER_SECOND:,}/s, Chromium {browser.version}.\n")
        print("| Answer | CPU µs per token, first tenth | last tenth ", end="")
        print("| Longest task, CPU ms | wall ms | Tasks over 50 ms |\n|---|--:|--:|--:|--:|--:|")
        for case in CASES:
            if options.only in case.name:
                print(measure(browser, case, options.tokens), flush=True)


if __name__ == "__main__":
    main()
