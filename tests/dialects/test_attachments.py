"""Files reach the graph as content blocks, or are refused by name."""

import base64
import socket
from typing import TypedDict

import pytest
from langchain_core.messages import convert_to_openai_messages

from graphwire import Limits
from tests.dialects import graphs

pytestmark = pytest.mark.browser

PNG = "cat.png", "image/png", b"\x89PNG\r\n"


def encoded(data):
    return base64.b64encode(data).decode()


def attach(site, text, *files):
    """A file is its name, its type, and its bytes or URL."""
    make = _ag_ui_part if site.kind == "ag-ui" else _ai_sdk_part
    parts = [*[{"type": "text", "text": text}] * bool(text), *(make(*file) for file in files)]
    return parts if site.kind == "ag-ui" else {"parts": parts}


def _ag_ui_part(name, media_type, data):
    source = (
        {"type": "url", "value": data} if isinstance(data, str) else {"type": "data", "value": encoded(data)}
    )
    kind = "image" if media_type.startswith("image/") else "document"
    return {"type": kind, "source": {**source, "mimeType": media_type}, "metadata": {"filename": name}}


def _ai_sdk_part(name, media_type, data):
    url = data if isinstance(data, str) else f"data:{media_type};base64,{encoded(data)}"
    return {"type": "file", "filename": name, "mediaType": media_type, "url": url}


def test_files_arrive_as_content_blocks(serve):
    prompts = []
    site = serve(graphs.recounting(prompts))
    files = PNG, ("a.pdf", "application/pdf", b"%PDF"), ("a.md", "text/markdown", "# 你好".encode())
    assert site.chat().say(attach(site, "Look", *files)).turn.message == "Look"
    (message,) = prompts[0]
    assert message.content_blocks == [
        {"type": "text", "text": "Look"},
        {
            "type": "image",
            "base64": encoded(PNG[2]),
            "mime_type": "image/png",
            "extras": {"filename": "cat.png"},
        },
        {
            "type": "file",
            "base64": encoded(b"%PDF"),
            "mime_type": "application/pdf",
            "extras": {"filename": "a.pdf"},
        },
        {"type": "text-plain", "text": "# 你好", "mime_type": "text/plain", "title": "a.md"},
    ]
    message.content.pop()
    _, image, pdf = convert_to_openai_messages(message)["content"]
    assert image["image_url"]["url"] == f"data:image/png;base64,{encoded(PNG[2])}"
    assert pdf["file"]["filename"] == "a.pdf"


def test_a_url_is_passed_on_and_not_fetched(serve):
    prompts = []
    site = serve(graphs.recounting(prompts))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/cat.png"
        site.chat().say(attach(site, "", ("cat.png", "image/png", url)))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert [(block["type"], block["url"]) for block in prompts[0][0].content] == [("image", url)]


def refusal(site, *files):
    chat = site.chat()
    chat.begin(attach(site, "Look", *files), wait=True)
    assert chat.native.get("/threads").json() == {"threads": []}
    return chat.stock.shown["error"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (("a.zip", "application/zip", b"PK"), "application/zip"),
        (("a.png", "image/png", "blob:made-by-a-page"), "not a data, http or https URL"),
        (("a.png", "image/png", "data:image/png;base64,???"), "base64"),
        (("a.png", "image/png", b""), "empty"),
        (("a.txt", "text/plain", b"\xff"), "UTF-8"),
    ],
)
def test_an_unsupported_file_is_refused_by_name(serve, file, cause):
    error = refusal(serve(graphs.speaking("Hi")), PNG, file)
    assert ("unsupported_attachment" in error, f"'{file[0]}'" in error, cause in error) == (True,) * 3


def test_the_app_chooses_the_types(serve):
    prompts = []
    site = serve(graphs.recounting(prompts), attachment_types=["application/zip"])
    assert "'cat.png'" in refusal(site, PNG)
    site.chat().say(attach(site, "", ("a.zip", "application/zip", b"PK")))
    assert prompts[0][0].content[0]["type"] == "file"


def test_a_graph_of_plain_text_refuses_a_file_by_name(serve, io):
    class State(TypedDict):
        question: str
        answer: str

    site = serve(io.graph(("echo", lambda state: {"answer": state["question"]}), state=State))
    assert "'cat.png' is not supported: this graph takes text only" in refusal(site, PNG)
    assert site.chat().say(attach(site, "Only text")).answers == ["Only text"]


def test_a_file_past_the_size_limit_is_refused(serve):
    site = serve(graphs.speaking("Hi"), limits=Limits(body_bytes=2000))
    assert "larger than 2000 bytes" in refusal(site, ("big.png", "image/png", bytes(2000)))
