"""The same awkward cases on graphwire and its peers. Each cell is worded from what was observed."""

import asyncio

from bench import load
from bench.client import Response, connect, fetch, finished, until
from bench.contenders import FLOOR, LOOP, Server, Setup, serving
from bench.protocols import new_id
from bench.report import Plan, row, table
from bench.screens import CLIENTS, Screen
from bench.served.cases import BRANCHES, LONG, SECRET, noted, speech

_MODEL_WOULD_FINISH = 2.0


class Trial:
    """One thread on one server."""

    def __init__(self, server: Server) -> None:
        self.port, self.client, self.thread = server.port, CLIENTS[type(server.protocol)](), new_id()
        self._journal = server.folder / self.thread
        self._journal.touch()

    def start(self, case: str):
        return self.client.start(self.thread, f"{case} {self._journal}")

    def screen(self, *responses: Response) -> Screen:
        screen = Screen()
        for frame in (frame for response in responses for frame in response.frames()):
            screen.last_id = frame.id or screen.last_id
            self.client.see(screen, frame)
        return screen

    async def watch(self, case: str) -> Screen:
        return self.screen(await fetch(self.port, self.start(case)))

    async def begin_long_answer(self, connection) -> Response:
        response = connection.send(self.start("long"))
        await until(lambda: self.screen(response).texts)
        return response

    def count(self, what: str) -> int:
        return noted(self._journal, what)

    async def model_stopped(self) -> bool:
        await asyncio.sleep(_MODEL_WOULD_FINISH)
        return self.count("token") < LONG


def _whole(*names, **words):
    return sorted("".join(speech(name, **words)) for name in names)


def _text_verdict(screen, names):
    if sorted(screen.texts.values()) == _whole(*names):
        return None
    if not screen.texts:
        return "No: no text is streamed"
    mended = sorted(screen.snapshot or ()) == _whole(*names)
    mixed = any(len({word.partition("-")[0] for word in text.split()}) > 1 for text in screen.texts.values())
    fault = "the texts are mixed in one message" if mixed else "the live text is wrong"
    return f"Partly: {fault} until a snapshot mends it" if mended else f"No: {fault}"


async def parallel(trial):
    return _text_verdict(await trial.watch("parallel"), ("left", "right")) or "Yes"


async def _workers(trial, case):
    screen = await trial.watch(case)
    if verdict := _text_verdict(screen, BRANCHES):
        return verdict
    if len(screen.progress) < len(BRANCHES):
        return "Partly: the text arrives, but the progress is lost"
    speakers = {text.partition("-")[0]: screen.owners[id] for id, text in screen.texts.items()}
    if speakers != screen.progress or len(set(speakers.values())) < len(BRANCHES):
        return "Partly: all arrives, but nothing ties a worker's progress to its text"
    return "Yes"


async def fan_out(trial):
    return await _workers(trial, "fan_out")


async def own_threads(trial):
    return await _workers(trial, "own_threads")


async def retry(trial):
    screen = await trial.watch("retry")
    if trial.count("call:flaky") != 2:
        return "No: the node was not retried"
    if list(screen.texts.values()) == _whole("flaky"):
        return "Yes"
    if screen.snapshot == _whole("flaky"):
        return "Partly: the broken text stays until a snapshot leaves it out"
    return "No: the broken text stays"


async def private_errors(trial):
    response = await fetch(trial.port, trial.start("fail"))
    if SECRET.encode() in response.body:
        return "No: the exception's text is sent"
    return "Yes" if any(map(trial.client.is_error, response.frames())) else "No: no error is sent"


async def reconnect(trial):
    async with connect(trial.port) as connection:
        before = await trial.begin_long_answer(connection)
    request = trial.client.rejoin(trial.thread, trial.screen(before))
    if request is None:
        fate = "stops" if await trial.model_stopped() else "goes on"
        return f"No: it has no route for it, and the run {fate}"
    await until(lambda: trial.count("token") >= LONG // 2)
    screen = trial.screen(before, await fetch(trial.port, request))
    return (
        "Yes" if list(screen.texts.values()) == _whole("long", words=LONG) else "No: text is lost or doubled"
    )


async def _approve(trial, question):
    return await fetch(trial.port, trial.client.approve(trial.thread, question))


async def approval_twice_at_once(trial):
    question = (await trial.watch("refund")).question
    await asyncio.gather(_approve(trial, question), _approve(trial, question))
    return _approval_verdict(trial)


async def approval_repeated_later(trial):
    question = (await trial.watch("refund")).question
    for _ in range(2):
        await _approve(trial, question)
    return _approval_verdict(trial)


def _approval_verdict(trial):
    if trial.count("close"):
        return "No: the repeat approves the next question"
    return "Yes" if (times := trial.count("refund")) == 1 else f"No: the action runs {times} times"


async def cancel(trial):
    async with connect(trial.port) as connection:
        response = await trial.begin_long_answer(connection)
        if request := trial.client.cancel(trial.thread, trial.screen(response)):
            await fetch(trial.port, request)
            await finished(response)
    if not await trial.model_stopped():
        return "No: the model goes on"
    if request is None:
        return "Yes, by closing the connection"
    return f"Yes, and the stream ends with {trial.screen(response).ending or 'no terminal event'}"


CASES = {
    "Parallel text": parallel,
    "Fan-out": fan_out,
    "Own-thread children": own_threads,
    "Retry": retry,
    "Private errors": private_errors,
    "Reconnect": reconnect,
    "Double approval, at once": approval_twice_at_once,
    "Double approval, later": approval_repeated_later,
    "Cancel": cancel,
}


def behaviour(plan: Plan) -> None:
    names = [name for name in plan.names if name not in (FLOOR, LOOP)]
    table("Does the client get the right result?", "Case", *names, align="---")
    with serving(names, Setup("graph", module="bench.served.cases")) as servers:
        for name, case in CASES.items():
            if plan.wants(name):
                row(name, *(load.run(case(Trial(server))) for server in servers))
