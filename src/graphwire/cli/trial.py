"""The run that `graphwire check TARGET` judges."""

import asyncio
import copy
import dataclasses
import logging
import sys
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from graphwire.capture.inputs import answer_key, declared_keys
from graphwire.check.findings import Report
from graphwire.check.rules import judge
from graphwire.check.trace import Trace
from graphwire.check.watchdog import Watchdog
from graphwire.cli.exits import ExitCode, say
from graphwire.cli.log_lines import LogLines
from graphwire.cli.policy_flags import PolicyFlags
from graphwire.cli.prompt import Prompt
from graphwire.cli.run_input import first_input
from graphwire.cli.session import Session
from graphwire.cli.target import Target, load_target
from graphwire.events import Event


@dataclasses.dataclass(frozen=True)
class Trial:
    answers: list[str]
    max_silence: float
    max_block: float
    sync: bool
    tracebacks: bool

    def run(self, name: str, flags: PolicyFlags, message: str | None, values: Any) -> tuple[Report, bool]:
        """The report, and whether the run failed."""
        with asyncio.Runner() as runner:
            target = load_target(name, flags, wait=runner.run)
            input = first_input(target, message, values)
            trace = Trace(
                target.policy, answer_key(target.graph, target.policy), _can_resume(target), self.max_silence
            )
            session = Session(_throwaway(target), _Unseen(), runner, sync=self.sync, observer=trace.observe)
            say(f"running {name} on a throwaway thread. Its tools and models really run.")
            with (
                LogLines(tracebacks=self.tracebacks, input_keys=declared_keys(target.graph)) as log,
                Watchdog(runner.get_loop(), trace, self.max_block),
            ):
                log.setLevel(logging.ERROR)  # the hints come as findings
                code = session.converse(input, Prompt(self.answers, None, sys.stderr), log)
        return judge(trace), code == ExitCode.FAILED


def _can_resume(target: Target) -> bool:
    savers = target.graph.checkpointer, target.wire and target.wire.checkpointer
    return any(isinstance(saver, BaseCheckpointSaver) for saver in savers)


def _throwaway(target: Target) -> Target:
    """The session then gives it a checkpointer in memory, so the app's database is left alone."""
    graph = copy.copy(target.graph)
    graph.checkpointer = None
    return Target(graph, target.policy)


class _Unseen:
    def show(self, event: Event) -> None:
        pass

    def close(self) -> None:
        pass
