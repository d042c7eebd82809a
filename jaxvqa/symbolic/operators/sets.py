"""The scene as a program changes it, and sets of objects within it.

"Add 2 red cubes" does not say what they are made of, nor "Subtract 1 spheres" which one goes. So
the state of a scene is the annotated objects that are still there, plus a ledger of such changes.
Counting sums the ledger into an interval, and only an interval of one number is an answer.
"""

import dataclasses
from collections.abc import Iterable, Iterator

from jaxvqa.symbolic.errors import AmbiguousProgram, InapplicableProgram
from jaxvqa.symbolic.operators.kinds import ANY, NONE, Kinds
from jaxvqa.symbolic.scenes import Scene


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

    kinds: Kinds
    low: int
    high: int

    def __str__(self) -> str:
        shared = " ".join(self.kinds.space.world.words(term)[0] for term in self.kinds.shared())
        amount = f"{self.low:+}" if self.low == self.high else f"{self.low:+} to {self.high:+}"
        return f"{amount} {shared or 'object'}"


def _within(changes: tuple[Change, ...], kinds: Kinds, inside: bool = True) -> tuple[Change, ...]:
    """The changes as they bear on those kinds, or on all others."""
    if kinds is (ANY if inside else NONE):
        return changes
    found = []
    for change in changes:
        if kept := change.kinds & kinds if inside else change.kinds - kinds:
            low, high = min(change.low, 0), max(change.high, 0)
            found.append(change if change.kinds <= kept else Change(kept, low, high))
    return tuple(found)


# None changes once it is made. A frozen record would take three times as long to make.
@dataclasses.dataclass(slots=True)
class Selection:
    """Some of the objects in a state of the scene. Sets are bit masks."""

    present: int  # the annotated objects in that state
    changes: tuple[Change, ...]  # the ledger of that state
    members: int  # the annotated objects selected
    kinds: Kinds | None = ANY  # what selected them, if attributes alone did

    @staticmethod
    def everything(present: int, changes: tuple[Change, ...] = ()) -> "Selection":
        return Selection(present, changes, present)

    def having(self, scene: Scene, term: str, wanted: bool = True) -> "Selection":
        matching, kinds = scene.objects_with.get(term, 0), self.kinds
        if kinds is not None:
            kinds = kinds & scene.space.having[term] if wanted else kinds - scene.space.having[term]
        members = self.members & (matching if wanted else ~matching)
        return Selection(self.present, self.changes, members, kinds)

    def others(self) -> "Selection":
        if self.kinds is None:
            return self.among(~self.members)
        return Selection(self.present, self.changes, self.present & ~self.members, ANY - self.kinds)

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
        changes = self.changes and _within(self.own_changes(), other.kinds or NONE, inside=False)
        return Selection.everything(self.members & ~other.members, changes)

    def keeping(self, other: "Selection") -> "Selection":
        return self.without(other.others())

    def painting(self, other: "Selection", term: str) -> "Selection":
        """The state in which all of `other` have that value. The executor repaints the scene."""
        self._check_same_state(other)
        changes = []
        for change in self.own_changes():
            touched = change.kinds & (other.kinds or NONE)
            if touched and touched != change.kinds:
                raise AmbiguousProgram(f"ambiguous: '{change}' may or may not be among them")
            kinds = touched.painted(term) if touched else change.kinds
            changes.append(dataclasses.replace(change, kinds=kinds))
        return Selection.everything(self.members, tuple(changes))

    def plus(self, number: int, like: "Selection", scene: Scene) -> "Selection":
        if not (kinds := (like.kinds or NONE) & scene.space.whole):
            raise InapplicableProgram("objects to add must be described by compatible attributes")
        added = (Change(kinds, number, number),) if number else ()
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
        kinds = scene.space.of(scene.kinds[index] for index in indices(pool.members))
        for change in pool.own_changes():
            kinds |= change.kinds if change.high > 0 else NONE
        taken = (Change(kinds, -number, -number),) if number else ()
        return Selection.everything(self.members, self.own_changes() + taken)

    def own_changes(self) -> tuple[Change, ...]:
        return self.changes and _within(self.changes, self.kinds or NONE)

    def _check_same_state(self, other: "Selection") -> None:
        if (self.changes or other.changes) and (
            (self.present, self.changes) != (other.present, other.changes)
            or self.kinds is None
            or other.kinds is None
        ):
            raise AmbiguousProgram("ambiguous: sets from before and after a change are combined")
