"""The scene as a program changes it, and sets of objects within it.

"Add 2 red cubes" does not say what they are made of, nor "Subtract 1 spheres" which one goes. So
the state of a scene is the annotated objects that are still there, plus a ledger of such changes.
Counting sums the ledger into an interval, and only an interval of one number is an answer.
"""

import dataclasses
from collections.abc import Iterable, Iterator

from jaxvqa.symbolic.errors import AmbiguousProgram, InapplicableProgram
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import ALL_KINDS, KIND_MASK, KINDS, KINDS_WITH, with_value


def indices(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(objects: Iterable[int]) -> int:
    return sum(1 << index for index in set(objects))


@dataclasses.dataclass(frozen=True, slots=True)
class Change:
    """Between `low` and `high` more objects (fewer, if negative), each one of `kinds`."""

    kinds: int
    low: int
    high: int

    def __str__(self) -> str:
        shared = " ".join(value for value, kinds in KINDS_WITH.items() if not self.kinds & ~kinds)
        amount = f"{self.low:+}" if self.low == self.high else f"{self.low:+} to {self.high:+}"
        return f"{amount} {shared or 'object'}"


def _within(changes: tuple[Change, ...], kinds: int) -> tuple[Change, ...]:
    if not changes:
        return changes
    return tuple(
        Change(c.kinds & kinds, min(c.low, 0), max(c.high, 0)) if c.kinds & ~kinds else c
        for c in changes
        if c.kinds & kinds
    )


@dataclasses.dataclass(frozen=True, slots=True)
class Selection:
    """Some of the objects in a state of the scene. Sets are bit masks."""

    present: int  # the annotated objects in that state
    changes: tuple[Change, ...]  # the ledger of that state
    members: int  # the annotated objects selected
    kinds: int | None = ALL_KINDS  # what selected them, if attributes alone did

    @staticmethod
    def everything(present: int, changes: tuple[Change, ...] = ()) -> "Selection":
        return Selection(present, changes, present)

    def having(self, scene: Scene, value: str, wanted: bool = True) -> "Selection":
        flip = 0 if wanted else -1
        kinds = None if self.kinds is None else self.kinds & (KINDS_WITH[value] ^ flip)
        members = self.members & (scene.objects_with[value] ^ flip)
        return Selection(self.present, self.changes, members, kinds)

    def others(self) -> "Selection":
        if self.kinds is None:
            return self.among(~self.members)
        members, kinds = self.present & ~self.members, ALL_KINDS & ~self.kinds
        return Selection(self.present, self.changes, members, kinds)

    def definite(self) -> int:
        """The members, provided that no open fact bears on them."""
        return (self.among(self.members) if self.own_changes() else self).members

    def among(self, members: int) -> "Selection":
        """Particular objects of the same state, which must have no open facts."""
        if self.changes:
            raise AmbiguousProgram("objects were added or subtracted without saying which or where")
        return Selection(self.present, (), members & self.present, None)

    def bounds(self) -> tuple[int, int]:
        low = high = self.members.bit_count()
        for change in self.own_changes():
            low, high = low + change.low, high + change.high
        return max(low, 0), high

    def count(self) -> int:
        low, high = self.bounds()
        if low != high:
            raise AmbiguousProgram(f"ambiguous: the count could be anything from {low} to {high}")
        return low

    def exists(self) -> bool:
        return self.bounds()[0] > 0 or self.count() > 0

    def union(self, other: "Selection") -> "Selection":
        self._check_same_state(other)
        kinds = None if self.kinds is None or other.kinds is None else self.kinds | other.kinds
        present, members = self.present | other.present, self.members | other.members
        return Selection(present, self.changes, members, kinds)

    def intersection(self, other: "Selection") -> "Selection":
        self._check_same_state(other)
        kinds = None if self.kinds is None or other.kinds is None else self.kinds & other.kinds
        return Selection(self.present, self.changes, self.members & other.members, kinds)

    def without(self, other: "Selection") -> "Selection":
        """The state in which only these objects are left, minus all of `other`."""
        self._check_same_state(other)
        changes = _within(self.own_changes(), ALL_KINDS & ~(other.kinds or 0))
        return Selection.everything(self.members & ~other.members, changes)

    def keeping(self, other: "Selection") -> "Selection":
        return self.without(other.others())

    def painting(self, other: "Selection", value: str) -> "Selection":
        """The state in which all of `other` have that value. The executor repaints the scene."""
        self._check_same_state(other)
        changes = []
        for change in self.own_changes():
            if (touched := change.kinds & (other.kinds or 0)) not in (0, change.kinds):
                raise AmbiguousProgram(f"ambiguous: '{change}' may or may not be among them")
            kinds = {KIND_MASK[with_value(KINDS[kind], value)] for kind in indices(touched)}
            changes.append(dataclasses.replace(change, kinds=sum(kinds) or change.kinds))
        return Selection.everything(self.members, tuple(changes))

    def plus(self, number: int, like: "Selection") -> "Selection":
        if not like.kinds:
            raise InapplicableProgram("objects to add must be described by compatible attributes")
        added = (Change(like.kinds, number, number),) if number else ()
        return Selection.everything(self.members, self.own_changes() + added)

    def minus(self, number: int, among: "Selection", scene: Scene) -> "Selection":
        pool = self.intersection(among)
        low, high = pool.bounds()
        if number > high:
            raise InapplicableProgram(f"cannot subtract {number} from {high} such objects")
        if number > low:
            raise AmbiguousProgram(f"ambiguous: there may not be {number} such objects to subtract")
        if number == high:
            return self.without(pool)
        kinds = 0
        for index in indices(pool.members):
            kinds |= scene.objects[index].kind_mask
        for change in pool.own_changes():
            kinds |= change.kinds if change.high > 0 else 0
        taken = (Change(kinds, -number, -number),) if number else ()
        return Selection.everything(self.members, self.own_changes() + taken)

    def own_changes(self) -> tuple[Change, ...]:
        return _within(self.changes, self.kinds or 0)

    def _check_same_state(self, other: "Selection") -> None:
        if (self.changes or other.changes) and (
            (self.present, self.changes) != (other.present, other.changes)
            or None in (self.kinds, other.kinds)
        ):
            raise AmbiguousProgram("ambiguous: sets from before and after a change are combined")
