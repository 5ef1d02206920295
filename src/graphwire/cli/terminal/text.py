"""Makes text from models, tools and users safe to print."""

from typing import Any

from graphwire.events import to_json

# Control characters drive the terminal, and bidirectional overrides reorder what it shows.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: ascii(chr(code))[1:-1] for code in _UNSAFE if chr(code) not in "\n\t"} | {ord("\r"): ""}


def printable(text: str) -> str:
    """Works on each character alone, so a sequence that is cut across tokens is disarmed too."""
    return text.translate(_VISIBLE)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def brief(value: Any, longest: int = 200) -> str:
    text = as_text(value)
    return text[:longest] + "…" * (len(text) > longest)
