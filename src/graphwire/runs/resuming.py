"""Checks a resume or a retry first, since LangGraph would start over or answer the wrong question."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.types import Command, StateSnapshot

from graphwire.capture.checkpoints import pending_ids, was_updated
from graphwire.capture.inputs import Answers
from graphwire.errors import BadInput, NotPending
from graphwire.events import Interrupt
from graphwire.translate.memory import Memory
from graphwire.translate.questions import CONTINUE, breakpoint_id

_INTERRUPT_ID = re.compile(r"[0-9a-f]{32}|breakpoint-[\w-]{12}")


def is_resume(input: Any) -> bool:
    # `Command(resume=None)` looks like an empty command, and `None` is a fair answer.
    return isinstance(input, Command) and (input.resume is not None or not (input.update or input.goto))


def check_retry(state: StateSnapshot | None, memory: Memory) -> None:
    if state is None:
        raise NotPending("There is nothing to continue: this thread has no checkpoint.")
    # A worker can die after the graph's last step and before its answer is sent.
    unsent = memory.turn.status == "error" and memory.anchors is not None
    if not (state.tasks or unsent):
        raise NotPending("There is nothing to continue: the graph has no step left on this thread.")


def checked_resume(
    command: Command[Any], state: StateSnapshot | None, memory: Memory
) -> tuple[Command[Any] | None, dict[str, Any]]:
    """The input that delivers each answer to its own question and to no other, and the answers by id."""
    if state is None:
        raise NotPending("There is nothing to resume: this thread has no checkpoint.")
    pending = _pending(state, memory)
    if not pending:
        raise NotPending("There is nothing to resume: no question is pending on this thread.")
    answers = _by_id(command.resume, pending)
    if unknown := sorted(answers.keys() - set(pending)):
        raise NotPending(f"The question {unknown[0][:80]!r} is not pending.")
    resume: Any = answers
    if pending == [breakpoint_id(memory.turn.run)]:
        if answers[pending[0]] not in (CONTINUE, True, None):
            raise BadInput(f"A breakpoint takes only {CONTINUE!r}. Send a new message to abandon it.")
        resume = None
    elif _outlived_update(state, memory):
        resume = answers[pending[0]]  # its new id is not known until it is asked again
    carries = resume is not None or command.update or command.goto
    return dataclasses.replace(command, resume=resume) if carries else None, answers


def _pending(state: StateSnapshot, memory: Memory) -> list[str]:
    # A checkpoint goes on listing a question whose answer led to a run that broke off.
    if memory.events and not memory.paused:
        return []
    waiting = {question.id for question in memory.turn.questions}
    if (state.tasks and breakpoint_id(memory.turn.run) in waiting) or _outlived_update(state, memory):
        return list(waiting)
    answered = {event.id for event in memory.events if isinstance(event, Interrupt)} - waiting
    return [id for id in pending_ids(state) if id not in answered]


def _outlived_update(state: StateSnapshot, memory: Memory) -> bool:
    """The app changed the state during the pause, and the one node that asked is still the one to run.

    The node starts over, so the answer is right only if this was the first question that it asked.
    """
    if not was_updated(state) or pending_ids(state) or len(memory.turn.questions) != 1:
        return False
    task = memory.turn.questions[0].task
    asked = {event.id for event in memory.events if isinstance(event, Interrupt) and event.task == task}
    names = [each.name for each in memory.turn.tasks if each.id == task and each.task is None]
    return len(asked) == 1 and names == [each.name for each in state.tasks]


def _by_id(resume: Any, pending: Sequence[str]) -> dict[str, Any]:
    names_ids = isinstance(resume, Mapping) and any(_INTERRUPT_ID.fullmatch(str(key)) for key in resume)
    if isinstance(resume, Answers) and not resume:
        raise BadInput("The resume names no question. Send {interrupt id: answer}.")
    if isinstance(resume, Answers) or names_ids:
        return {str(key): value for key, value in resume.items()}
    if len(pending) > 1:
        raise BadInput(f"{len(pending)} questions are pending, so name each one: {{interrupt id: answer}}.")
    return {pending[0]: resume}
