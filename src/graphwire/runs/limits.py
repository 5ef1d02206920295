"""The sizes and times that a server keeps to."""

from dataclasses import dataclass, fields

from graphwire.errors import SetupError

_MAY_BE_NONE = ("threads", "retention")


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """Times are in seconds."""

    body_bytes: int = 1 << 20
    """A larger request body gets 413."""
    json_depth: int = 64
    """A body that nests deeper gets 400."""
    id_length: int = 200
    """A longer thread id, message id or idempotency key gets 400."""
    event_bytes: int = 4 << 20
    """Longer text is split. Any other larger event loses its content, and its run fails."""
    runs_per_user: int = 500
    """Active runs of one user, over all workers. One more gets 429."""
    runs_per_worker: int = 2000
    """Active runs of one process. One more gets 429."""
    threads: int | None = 2000
    """Threads for sync nodes, made as needed. None leaves the event loop's own executor in place."""
    heartbeat: float = 15
    """The longest that a stream stays silent."""
    lease: float = 10
    """A worker that is silent for this long has lost its runs."""
    grace: float = 10
    """How long runs may go on after SIGTERM."""
    retention: float | None = None
    """Threads that are idle for this long are deleted. None keeps them."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if (value is None and field.name in _MAY_BE_NONE) or (field.name, value) == ("grace", 0):
                continue
            if not isinstance(value, int | float) or not value > 0:
                raise SetupError(f"Limits.{field.name} must be a number above zero, not {value!r}.")
