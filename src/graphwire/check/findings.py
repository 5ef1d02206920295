"""What a check reports."""

from msgspec import Struct


class Finding(Struct, frozen=True, omit_defaults=True):
    rule: str
    evidence: str
    fix: str
    node: str | None = None
    model: str | None = None


class Report(Struct, frozen=True):
    findings: list[Finding]
    facts: list[tuple[str, str]]
    """Labelled lines for a person: what was seen, and what could not be judged."""


def quote(text: str, longest: int = 60) -> str:
    text = " ".join(text.split())
    return repr(text[:longest] + "…" * (len(text) > longest))
