"""A served graph, and the clients that visit it."""

from tests.dialects.chats import AgUiChat, AiSdkChat
from tests.dialects.stock import Stock
from tests.support.client import Client

KINDS = "ag-ui", "ai6", "ai7"


class Site:
    """A served graph, for one kind of stock client."""

    def __init__(self, ask_node, stack, kind, url, graph=None, policy=None, browser_tools=()):
        self._ask_node, self._stack = ask_node, stack
        self.kind, self.url, self.graph, self.policy, self.browser_tools = (
            kind,
            url,
            graph,
            policy,
            browser_tools,
        )

    def native(self, user="ann"):
        return self._stack.enter_context(Client(self.url, user))

    def open(self, **options):
        stock = Stock(self._ask_node, self.kind, self.url, **options)
        self._stack.callback(stock.do, "close")
        return stock

    def chat(self, **options):
        return (AgUiChat if self.kind == "ag-ui" else AiSdkChat)(self, **options)

    def reloaded(self, wait=True, user="ann"):
        """A new page on the same thread, which knows only what the server tells it."""
        stored = [] if self.kind == "ag-ui" else self.native(user).get("/ai-sdk/thread/messages").json()
        chat = self.chat(user=user, messages=stored)
        chat.reconnect(wait)
        return chat
