"""AG-UI and the AI SDK's UI message stream, as pure mappings over the one log.

Each has two halves: `request` reads a body into an `Ask`, and `encoder` turns events into frames.
"""

from graphwire.dialects.settings import Settings

__all__ = ["Settings"]
