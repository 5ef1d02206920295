"""A loopback server that streams scripted replies in the formats of OpenAI, DeepSeek and Anthropic.

with ProviderServer(Reply("Hello there.", usage=(3, 2))) as server:
    model = server.client("openai")

A reply's `error` cuts the connection at that point. A number in place of a reply is an HTTP error.
"""

import itertools
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from graphwire.testing import Reply

PROVIDERS = ("openai", "openai-responses", "deepseek", "anthropic")
ERROR_TEXT = "private words of the provider"


class ProviderServer(ThreadingHTTPServer):
    """Gives its replies in order, then repeats the last. A function is asked for a reply to the request."""

    request_queue_size = 512

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = itertools.chain(replies, itertools.repeat(replies[-1]))
        self.requests = []
        self.client_left = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def client(self, provider, **fields):
        return client(provider, self.url, **fields)


def client(provider, url, **fields):
    """The provider's real LangChain client, aimed at a `ProviderServer`'s URL."""
    fields = {"api_key": "test", "max_retries": 0, **fields}
    if provider == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(model="claude-sonnet-4-5", base_url=url, **fields)
    if provider == "deepseek":
        from langchain_deepseek import ChatDeepSeek

        return ChatDeepSeek(model="deepseek-reasoner", api_base=f"{url}/v1", stream_usage=True, **fields)
    from langchain_openai import ChatOpenAI

    responses = provider == "openai-responses"
    return ChatOpenAI(
        model="gpt-4.1", base_url=f"{url}/v1", stream_usage=True, use_responses_api=responses, **fields
    )


class _Cut(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a client that drops an idle connection
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = next(self.server.script)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, int):
            self._refuse(reply, ERROR_TEXT)
        elif not request.get("stream"):
            self._refuse(400, "This server only streams.")
        else:
            frames = _FORMATS[self.path.partition("?")[0]]
            self._stream(frames(request, Reply(reply) if isinstance(reply, str) else reply))

    def _refuse(self, status, message):
        body = json.dumps({"type": "error", "error": {"type": "api_error", "message": message}}).encode()
        self._head(status, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)

    def _stream(self, frames):
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        try:
            for frame in frames:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(frame), frame))
            self.wfile.write(b"0\r\n\r\n")
        except _Cut:
            self.close_connection = True
        except ConnectionError:
            self.close_connection = True
            self.server.client_left.set()

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def _deltas(reply):
    """Yields `(block, value)`: a block is "reasoning", "text" or the index of a tool call."""
    for piece in reply.pieces():
        if isinstance(piece, BaseException):
            raise _Cut
        if isinstance(piece, int | float):
            time.sleep(piece)
        elif callable(piece):
            piece()
        else:
            if reply.delay:
                time.sleep(reply.delay)
            if isinstance(piece, str):
                yield "text", piece
            elif piece.tool_call_chunks:
                yield piece.tool_call_chunks[0]["index"], piece.tool_call_chunks[0]
            elif thought := piece.additional_kwargs.get("reasoning_content"):
                yield "reasoning", thought


def _blocks(reply):
    """Yields `(position, block, first value, all values)`, without reading ahead."""
    for position, (block, deltas) in enumerate(itertools.groupby(_deltas(reply), lambda delta: delta[0])):
        values = (value for _, value in deltas)
        first = next(values)
        yield position, block, first, itertools.chain([first], values)


def _data(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n".encode()


def _named(name, /, **fields):
    return f"event: {name}\n".encode() + _data({"type": name, **fields})


def _chat_completions(request, reply):
    """OpenAI's format. DeepSeek's is the same, plus `reasoning_content`."""
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}

    def chunk(delta, finish=None):
        return _data({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant", "content": ""})
    for block, value in _deltas(reply):
        if block == "text":
            yield chunk({"content": value})
        elif block == "reasoning":
            yield chunk({"content": None, "reasoning_content": value})
        else:
            if value["id"]:
                function = {"name": value["name"], "arguments": ""}
                opening = {"index": block, "id": value["id"], "type": "function", "function": function}
                yield chunk({"tool_calls": [opening]})
            yield chunk({"tool_calls": [{"index": block, "function": {"arguments": value["args"]}}]})
    yield chunk({}, "tool_calls" if reply.tool_calls else "stop")
    if reply.usage and request.get("stream_options", {}).get("include_usage"):
        sent, made = reply.usage
        usage = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
        yield _data({**head, "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def _anthropic_messages(request, reply):
    sent, made = reply.usage or (0, 0)
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
    }
    yield _named("message_start", message={**message, "usage": {"input_tokens": sent, "output_tokens": 1}})
    yield _named("ping")
    for index, block, first, values in _blocks(reply):
        if block == "text":
            start = {"type": "text", "text": ""}
            deltas = ({"type": "text_delta", "text": value} for value in values)
        elif block == "reasoning":
            start = {"type": "thinking", "thinking": "", "signature": ""}
            thoughts = ({"type": "thinking_delta", "thinking": value} for value in values)
            deltas = itertools.chain(thoughts, [{"type": "signature_delta", "signature": "c2lnbmVk"}])
        else:
            start = {"type": "tool_use", "id": first["id"], "name": first["name"], "input": {}}
            deltas = ({"type": "input_json_delta", "partial_json": value["args"]} for value in values)
        yield _named("content_block_start", index=index, content_block=start)
        for delta in deltas:
            yield _named("content_block_delta", index=index, delta=delta)
        yield _named("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if reply.tool_calls else "end_turn", "stop_sequence": None}
    yield _named("message_delta", delta=stop, usage={"input_tokens": sent, "output_tokens": made})
    yield _named("message_stop")


def _responses(request, reply):
    """OpenAI's Responses API."""
    response = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": request["model"],
        "output": [],
    }
    yield _named("response.created", response={**response, "status": "in_progress"})
    for index, block, first, values in _blocks(reply):
        place = {"item_id": f"item_{index}", "output_index": index}
        item = {"id": place["item_id"], "status": "in_progress"}
        if block == "text":
            item |= {"type": "message", "role": "assistant", "content": []}
            yield _named("response.output_item.added", output_index=index, item=item)
            text = yield from _response_text("output_text", values, {**place, "content_index": 0})
            item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
        elif block == "reasoning":
            item |= {"type": "reasoning", "summary": []}
            place["summary_index"], part = 0, {"type": "summary_text", "text": ""}
            yield _named("response.output_item.added", output_index=index, item=item)
            yield _named("response.reasoning_summary_part.added", **place, part=part)
            text = yield from _response_text("reasoning_summary_text", values, place)
            item["summary"] = [{**part, "text": text}]
        else:
            item |= {"type": "function_call", "call_id": first["id"], "name": first["name"], "arguments": ""}
            yield _named("response.output_item.added", output_index=index, item=item)
            pieces = (value["args"] for value in values)
            item["arguments"] = yield from _response_text(
                "function_call_arguments", pieces, place, "arguments"
            )
        item["status"] = "completed"
        response["output"].append(item)
        yield _named("response.output_item.done", output_index=index, item=item)
    sent, made = reply.usage or (0, 0)
    usage = {"input_tokens": sent, "output_tokens": made, "total_tokens": sent + made}
    yield _named("response.completed", response={**response, "status": "completed", "usage": usage})


def _response_text(kind, pieces, place, field="text"):
    sent = []
    for piece in pieces:
        sent.append(piece)
        yield _named(f"response.{kind}.delta", **place, delta=piece)
    yield _named(f"response.{kind}.done", **place, **{field: "".join(sent)})
    return "".join(sent)


_FORMATS = {
    "/v1/chat/completions": _chat_completions,
    "/v1/responses": _responses,
    "/v1/messages": _anthropic_messages,
}
