"""Says in one line why a developer's own code failed. This is for their terminal, never for the stream."""

import sysconfig
import traceback
from pathlib import Path

from pydantic import ValidationError

_LIBRARIES = (str(Path(__file__).parent), sysconfig.get_path("stdlib"), "<")
_LONGEST = 400


def describe(error: BaseException) -> str:
    """The error's type, place and text, and the fix where it is a common one."""
    text = " ".join(_text(error).split())
    cause = f"{type(error).__name__}{_place(error)}: {text[:_LONGEST]}".rstrip(".: ")
    return f"{cause}{'…' if len(text) > _LONGEST else '.'}{_advice(error, text)}"


def _text(error: BaseException) -> str:
    if isinstance(error, ValidationError):  # its own text repeats the input, which may hold a key
        return "; ".join(" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
    return str(error)


def _place(error: BaseException) -> str:
    """The deepest line that is not a library's. A syntax error's text holds its own place."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(_LIBRARIES) and "-packages" not in frame.filename:
            return f" at {Path(frame.filename).name}:{frame.lineno}"
    return ""


def _advice(error: BaseException, text: str) -> str:
    if isinstance(error, ModuleNotFoundError):
        return " Install it in the environment that graphwire runs in."
    if "api_key" in text.lower().replace(" ", "_"):
        return " Set the key in the environment or in .env."
    return ""
