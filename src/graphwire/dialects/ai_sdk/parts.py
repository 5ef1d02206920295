"""A turn's parts as parts of a `UIMessage`. Sources and data parts are their own chunks."""

from typing import Any

from graphwire.dialects.ask import Json
from graphwire.dialects.attachments import WEB_URL
from graphwire.dialects.fields import about, content, describe, present
from graphwire.events import Citation, Data, Interrupt
from graphwire.events.view import MessageView, StepView, TaskView

_RESERVED = ("task", "stage", "state", "interrupt")


def provider_metadata(message: MessageView) -> Json:
    return {"graphwire": {"id": message.id, **about(message)}}


def progress(view: TaskView | StepView) -> Json:
    return _data("task" if isinstance(view, TaskView) else "stage", view.id, content(view))


def custom(event: Data) -> Json:
    name = f"custom-{event.name}" if event.name in _RESERVED else event.name or "custom"
    return _data(name, event.id, event.value)


def state(values: Json) -> Json:
    return _data("state", "state", values)


def interrupt(question: Interrupt, *, pending: bool) -> Json:
    return _data("interrupt", question.id, {**describe(question), "pending": pending})


def _data(name: str, id: str, data: Any) -> Json:
    return {"type": f"data-{name}", "id": id, "data": data}


def sources(citation: Citation) -> list[Json]:
    return [_source(f"{citation.id}-{index}", doc, citation.task) for index, doc in enumerate(citation.docs)]


def _source(id: str, doc: Any, task: str) -> Json:
    common = {"sourceId": id, "providerMetadata": {"graphwire": {"task": task, "doc": doc}}}
    fields = doc if isinstance(doc, dict) else {"url": doc, "title": doc}
    if isinstance(fields.get("metadata"), dict):  # a LangChain document
        fields = {**fields["metadata"], **{name: value for name, value in fields.items() if value}}
    title = _first_text(fields, "title", "name")
    # A front end makes a link of it, so `javascript:` must not pass.
    if (url := _first_text(fields, "url", "source")) and WEB_URL.match(url):
        return present(type="source-url", url=url, title=title, **common)
    title = title or _first_text(fields, "source", "id") or "Source"
    return {"type": "source-document", "mediaType": "text/plain", "title": title, **common}


def _first_text(fields: Json, *names: str) -> str | None:
    return next((fields[name] for name in names if fields.get(name) and isinstance(fields[name], str)), None)
