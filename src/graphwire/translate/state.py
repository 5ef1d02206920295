"""Sends the listed state keys when a step changes them."""

from collections.abc import Mapping
from typing import Any

from graphwire.capture.signals import Guard, Stepped
from graphwire.events import State
from graphwire.events.values import map_text, plain
from graphwire.policy import Policy
from graphwire.translate.outbox import Outbox


class SharedState:
    def __init__(self, policy: Policy, outbox: Outbox, guard: Guard | None, *, resumes: bool) -> None:
        self._policy, self._outbox, self._guard = policy, outbox, guard
        self._owes_all = resumes and policy.committed_only
        """The turn's earlier runs held their changes back."""
        self._known: dict[str, Any] = {}
        self._latest: Mapping[str, Any] = {}

    def step(self, stepped: Stepped) -> None:
        if not self._policy.state_keys:
            return
        self._latest = stepped.values
        if stepped.first:
            self._known = {} if self._owes_all else self._listed()
        elif not self._policy.committed_only:
            self.send_changes()

    def send_changes(self) -> None:
        if not self._policy.state_keys:
            return
        listed = self._listed()
        changed = {
            key: value for key, value in listed.items() if key not in self._known or self._known[key] != value
        }
        self._known = listed
        if changed:
            self._outbox.emit(State(map_text(changed, self._guard) if self._guard else changed))

    def _listed(self) -> dict[str, Any]:
        return {key: plain(self._latest[key]) for key in self._policy.state_keys if key in self._latest}
