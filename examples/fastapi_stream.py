"""Your own FastAPI route over `astream`: uvicorn examples.fastapi_stream:app

The run lasts as long as the connection. For runs that outlive a reload, mount `wire.asgi()`.
"""

from contextlib import aclosing
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException
from fastapi.responses import StreamingResponse

import graphwire
from graphwire.demo import graph

app = FastAPI()
wire = graphwire.Wire(graph, checkpointer="memory")


@app.post("/chat/{thread}")
async def chat(thread: str, message: Annotated[str, Body(embed=True)]) -> StreamingResponse:
    events = wire.astream({"messages": [("user", message)]}, thread=thread)
    try:
        start = await anext(events)  # a refusal comes here, while the status can still say so
    except graphwire.Refusal as refusal:
        raise HTTPException(409, str(refusal)) from None

    async def frames():
        async with aclosing(events):
            yield graphwire.to_sse(start)
            async for event in events:
                yield graphwire.to_sse(event)

    return StreamingResponse(frames(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
