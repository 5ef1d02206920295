"""Every exception that graphwire raises or understands."""


class GraphwireError(Exception):
    """The root of the tree."""


class PublicError(GraphwireError):
    """Raise this in a node to put your own words in `error.message`. Other exceptions stay private."""

    def __init__(self, message: str, *, code: str = "app_error") -> None:
        super().__init__(message)
        self.code = code


class SetupError(GraphwireError):
    """The graph, the policy or the server's settings cannot work together. The text names the fix."""


class UnsupportedVersion(SetupError):
    """The installed LangGraph changed something that capture relies on, so events would be lost."""


class InvariantError(GraphwireError, AssertionError):
    """A sequence of events breaks the protocol's rules."""


class Refusal(GraphwireError):
    """A request was turned down before the graph ran. The text is safe to show to the client."""

    code = "refused"


class BadInput(Refusal):
    code = "bad_input"


class NotPending(Refusal):
    """There is no such question to answer, or nothing to retry."""

    code = "not_pending"


class ThreadBusy(Refusal):
    code = "thread_busy"


class NotFound(Refusal):
    """The thread or run does not exist, or belongs to someone else."""

    code = "not_found"


class TooLarge(Refusal):
    code = "too_large"


class TooManyRuns(Refusal):
    code = "too_many_runs"


class StoreUnavailable(Refusal):
    code = "store_unavailable"
