import pytest

from graphwire.cli.trial import Trial
from tests.check import graphs


@pytest.fixture
def check(monkeypatch):
    """What `graphwire check` reports on a graph, without a process of its own."""

    def run(graph, message="How long?", *, resume=(), max_silence=60, sync=False, fails=False, **flags):
        monkeypatch.setattr(graphs, "target", graph, raising=False)
        trial = Trial(list(resume), max_silence, max_block=0.2, sync=sync, tracebacks=True)
        report, failed = trial.run(f"{graphs.__name__}:target", flags, message, None)
        assert failed == fails
        return report

    return run
