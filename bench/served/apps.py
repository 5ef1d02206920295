"""The servers that graphwire is measured beside: `python -m bench.served.apps NAME PORT`."""

import asyncio
import gc
import os
import pkgutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import uvicorn
from langgraph.checkpoint.memory import InMemorySaver
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from bench.served import loop

_DONE = loop.sse({"type": "done", "reason": "complete"})
_FILLER = b":%b\n\n" % (b" " * 140)
_TICK = 0.04


@asynccontextmanager
async def many_threads(app):
    """As many threads for sync nodes as graphwire allows. asyncio's own pool has four more than the cores."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(int(os.environ["BENCH_THREADS"])))
    yield


def _app(respond):
    async def run(request):
        return await respond(*loop.turn((await request.json())["message"], request.path_params["thread"]))

    return Starlette(routes=[Route("/threads/{thread}/runs", run, methods=["POST"])], lifespan=many_threads)


def floor(graph):
    """It delivers nothing while the model streams. The answer goes out once at the end, to be checked."""

    async def respond(input, config):
        return Response(_whole(await graph.ainvoke(input, config)))

    return _app(respond)


def _whole(state):
    return loop.sse({"type": "token", "text": state["messages"][-1].content}) + _DONE


def ticker(graph):
    """The floor, and the least that delivery within the delay limit takes: a write to each socket, often."""
    sends, tasks = set(), []

    async def tick():
        while True:
            await asyncio.sleep(_TICK)
            for send in list(sends):
                await send({"type": "http.response.body", "body": _FILLER, "more_body": True})

    async def respond(input, config):
        if not tasks:
            tasks.append(asyncio.create_task(tick()))

        async def response(scope, receive, send):
            await send({"type": "http.response.start", "status": 200})
            sends.add(send)
            state = await graph.ainvoke(input, config)
            sends.remove(send)
            await send({"type": "http.response.body", "body": _whole(state)})

        return response

    return _app(respond)


def messages_loop(graph):
    name = os.environ["BENCH_GRAPH"]
    options = loop.options(progress=name.endswith(("progress", "fan_out")), subgraphs=name.endswith("nested"))

    async def frames(input, config):
        async for part in graph.astream(input, config, **options):
            if frame := loop.frame(part):
                yield frame
        yield _DONE

    async def respond(input, config):
        return StreamingResponse(frames(input, config), media_type="text/event-stream")

    return _app(respond)


def ag_ui(graph):
    from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
    from fastapi import FastAPI

    best = {"emit_raw_events": False, "emit_interrupt_outcome": True, "subagent_visibility": "attributed"}
    app = FastAPI(lifespan=many_threads)
    add_langgraph_fastapi_endpoint(app, LangGraphAgent(name="bench", graph=graph, **best), "/ag-ui")
    return app


def load_graph():
    """Then gives the collector the settings that `graphwire serve` gives its own."""
    graph = pkgutil.resolve_name(os.environ["BENCH_GRAPH"])()
    _calm_garbage_collector()
    return graph


def _calm_garbage_collector():
    gc.freeze()
    gc.set_threshold(int(os.environ["BENCH_YOUNG_OBJECTS"]))


def _with_checkpointer(graph, url):
    if url == "memory":
        return graph.copy({"checkpointer": InMemorySaver()})
    from graphwire.store.savers import attach, open_saver

    return attach(graph, open_saver(url))


if __name__ == "__main__":
    make = {each.__name__: each for each in (floor, ticker, messages_loop, ag_ui)}[sys.argv[1]]
    app = make(_with_checkpointer(load_graph(), os.environ["BENCH_CHECKPOINTER"]))
    _calm_garbage_collector()
    uvicorn.run(app, port=int(sys.argv[2]), loop="uvloop", http="httptools", ws="none", access_log=False)
