"""Reports graphwire's log after each run, so that it never cuts into streaming text."""

import logging
import sys
import traceback
from collections.abc import Collection

from graphwire.causes import describe
from graphwire.cli.exits import say
from graphwire.cli.terminal.text import printable


class LogLines(logging.Handler):
    def __init__(self, *, tracebacks: bool, input_keys: Collection[str]) -> None:
        super().__init__()
        self._tracebacks, self._input_keys = tracebacks, input_keys
        self._records: list[logging.LogRecord] = []

    def __enter__(self) -> "LogLines":
        logger = logging.getLogger("graphwire")
        logger.addHandler(self)
        self._propagated, logger.propagate = logger.propagate, False
        return self

    def __exit__(self, *_: object) -> None:
        logger = logging.getLogger("graphwire")
        logger.removeHandler(self)
        logger.propagate = self._propagated
        self.report()

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append(record)

    def report(self) -> None:
        while self._records:
            record = self._records.pop(0)
            error = record.exc_info[1] if record.exc_info else None
            if error is None:
                say(record.getMessage())
            elif self._tracebacks:
                sys.stderr.write(printable("".join(traceback.format_exception(error))))
            else:
                say(f"{describe(error)} {self._advice(error)}")

    def _advice(self, error: BaseException) -> str:
        if isinstance(error, KeyError) and error.args and error.args[0] in self._input_keys:
            return f"""If it is an input, add --input '{{"{error.args[0]}": ...}}'."""
        if isinstance(error, NotImplementedError) and "async" in str(error).lower():
            return "If the graph works only with invoke(), add --sync."
        return "Add --traceback for more."
