"""Decides, once per model call, whether its text is shown. The first rule that matches wins."""

from itertools import pairwise, takewhile

from graphwire.capture.signals import Call, Scope
from graphwire.policy import Policy
from graphwire.translate.diagnostics import Verdict

_MARKS = {
    "nostream": Verdict(None, 1, "it is tagged nostream", "Remove the nostream tag."),
    "internal": Verdict(None, 1, "a middleware made it for its own use"),
    "structured": Verdict(None, 1, "it asks for structured output"),
}
_GUARDED = Verdict(None, 1, "PIIMiddleware must see all of its text first")
_COMMITTED_ONLY = Verdict(None, 1, "the policy sends only committed text")


def judge(call: Call, policy: Policy) -> Verdict:
    lineage = call.scope.lineage()
    if policy.committed_only:
        return _COMMITTED_ONLY
    if _is_guarded(lineage):
        return _GUARDED
    if mark := call.mark or ("internal" if _is_middleware(call, lineage) else None):
        return _MARKS[mark]
    own_work = not call.aside and (call.step or call.scope.shape.agent is None)
    # A tag on a whole agent is inherited by its tools, edges and side calls, which it does not mean.
    inherited = next((scope.tags for scope in lineage if scope.kind == "tool" or not own_work), ())
    if any(tag in call.tags and tag not in inherited for tag in policy.answer_tags):
        return Verdict("answer", 2, "it has an answer tag")
    named = not call.aside and _is_named(call.scope, lineage, policy)
    if named or (own_work and in_answer_node(lineage, policy)):
        return Verdict("answer", 2, "it is in an answer node")
    if call.step and len(lineage) == 2:
        return Verdict("answer", 3, "it is the agent's model step")
    subtasks = [scope for scope in lineage[:-1] if scope.kind != "node"]
    if not subtasks:
        return Verdict(None, 5, "nothing marks it as the answer", _answer_fix(call, lineage, policy))
    names = {name for scope in lineage[:-1] for name in (scope.name, scope.key) if name}
    if policy.shows_subtask(names) and not call.aside:
        return Verdict("subtask", 4, "subtask_text selects it")
    inner = subtasks[0]
    fix = _answer_fix(call, lineage, policy)
    if any(scope.kind == "tool" for scope in lineage):
        fix = f"Set Policy(subtask_text=[{inner.name!r}]) or pass --subtask-text-for {inner.name}."
    return Verdict(
        None, 4, f"it is inside the {'tool' if inner.kind == 'tool' else 'child graph'} {inner.name}", fix
    )


def in_answer_node(lineage: list[Scope], policy: Policy) -> bool:
    around = takewhile(lambda scope: scope.kind != "tool", lineage)
    return any(_is_named(scope, lineage, policy) for scope in around)


def _is_named(scope: Scope, lineage: list[Scope], policy: Policy) -> bool:
    """A name that the served graph has means its own node, not a sub-agent's node of the same name."""
    root = lineage[-1]
    named = scope.kind == "node" and scope.name in policy.answer_nodes
    return named and (scope.parent is root or scope.name not in root.shape.nodes)


def _is_guarded(lineage: list[Scope]) -> bool:
    return any(scope.shape.output_guard or (scope.kind == "tool" and scope.shape.guard) for scope in lineage)


def _is_middleware(call: Call, lineage: list[Scope]) -> bool:
    """In `create_agent`, whatever is neither the model step nor inside a tool belongs to a middleware."""
    if call.scope.kind == "node" and call.scope.shape.agent == "create_agent" and not call.step:
        return True
    return any(
        outer.kind == "node" and outer.shape.agent == "create_agent" and inner.kind != "tool"
        for inner, outer in pairwise(lineage)
    )


def _answer_fix(call: Call, lineage: list[Scope], policy: Policy) -> str:
    tag = (
        f"tag the call {next(iter(policy.answer_tags))!r}" if policy.answer_tags else "give it an answer tag"
    )
    if call.aside:
        return f"{tag.capitalize()}."
    nodes = [scope.name for scope in lineage if scope.kind == "node"]
    # An agent's step is named by the node that wraps the agent.
    node = nodes[1] if call.step and len(nodes) > 1 else nodes[0]
    return f"Set Policy(answer_nodes=[{node!r}]), pass --answer-node {node}, or {tag}."
