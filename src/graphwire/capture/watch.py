"""What the two halves of the callback handler share: where runs stand, and whether to go on."""

from collections.abc import Callable

from langgraph.callbacks import GraphCallbackHandler

from graphwire.capture.failures import Stopped
from graphwire.capture.scopes import Place, Scopes
from graphwire.capture.signals import Failure, Signal


class Watch(GraphCallbackHandler):
    run_inline = True
    raise_error = True  # a lost event must fail the run, not be logged and forgotten
    ignore_llm = ignore_chain = ignore_agent = ignore_chat_model = False  # attributes beat properties

    def __init__(self, feed: Callable[[Signal], None]) -> None:
        self._feed = feed
        self._scopes = Scopes()
        self.stopping = False
        self.fault: Failure | None = None
        self.origins: dict[str, BaseException] = {}
        """The last exception out of a model, and out of a tool, by error code."""
        self.produced: set[object] = set()
        """The ids of this run's model replies, and the strings that its nodes wrote as an answer."""

    def _live(self, place: Place | None) -> Place | None:
        """None for work that is not this run's. Work of a run that was stopped goes no further."""
        if place is not None and self.stopping:
            raise Stopped
        return place

    def _abort(self, fault: Failure) -> Stopped:
        """An ordinary exception, raised into the graph, could be retried or caught."""
        self.fault, self.stopping = self.fault or fault, True
        return Stopped()
