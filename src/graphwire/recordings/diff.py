"""Compares what two recordings showed, in time that grows with their length and no faster."""

import difflib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, zip_longest

from graphwire.recordings.format import Recording
from graphwire.recordings.outline import Area, Outline

_Pair = tuple[Area | None, Area | None]

_MOST_TO_ALIGN = 400  # difflib takes quadratic time
_MOST_CHANGES, _MOST_LINES, _WIDTH = 30, 20, 160


@dataclass(frozen=True)
class Change:
    title: str
    lines: Sequence[str]
    """Each begins with `- `, `+ ` or two spaces."""


@dataclass(frozen=True)
class Diff:
    """True if the user would see a difference. Its text says which."""

    changes: Sequence[Change]
    notes: Sequence[Change]
    """What differs behind the scenes: package versions and raw parts."""

    def __bool__(self) -> bool:
        return bool(self.changes)

    def lines(self) -> Iterator[str]:
        for change in [*self.notes, *self.changes[:_MOST_CHANGES]]:
            yield change.title
            yield from (f"  {_clip(line)}" for line in _both_ends(change.lines))
        if len(self.changes) > _MOST_CHANGES:
            yield f"and {len(self.changes) - _MOST_CHANGES} more differences"
        yield "The user's view differs." if self else "The user's view is the same."

    def __str__(self) -> str:
        return "\n".join(self.lines())


def diff(old: Recording, new: Recording, *, text: bool = True) -> Diff:
    """Without `text`, wording and values are ignored, as they must be for a live model."""
    before, after = Outline(old.entries, text=text), Outline(new.entries, text=text)
    changes = [
        Change("Ending", _aligned(before.endings, after.endings)),
        Change("Events by type, with a message's text as one token", _counted(before.counts, after.counts)),
    ]
    several = max(len(before.turns), len(after.turns)) > 1
    for number, turns in enumerate(zip_longest(before.turns, after.turns), 1):
        changes += _compare(turns, f"Turn {number}, " if several else "")
    notes = [Change("Packages", _side_by_side(old.header.packages, new.header.packages, "none"))]
    if old.header.raw and new.header.raw:
        notes.append(Change("LangGraph's raw parts by type", _counted(before.raw_counts, after.raw_counts)))
    return Diff([each for each in changes if each.lines], [each for each in notes if each.lines])


def _counted(old: Counter[str], new: Counter[str]) -> list[str]:
    return _side_by_side(old, new, 0)


def _side_by_side(old: Mapping[str, object], new: Mapping[str, object], absent: object) -> list[str]:
    rows = ((name, old.get(name, absent), new.get(name, absent)) for name in sorted({*old, *new}))
    return [f"  {name}: {before} → {after}" for name, before, after in rows if before != after]


def _compare(turns: _Pair, prefix: str) -> Iterator[Change]:
    pending = [turns]
    while pending:
        old, new = pending.pop()
        pairs = _pair_up(old.children if old else [], new.children if new else [])
        pending += reversed(pairs)
        area = old or new
        assert area
        if lines := _changed_lines(old, new):
            counts = " → ".join(str(len(each.lines)) if each else "absent" for each in (old, new))
            yield Change(f"{prefix}{area.path} (events: {counts})", lines)
        if lines := _changed_order(pairs):
            yield Change(f"{prefix}Order of the tasks{f' in {area.path}' if area.parent else ''}", lines)


def _pair_up(old: list[Area], new: list[Area]) -> list[_Pair]:
    """Tasks that hold the same go together first, then those with the same name, in order."""
    old, new = (
        sorted(side, key=lambda area: (area.step or 0, area.label, area.lines)) for side in (old, new)
    )
    partners: dict[Area, Area] = {}
    for key in ("mark", "label"):
        taken = set(partners.values())
        free: defaultdict[object, deque[Area]] = defaultdict(deque)
        for area in new:
            if area not in taken:
                free[getattr(area, key)].append(area)
        for area in old:
            if area not in partners and (queue := free.get(getattr(area, key))):
                partners[area] = queue.popleft()
    taken = set(partners.values())
    return [*((area, partners.get(area)) for area in old), *((None, a) for a in new if a not in taken)]


def _changed_lines(old: Area | None, new: Area | None) -> list[str]:
    before, after = old.lines if old else [], new.lines if new else []
    if before == after:
        return []
    if old and new and (racing := old.racing_lines() | new.racing_lines()):
        before, after = (_settled(lines, racing) for lines in (before, after))
    return _aligned(before, after)


def _settled(lines: list[str], racing: set[str]) -> list[str]:
    """The lines that raced go last, in an order of their own."""
    return [line for line in lines if line not in racing] + sorted(line for line in lines if line in racing)


def _changed_order(pairs: list[_Pair]) -> list[str]:
    """Only where two tasks that ran in a row have changed places."""
    steps = sorted(
        (old.step, new.step, old.label)
        for old, new in pairs
        if old and new and old.step is not None and new.step is not None
    )
    if all(earlier[1] <= later[1] for earlier, later in pairwise(steps)):
        return []
    rows = [(step, label) for step, _, label in steps], [(step, label) for _, step, label in steps]
    before, after = (
        [" ‖ ".join(label for _, label in group) for _, group in groupby(sorted(side), lambda row: row[0])]
        for side in rows
    )
    return _aligned(before, after) or ["  Tasks of one name hold the same events, but in another order."]


def _aligned(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The lines that differ, with one line around each stretch."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    if head == len(old) == len(new):
        return []
    head, tail = max(head - 1, 0), max(tail - 1, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_TO_ALIGN:
        return _unaligned(old, new)
    lines: list[str] = []
    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1):
        for kind, a, b, c, d in group:
            lines += [f"  {line}" for line in old[a:b]] if kind == "equal" else _replaced(old[a:b], new[c:d])
    return lines


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _unaligned(old: Sequence[str], new: Sequence[str]) -> list[str]:
    before, after = Counter(old), Counter(new)
    if lines := _replaced(list((before - after).elements()), list((after - before).elements())):
        return lines
    first = _shared(old, new)
    return ["  The same events in another order, from:", f"- {old[first]}", f"+ {new[first]}"]


def _replaced(old: Sequence[str], new: Sequence[str]) -> list[str]:
    pairs = [_from_the_change(a, b) for a, b in zip(old, new, strict=False)]
    old, new = [a for a, _ in pairs] + [*old[len(pairs) :]], [b for _, b in pairs] + [*new[len(pairs) :]]
    return [*(f"- {line}" for line in old), *(f"+ {line}" for line in new)]


def _from_the_change(old: str, new: str) -> tuple[str, str]:
    """Two long texts may part far beyond what one line shows."""
    same = _shared(old, new)
    if same < _WIDTH * 0.6:
        return old, new
    keep = _WIDTH // 5
    return f"{old[:keep]}…{old[same - keep :]}", f"{new[:keep]}…{new[same - keep :]}"


def _both_ends(lines: Sequence[str]) -> Sequence[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    half = _MOST_LINES // 2
    return [*lines[:half], f"  … {len(lines) - 2 * half} more lines …", *lines[-half:]]


def _clip(line: str) -> str:
    return line[:_WIDTH] + "…" * (len(line) > _WIDTH)
