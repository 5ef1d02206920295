"""What users do on one thread. Each visit has dice of its own, so a seed always plans the same visits."""

import asyncio
import itertools
import random

from faults.line import Abuse
from faults.visitor import View, Visitor

_USERS = 8
_RETRIES = 2


def _message(visitor, verb, words=None, steps=None, pad=0):
    words, steps = words or visitor.dice.randint(2, 12), steps or visitor.dice.randint(0, 3)
    return {"message": f"{verb} {visitor.fresh_name()} {words} {steps} {pad}"}


async def _mended(visitor, view):
    """Presses Retry after an error."""
    for _ in range(_RETRIES):
        if view and view.ending == "error":
            view = await visitor.run({"retry": True})
    return view


async def _turn(visitor, verb):
    return await _mended(visitor, await visitor.run(_message(visitor, verb)))


async def _soon(visitor, step):
    await asyncio.sleep(visitor.dice.uniform(0, 0.3))
    await step


def _approval(visitor, asked):
    """Each click has a value of its own, so the ledger shows which one was applied."""
    questions = [event["id"] for event in asked.events if event["type"] == "interrupt"]
    return {"resume": {id: visitor.fresh_name() for id in questions}}


async def chat(visitor):
    for _ in range(visitor.dice.randint(2, 4)):
        await _turn(visitor, visitor.dice.choice(["say", "say", "look"]))


async def watch_together(visitor):
    if view := await visitor.start(_message(visitor, "slow"), leave_early=True):
        await asyncio.gather(visitor.follow(view), *(visitor.follow(View(view.run)) for _ in range(2)))


async def race_approvals(visitor):
    asked = await _turn(visitor, "pay")
    if not asked or asked.ending != "paused":
        return
    clicks = [_approval(visitor, asked) for _ in range(visitor.dice.choice([2, 3, 8]))]
    views = await asyncio.gather(*(visitor.run(click, racing=True) for click in clicks))
    if winner := next(filter(None, views), None):
        await visitor.run(_approval(visitor, asked))  # a late double click
        await _mended(visitor, winner)


async def walk_away_from_a_question(visitor):
    asked = await _turn(visitor, "pay")
    if asked and asked.ending == "paused":
        await visitor.run({"retry": True})
        await _turn(visitor, "say")


async def race_cancels(visitor):
    if view := await visitor.start(_message(visitor, "slow", words=20), leave_early=True):
        await asyncio.gather(
            visitor.follow(view), *(_soon(visitor, visitor.cancel(view.run)) for _ in range(2))
        )
        await (visitor.run({"retry": True}) if visitor.dice.random() < 0.3 else _turn(visitor, "say"))


async def race_deletes(visitor):
    if view := await visitor.start(_message(visitor, "slow"), leave_early=True):
        readers = visitor.follow(view), visitor.follow(View(view.run))
        await asyncio.gather(*readers, *(_soon(visitor, visitor.delete()) for _ in range(2)))


async def fail(visitor):
    await visitor.run(_message(visitor, "fail"))
    await _turn(visitor, "say")


async def be_pried_on(visitor):
    asked = await _turn(visitor, "pay")
    if not asked or asked.ending != "paused":
        return
    stranger, path = (
        Visitor(visitor.site, "stranger", visitor.thread, visitor.dice),
        f"/threads/{visitor.thread}",
    )
    await stranger.ask("pry", "GET", f"/runs/{asked.run}/events")
    await stranger.ask("pry", "GET", path)
    await stranger.ask("pry", "POST", f"{path}/runs", body=_approval(visitor, asked))
    await stranger.ask("pry", "POST", f"{path}/cancel", body={})
    await stranger.ask("pry", "DELETE", path)
    await visitor.ask("list", "GET", "/threads?limit=5")
    await _mended(visitor, await visitor.run(_approval(visitor, asked)))


async def stall_on_a_flood(visitor):
    """Six megabytes are more than the sockets on the way can hold."""
    if view := await visitor.start(_message(visitor, "say", steps=300, pad=20_000), leave_early=True):
        await asyncio.gather(visitor.follow(view, Abuse(stall=4)), visitor.follow(View(view.run)))
        await visitor.delete()


_WEIGHTS = {
    chat: 160,
    race_approvals: 80,
    race_cancels: 60,
    watch_together: 40,
    race_deletes: 40,
    walk_away_from_a_question: 20,
    fail: 20,
    be_pried_on: 20,
    stall_on_a_flood: 1,
}
KINDS = tuple(_WEIGHTS)


def plan(site, seed, kinds=KINDS):
    """Endless visits, which open with one of each kind."""
    for number in itertools.count():
        dice, user = random.Random(f"{seed}/{number}"), f"user{number % _USERS}"
        drawn = dice.choices(kinds, [_WEIGHTS[kind] for kind in kinds])[0]
        yield kinds[number] if number < len(kinds) else drawn, Visitor(site, user, f"{user}-{number}", dice)


async def audit(visitor, runs):
    """Once all is calm: reads everything again, and tries the thread's claim with an answer to nothing."""
    path = f"/threads/{visitor.thread}"
    history = await visitor.ask("history", "GET", f"{path}?limit=200")
    listed = [event["run"] for event in history.json().get("events", ()) if event["type"] == "start"]
    for run in sorted({*runs, *listed}):
        await visitor.ask("replay", "GET", f"/runs/{run}/events", run=run)
    await visitor.ask("probe", "POST", f"{path}/runs", body={"resume": {"nothing": None}})
