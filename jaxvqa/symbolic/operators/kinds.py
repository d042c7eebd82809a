"""Sets of kinds of object, such as "red, or small and not metal", in a world of any size.

There are too many kinds to list, so a set is a union of *boxes*. A box allows some values of each
attribute: it is an integer with a field of bits for each. Besides a bit for each value, a field
has one for lacking the attribute, and above that a guard bit, which stays clear.
"""

import functools
from collections.abc import Iterable, Sized

from jaxvqa.symbolic.errors import AmbiguousProgram
from jaxvqa.symbolic.world import Kind, World

MAX_BOXES = 4096


class Kinds:
    """An immutable set. `ANY` and `NONE` belong to every world, and have no `space`."""

    __slots__ = ("boxes", "space")

    def __init__(self, space: "Space", boxes: tuple[int, ...]) -> None:
        self.space, self.boxes = space, boxes

    def __bool__(self) -> bool:
        return bool(self.boxes)

    def __and__(self, other: "Kinds") -> "Kinds":
        if self is ANY or other is NONE:
            return other
        if other is ANY or self is NONE:
            return self
        # Adding a full field to one that allows anything carries into its guard bit.
        full, guards, boxes = self.space.full, self.space.guards, []
        for first in self.boxes:
            for second in other.boxes:
                if ((box := first & second) + full) & guards == guards:
                    boxes.append(box)
        return Kinds(self.space, tuple(boxes)) if len(boxes) < 2 else self._of(boxes)

    def __or__(self, other: "Kinds") -> "Kinds":
        if self is ANY or other is NONE:
            return self
        return other if other is ANY or self is NONE else self._of([*self.boxes, *other.boxes])

    def __sub__(self, other: "Kinds") -> "Kinds":
        if self is NONE or other is ANY:
            return NONE
        if other is NONE:
            return self
        space, boxes = other.space, [other.space.full] if self is ANY else list(self.boxes)
        for taken in other.boxes:
            boxes = [part for box in boxes for part in space.outside(box, taken)]
            _check_size(boxes)
        return Kinds(space, tuple(boxes))

    def __le__(self, other: "Kinds") -> bool:
        if len(self.boxes) == len(other.boxes) == 1 and self is not ANY:
            return not self.boxes[0] & ~other.boxes[0]
        return self.boxes == other.boxes or not self - other

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Kinds) and self <= other <= self)

    def __hash__(self) -> int:
        return 0  # one set can be made of different boxes

    def painted(self, term: str) -> "Kinds":
        """The kinds that these become when they are given that value."""
        bit = self.space.bits[term]
        (field,) = (field for field in self.space.fields if field & bit)
        return self._of(box & ~field | bit for box in self.boxes)

    def shared(self) -> list[str]:
        """For each attribute, the value or else the category that all of these have, if any."""
        if self is ANY or not self or not (whole := self & self.space.whole):
            return []
        used, found = functools.reduce(int.__or__, whole.boxes), list[str]()
        for field, terms in zip(self.space.fields, self.space.world.terms.values(), strict=True):
            found += [term for term in terms.values() if self.space.bits[term] == used & field][:1]
        return found

    def _of(self, boxes: Iterable[int]) -> "Kinds":
        _check_size(distinct := tuple(dict.fromkeys(boxes)))
        return Kinds(self.space, distinct)


def _check_size(boxes: Sized) -> None:
    if len(boxes) > MAX_BOXES:
        raise AmbiguousProgram(f"ambiguous: the open changes fall into over {MAX_BOXES} cases")


class Space:
    """The kinds of one world. `having[term]` is those with that value, or in that category."""

    def __init__(self, world: World) -> None:
        self.world, self.fields, self.guards = world, list[int](), 0
        self.bits = dict.fromkeys(world.attribute_of, 0)
        self.having: dict[str, Kinds] = {}
        self._lacking, place = list[int](), 0
        for terms in world.value_terms.values():
            for index, term in enumerate(terms, start=place):
                for name in world.implied[term]:
                    self.bits[name] |= 1 << index
            self._lacking.append(1 << (place + len(terms)))
            self.fields.append(2 * self._lacking[-1] - (1 << place))
            self.guards |= 2 * self._lacking[-1]
            place += len(terms) + 2
        self.full = sum(self.fields)
        self.whole = Kinds(self, (self.full - sum(self._lacking),))  # those that lack no attribute
        for field, named in zip(self.fields, world.terms.values(), strict=True):
            rest = self.full - field
            self.having |= {term: Kinds(self, (rest | self.bits[term],)) for term in named.values()}

    def of(self, kinds: Iterable[Kind]) -> Kinds:
        def box(kind: Kind) -> int:
            return sum(map(self.bits.get, kind, self._lacking))  # type: ignore[arg-type]

        return Kinds(self, tuple(map(box, dict.fromkeys(kinds))))

    def outside(self, box: int, taken: int) -> list[int]:
        """Disjoint boxes that hold what one box has and another lacks."""
        if ((box & taken) + self.full) & self.guards != self.guards:
            return [box]
        parts = []
        for field in self.fields:
            if part := box & field & ~taken:
                parts.append(box & ~field | part)
                box &= ~part
        return parts


ANY, NONE = Kinds(None, (-1,)), Kinds(None, ())  # type: ignore[arg-type]
space_of = functools.lru_cache(maxsize=32)(Space)
