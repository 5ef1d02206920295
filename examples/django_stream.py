"""A Django view over `astream`, with its settings in the same file: uvicorn examples.django_stream:app

Under WSGI, write a plain view over `wire.stream`, as in the Flask example.
"""

import json
from contextlib import aclosing

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

import graphwire
from graphwire.demo import graph

wire = graphwire.Wire(graph, checkpointer="memory")


@require_POST
async def chat(request: HttpRequest, thread: str) -> HttpResponseBase:
    events = wire.astream({"messages": [("user", json.loads(request.body)["message"])]}, thread=thread)
    try:
        start = await anext(events)  # a refusal comes here, while the status can still say so
    except graphwire.Refusal as refusal:
        return JsonResponse({"detail": str(refusal)}, status=409)

    async def frames():
        async with aclosing(events):
            yield graphwire.to_sse(start)
            async for event in events:
                yield graphwire.to_sse(event)

    return StreamingHttpResponse(
        frames(), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


urlpatterns = [path("chat/<str:thread>", chat)]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["localhost", "127.0.0.1"])
app = get_asgi_application()
