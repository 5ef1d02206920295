"""Tools that the server describes and the browser runs."""

from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, tool
from langgraph.types import interrupt

from graphwire.events.values import plain


def browser_tool(signature: Callable[..., Any]) -> BaseTool:
    """Makes a tool of a function's name, parameters and docstring. Its body never runs.

    A call pauses the graph with its arguments, and the answer is its result. List the tool's name in
    `asgi(browser_tools=...)`, and AG-UI and AI SDK front ends see that pause as a call to their own tool.
    """
    described = tool(signature)

    def ask(**args: Any) -> Any:
        return interrupt(plain(args))

    return tool(described.name, description=described.description, args_schema=described.args_schema)(ask)
