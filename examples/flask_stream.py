"""A Flask route over `stream`: flask --app examples.flask_stream run"""

from itertools import chain

from flask import Flask, Response, abort, request

import graphwire
from graphwire.demo import graph

app = Flask(__name__)
wire = graphwire.Wire(graph, checkpointer="memory")


@app.post("/chat/<thread>")
def chat(thread: str) -> Response:
    events = wire.stream({"messages": [("user", request.json["message"])]}, thread=thread)
    try:
        start = next(events)  # a refusal comes here, while the status can still say so
    except graphwire.Refusal as refusal:
        abort(409, str(refusal))
    frames = map(graphwire.to_sse, chain([start], events))
    response = Response(frames, mimetype="text/event-stream", headers={"X-Accel-Buffering": "no"})
    response.call_on_close(events.close)  # stops the model when the client leaves
    return response
