"""What an app says about its stock front ends."""

from collections.abc import Collection
from dataclasses import dataclass

from graphwire.errors import SetupError
from graphwire.policy import name_list

AI_SDK = 7
ATTACHMENT_TYPES = ("image/*", "audio/*", "video/*", "text/*", "application/json", "application/pdf")


@dataclass(frozen=True, slots=True)
class Settings:
    ai_sdk: int = AI_SDK
    """The front end's major version of `ai`, which its requests do not name."""
    browser_tools: Collection[str] = ()
    """Tools whose pause is a call for the front end to run."""
    attachment_types: Collection[str] = ATTACHMENT_TYPES
    """The media types that a user may attach. `*` stands for any text."""

    def __post_init__(self) -> None:
        if self.ai_sdk not in (6, 7):
            raise SetupError(f"`ai_sdk` (--ai-sdk) takes 6 or 7, not {self.ai_sdk!r}.")
        for field in ("browser_tools", "attachment_types"):
            object.__setattr__(self, field, name_list(getattr(self, field), f"`{field}`"))
