"""Helpers for testing a graph's stream."""

from graphwire.events import check_events
from graphwire.testing.model import Reply, ScriptedModel, call

__all__ = ["Reply", "ScriptedModel", "call", "check_events"]
