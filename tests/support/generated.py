"""Random graphs: nesting, fan-out, retries, interrupts and failures, with the stream that each must give."""

import operator
from collections import Counter
from typing import Annotated, NamedTuple

from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy, Send, interrupt

import graphwire
from graphwire.testing import Reply, ScriptedModel
from tests.support.chat import tagged

RETRY = RetryPolicy(initial_interval=0, jitter=False, retry_on=ConnectionError)


class Leaf(NamedTuple):
    model: str
    trouble: str
    copies: int


class Group(NamedTuple):
    parts: list
    parallel: bool
    entry: str


class State(MessagesState):
    log: Annotated[list, operator.add]


_leaves = st.builds(
    Leaf,
    st.sampled_from(["shown", "shown", "hidden", "none"]),
    st.sampled_from(["none"] * 3 + ["cut once", "fails once", "asks", "asks", "asks twice"] * 2 + ["fails"]),
    st.sampled_from([1, 1, 3]),
)


def _groups(parts):
    entries = st.sampled_from(["subgraph", "call", "own thread"])
    return st.builds(Group, st.lists(parts, min_size=1, max_size=3), st.booleans(), entries)


plans = _groups(st.recursive(_leaves, _groups, max_leaves=4))


class Generated:
    """One plan's graph. `finished` lists each leaf that ran to its end, and `spoke` those that were shown."""

    def __init__(self, plan, io):
        self._io, self._attempts = io, Counter()
        self.finished, self.spoke = set(), set()
        self.graph = self._build(plan, "n", can_ask=True).compile(InMemorySaver())

    def _build(self, group, path, can_ask):
        builder, last = StateGraph(State), [START]
        for index, part in enumerate(group.parts):
            name = f"{path}{index}"
            builder.add_node(name, self._node(part, name, can_ask), retry_policy=RETRY)
            if isinstance(part, Leaf) and part.copies > 1:
                sends = [Send(name, {"copy": copy}) for copy in range(part.copies)]
                builder.add_node(f"{name}-fan", lambda _: None).add_edge(last[0], f"{name}-fan")
                builder.add_conditional_edges(f"{name}-fan", lambda _, sends=sends: sends)
            else:
                builder.add_edge(last[0], name)
            last = last if group.parallel else [name]
        return builder

    def _node(self, part, name, can_ask):
        if isinstance(part, Leaf):
            return self._io.node(self._leaf(part, name, can_ask))
        detached = part.entry == "own thread"
        child = self._build(part, name, can_ask and not detached).compile()

        async def call_child(state):
            config = {"configurable": {"thread_id": name}} if detached else None
            return {"log": (await self._io.invoke(child, {"log": []}, config))["log"]}

        return child if part.entry == "subgraph" else self._io.node(call_child)

    def _leaf(self, leaf, name, can_ask):
        async def work(state):
            label = f"{name}#{state.get('copy', 0)}"
            self._attempts[label] += 1
            first = self._attempts[label] == 1
            graphwire.stage(label, "running")
            cut = ConnectionError("SECRET") if first and leaf.trouble == "cut once" else None
            if leaf.model != "none":
                model = tagged(Reply(f"text of {label}", error=cut))
                await self._io.invoke(model if leaf.model == "shown" else ScriptedModel("SECRET"), "?")
                self.spoke |= {label} if leaf.model == "shown" else set()
            if leaf.trouble == "fails" or (first and leaf.trouble == "fails once"):
                raise (ValueError if leaf.trouble == "fails" else ConnectionError)("SECRET")
            questions = {"asks": 1, "asks twice": 2}.get(leaf.trouble, 0) * can_ask
            answers = [interrupt(f"{label}?{number}") for number in range(questions)]
            graphwire.stage(label, "done")
            self.finished.add(label)
            return {"log": [(label, *answers)]}

        return work


def play(generated, chat):
    """Answers every question, and checks the turn against what the graph's own nodes did."""
    run = chat.say()
    while run.end.type == "paused":
        run = chat.answer(*(f"answer to {question.value}" for question in run.of("interrupt")))
    stages = [(event.stage, event.status) for event in chat.events if event.type == "stage"]
    assert len(stages) == len(set(stages))
    assert "SECRET" not in repr(chat.events)
    tasks = {task.id: task for task in run.turn.tasks}
    owners = {step.task: step.stage for step in run.turn.steps}
    assert all(tasks[task].name == label.partition("#")[0] for task, label in owners.items())
    assert all(f"text of {owners[each.task]}".startswith(each.text) for each in run.turn.messages)
    assert len(run.answers) == len({message.task for message in run.turn.messages})
    if run.end.type == "done":
        assert sorted(run.answers) == sorted(f"text of {label}" for label in generated.spoke)
        assert {label for label, status in stages if status == "done"} == generated.finished
        assert {task.status for task in tasks.values()} == {"done"}
    return run
