"""`chat`, in a graphwire that sends later text only with the ending. That leaves its cost for each run."""

from bench.served.graphs import chat
from graphwire.runs import pump

__all__ = ["chat"]

pump.DELAY = pump._BUDGET = 60
