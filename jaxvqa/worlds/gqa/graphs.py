"""What a scene graph says of its objects, as how well each fits a question's words.

An object has a `name`, a list of `attributes`, a `box`, and `relations`: for each, the places of
the objects to which it stands in that relation.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from jaxvqa.errors import InputError
from jaxvqa.symbolic.scenes import Scene, SceneObject, per_scene
from jaxvqa.worlds.gqa import likeness, vocabulary, words
from jaxvqa.worlds.gqa.likeness import FAR, FITS, KIND, LOOSE, NEAR, SAME, UNRELATED

Box = Sequence[float]  # left, top, right and bottom, as shares of the picture
Pairs = dict[tuple[int, int], float]  # by subject and object
_WHOLE_PICTURE = (0, 0, 1, 1)


def position(box: Box, said: str) -> float | None:
    """How well a box fits "left", "top" or "middle"; None for any other attribute."""
    centre = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2]
    if said in words.MIDDLE:
        margin = 1 / 6 - abs(centre[0] - 0.5)
    elif said in words.SIDES:
        axis, end = words.SIDES[said]
        margin = centre[axis] - 0.5 if end else 0.5 - centre[axis]
    else:
        return None
    return 1 / (1 + math.exp(-20 * max(margin, -1)))


def extent(box: Box, measure: str) -> float:
    """One of the measures that `words.COMPARATIVES` names."""
    width, height = box[2] - box[0], box[3] - box[1]
    sizes = {"area": width * height, "width": width, "height": height, "top": box[1]}
    return -sizes[measure[1:]] if measure.startswith("-") else sizes[measure]


def names_whole(name: str, said: str) -> float:
    """How well an object that stands for the whole scene fits a name."""
    return SAME if said in words.WHOLE[name] else LOOSE if said in words.POINTING else 0.0


class Graph:
    def __init__(self, scene: Scene) -> None:
        self.names = [item["name"] or "object" for item in scene.objects]
        self._attributes = [item["attributes"] or () for item in scene.objects]
        self._relations = [item["relations"] or {} for item in scene.objects]
        size = [scene.extra.get(key) or 1 for key in ("width", "height")] * 2
        self.boxes = [
            [at / whole for at, whole in zip(item.box, size, strict=True)]
            if item.box
            else _WHOLE_PICTURE
            for item in scene.objects
        ]
        self.is_whole = [name in words.WHOLE for name in self.names]

    def named(self, said: str) -> list[float]:
        return [
            max(names_whole(name, said), self._is_place(name, said))
            if name in words.WHOLE
            else vocabulary.is_named(name, said)
            for name in self.names
        ]

    def _is_place(self, name: str, said: str) -> float:
        return NEAR if name == words.PLACE and said == self._place else 0.0

    def having(self, said: str) -> list[float]:
        return [self._has(index, said) for index in range(len(self.names))]

    def _has(self, index: int, said: str) -> float:
        if not self.is_whole[index] and (by_box := position(self.boxes[index], said)) is not None:
            return by_box
        fits = [vocabulary.is_described(own, said) for own in self._attributes[index]]
        # A parser may take the first word of "tennis player" for an attribute.
        in_name = LOOSE if said in self.names[index].split()[:-1] else UNRELATED
        is_untold = not any(self._of_type(index, each) for each in vocabulary.types_of(said))
        return max(*fits, in_name, FAR if is_untold else 0)

    def lacking(self, said: str) -> list[float]:
        """An object with another attribute of the same type fits best."""
        types = vocabulary.types_of(said)
        return [
            (1 - fit) * (SAME if any(self._of_type(index, each) for each in types) else 0.6)
            for index, fit in enumerate(self.having(said))
        ]

    def _of_type(self, index: int, attribute: str) -> list[str]:
        return [own for own in self._attributes[index] if attribute in vocabulary.types_of(own)]

    def values(self, attribute: str) -> list[dict[str, float]]:
        """For each object, what it may answer when asked for its name, colour and so on."""
        return [self._values(index, attribute) for index in range(len(self.names))]

    def _values(self, index: int, attribute: str) -> dict[str, float]:
        name, own = self.names[index], self._attributes[index]
        if attribute in ("place", "room") or (name, attribute) == (words.PLACE, "name"):
            return dict.fromkeys(filter(None, [self._place]), SAME)
        if name in words.WHOLE:
            return dict.fromkeys(own[:1] if attribute in ("name", *words.WHOLE[name]) else (), SAME)
        if attribute in words.POSITIONS:
            return {side: self._has(index, side) for side in words.POSITIONS[attribute]}
        if attribute == "name":
            return {name: SAME}
        others = {value: FAR if vocabulary.types_of(value) else NEAR for value in own}
        typed = self._of_type(index, attribute)
        return others | {value: SAME - rank / 100 for rank, value in enumerate(typed)}

    @functools.cached_property
    def _place(self) -> str | None:
        """The place that the objects name, or else that which most of them suggest."""
        found = Counter({likeness.form(name): 1 for name in self.names})
        support = {
            place: 2.5 * found[likeness.form(place)] + sum(map(found.__getitem__, cues.split()))
            for place, cues in words.PLACES.items()
        }
        return best if support[best := max(support, key=support.__getitem__)] else None

    def alike(self, attribute: str) -> Pairs:
        """The pairs of objects that share a value of that type."""
        values = [
            {likeness.form(value) for value, fit in each.items() if fit >= FITS}
            for each in self.values(attribute)
        ]
        return {(i, j): SAME for i, j in self._pairs() if values[i] & values[j]}

    def related(self, said: str) -> Pairs:
        """Pairs that are left out are unrelated."""
        asked, found = likeness.relation(said), self._by_boxes(said)
        converse = words.CONVERSES.get(asked.place) if not asked.verb else None
        for subject, relations in enumerate(self._relations):
            for own, others in relations.items():
                fit = likeness.of_relations(own, said)
                is_converse = likeness.relation(own).place == converse
                backward = LOOSE if is_converse else min(fit, FAR) / 3
                for other in others:
                    found[subject, other] = max(found.get((subject, other), 0), fit)
                    found[other, subject] = max(found.get((other, subject), 0), backward)
        return found

    def _by_boxes(self, said: str) -> Pairs:
        asked, across = likeness.relation(said), [box[0] + box[2] for box in self.boxes]
        if asked.place in ("left", "right"):
            sign = 1 if asked.place == "right" else -1
            places = {likeness.relation(own).place for each in self._relations for own in each}
            fit = NEAR if places & {"left", "right"} else LOOSE  # GQA's own graphs list these
            return {(i, j): fit for i, j in self._pairs() if sign * (across[i] - across[j]) > 0}
        return {}

    def exceeding(self, comparative: str) -> Pairs:
        """The pairs of which the first is "larger", "older" and so on."""
        if comparative not in words.COMPARATIVES:
            return {}
        more, less, measure = words.COMPARATIVES[comparative]
        degrees = [
            (round(has) - round(lacks), extent(box, measure))
            for has, lacks, box in zip(
                self.having(more), self.having(less), self.boxes, strict=True
            )
        ]
        return {(i, j): KIND for i, j in self._pairs() if degrees[i] > degrees[j]}

    def _pairs(self) -> Iterator[tuple[int, int]]:
        things = [index for index, is_whole in enumerate(self.is_whole) if not is_whole]
        return ((i, j) for i in things for j in things if i != j)


@per_scene
def graph_of(scene: Scene) -> Graph:
    return Graph(scene)


def check_fields(item: SceneObject) -> None:
    def are(kind: type | tuple[type, ...], values: object) -> bool:
        return isinstance(values, list | tuple) and all(isinstance(v, kind) for v in values)

    if not (isinstance(name := item["name"], str) and name.strip()):
        raise InputError("'name' is missing")
    if not are(str, listed := item["attributes"] or ()) or not all(map(str.strip, listed)):
        raise InputError("'attributes' must be a list of words")
    if item.box is not None and not (are((int, float), item.box) and len(item.box) == 4):
        raise InputError("'box' must be four numbers: left, top, right and bottom")
    relations = item["relations"] or {}
    if not isinstance(relations, Mapping) or not all(
        key.strip() and are(int, others) for key, others in relations.items()
    ):
        raise InputError("'relations' must give, for each relation, a list of objects' places")
