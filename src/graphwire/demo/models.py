"""The demo's model: a provider's if one is named, else a small one that quotes its sources."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, SystemMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from graphwire.causes import describe
from graphwire.demo.faq import Source
from graphwire.demo.search import HAN, rank
from graphwire.demo.words import language_of, phrase
from graphwire.errors import SetupError

_INSTRUCTIONS = (
    "You are a shop's support assistant. Answer briefly, in the customer's language, from the sources "
    "below. Name a source by its id in square brackets. If they do not hold the answer, say so."
)
_SOURCE_LINE = re.compile(r"^\[(.+?)\] (.+)$", re.MULTILINE)
_SENTENCE = re.compile(r".+?(?:\. |。|$)")
_TOKEN = re.compile(f"[{HAN}]{{1,2}}|[^\\s{HAN}]+\\s*|\\s+")
_MOST_SENTENCES = 3


def briefing(sources: Sequence[Source]) -> SystemMessage:
    """The system prompt, with the best source first."""
    return SystemMessage("\n".join([_INSTRUCTIONS, *(f"[{each['id']}] {each['text']}" for each in sources)]))


class ExtractiveModel(BaseChatModel):
    """Not a language model. It streams the sentences of the best source that best match the question."""

    model_name: str = "offline-extractive"
    seconds_per_token: float = 0.03

    @property
    def _llm_type(self) -> str:
        return self.model_name

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        for token in _TOKEN.findall(_extract(messages[0].text, messages[-1].text)):
            time.sleep(self.seconds_per_token)
            yield ChatGenerationChunk(message=AIMessageChunk(content=token))

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return generate_from_stream(self._stream(messages))


def _extract(prompt: str, question: str) -> str:
    source = _SOURCE_LINE.search(prompt)
    if source is None:
        return phrase("unknown", language_of(question))
    sentences = _SENTENCE.findall(source[2])
    best = sorted(index for index, _ in rank(question, sentences)[:_MOST_SENTENCES])
    return f"{''.join(sentences[index] for index in best).strip()} [{source[1]}]"


def provider_model(name: str) -> BaseChatModel:
    """Any `init_chat_model` name, such as `deepseek:deepseek-chat`."""
    try:
        from langchain.chat_models import init_chat_model

        return init_chat_model(name)
    except ImportError as error:
        package = name.partition(":")[0].replace("_", "-") if ":" in name else "PROVIDER"
        raise SetupError(
            f"The model {name} needs more packages. Run: pip install langchain langchain-{package}"
        ) from error
    except Exception as error:
        raise SetupError(f"Cannot use the model {name}: {describe(error)}") from error
