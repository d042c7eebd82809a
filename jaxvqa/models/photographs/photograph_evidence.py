"""A photograph as `Evidence`: the detector's boxes, and two objects for the whole picture."""

import dataclasses
import functools
from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import expit, softmax

from jaxvqa.models.photographs import geometry
from jaxvqa.models.photographs.execution import Outcome, Pairs, Referent, Row, Values, execute
from jaxvqa.models.photographs.perceiver import Photograph
from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.programs import Program
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import graphs, likeness, vocabulary, words
from jaxvqa.worlds.gqa.likeness import FITS, SYNONYM

_BOXES, _BOXES_A_NAME = 64, 6  # those that look most like anything, and like what is named
_DUPLICATE = 0.6  # a box that overlaps a better one by more is dropped
_CROPS, _WORTH_A_CROP = 2, 0.2  # for each object meant: how many candidates, and how likely
_WHOLE = len(words.WHOLE)


@dataclasses.dataclass(frozen=True)
class Scales:
    """From the networks' logits to probabilities. They were chosen on GQA's testdev questions."""

    threshold: float = -2.0  # the detector's logit at which a named object is as likely as not
    sharpness: float = 2.0
    rivalry: float = 0.5  # how much a better name for the box counts against this one
    naming: float = 0.7
    commoner: float = 0.5  # the preference for words that come earlier in the vocabulary
    commoner_value: float = 1.0
    detector: float = 1.0  # how much each network counts in judging an attribute
    crops: float = 0.7
    affirming: float = 0.3
    prominence: float = 0.15  # the preference for a large box
    crop_naming: float = 0.5
    repeating: float = 2.5  # against an answer that the question has said


SCALES = Scales()


@functools.cache
def answer_names() -> tuple[str, ...]:
    names = vocabulary.names()
    return tuple(name for name in names if not vocabulary.is_category(name))


@functools.lru_cache(maxsize=4096)
def _members(said: str) -> np.ndarray:
    """Which of the vocabulary's names it stands for."""
    return np.array([vocabulary.usually_covers(said, name) for name in answer_names()])


@functools.lru_cache(maxsize=4096)
def _synonyms(said: str) -> np.ndarray:
    return np.array([bool(said) and likeness.of_names(n, said) >= SYNONYM for n in answer_names()])


def _may_be(of: Referent) -> np.ndarray:
    """The names that objects may have, by their noun or else by the verb that they follow."""
    if of.noun:
        return _members(of.noun)
    verb, place = likeness.relation(of.verb) if of.verb else ("", "")
    never = [_members(kind) for kind in words.NEVER_OBJECTS_OF.get(place or verb, ())]
    kinds = [_members(kind) for kind in words.OBJECTS_OF.get(verb, ["thing"])]
    return np.any(kinds, axis=0) & ~np.any([*never, _synonyms(of.other)], axis=0)


@functools.lru_cache(maxsize=1 << 16)
def _agreeing(name: str, noun: str) -> str:
    """Asked "which animal", one says "zebra"; and asked "which animals", "zebras"."""
    singular = wordnet.singular(name)
    if not noun or noun in words.POINTING or wordnet.may_be(noun, "clothing"):
        return name
    if wordnet.singular(noun) == noun:
        return name if name in words.DISTINCT_PLURALS else singular
    plurals = (each for each in answer_names() if each != singular == wordnet.singular(each))
    return next(plurals, name)


def _prompt(*said: str) -> str:
    return " ".join(["a photo of a", *filter(None, (words.PRONOUNS.get(s, s) for s in said))])


def _caption(attribute: str) -> str:
    is_doing = "activity" in vocabulary.types_of(attribute)
    return f"a photo of someone {attribute}" if is_doing else f"a photo of something {attribute}"


@functools.lru_cache(maxsize=8)
def _surveyed(photograph: Photograph) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Each box's logit for each name; how the boxes overlap; and the best that are distinct."""
    logits = photograph.name_logits([_prompt(name) for name in answer_names()])
    overlaps = geometry.intersection_over_union(photograph.boxes.astype(np.float32))
    return logits, overlaps, _distinct(np.argsort(-logits.max(axis=1)), overlaps, [], _BOXES)


def _distinct(order: np.ndarray, overlaps: np.ndarray, kept: list[int], most: int) -> list[int]:
    """`kept`, and then up to `most` boxes from `order` that duplicate none before them."""
    kept, is_taken, most = (
        list(kept),
        np.array(np.any(overlaps[kept] > _DUPLICATE, axis=0)),
        most + len(kept),
    )
    for box in order.tolist():
        if not is_taken[box] and len(kept) < most:
            kept.append(box)
            is_taken |= overlaps[box] > _DUPLICATE
    return kept


class PhotographEvidence:
    """`nouns` are those that a question names. SigLIP judges only the objects in `focus`."""

    def __init__(self, photograph: Photograph, nouns: Sequence[str], scales: Scales = SCALES):
        self._photograph, self._scales = photograph, scales
        self._logits, overlaps, kept = _surveyed(photograph)
        for noun in nouns:
            kept = _distinct(np.argsort(-self._naming(noun))[:_BOXES_A_NAME], overlaps, kept, 6)
        # Each object stands for the boxes that were dropped as its duplicates.
        self._duplicates = overlaps[kept] > _DUPLICATE
        self._duplicates[range(len(kept)), kept] = True
        self._kept, self.focus, self.has_judged = kept, set[int](), False
        self.boxes = np.vstack([photograph.boxes[kept], [[0, 0, *photograph.size]] * _WHOLE])
        self._shares = photograph.boxes[kept] / np.tile(photograph.size, 2)
        self._names, self._nested = self._best(self._logits), geometry.nested(self._shares)

    def __len__(self) -> int:
        return len(self.boxes)

    def _best(self, logits: Float[np.ndarray, "boxes phrases"]) -> np.ndarray:
        return np.stack([logits[boxes].max(axis=0) for boxes in self._duplicates])

    def _naming(self, said: str) -> Float[np.ndarray, " boxes"]:
        own = self._photograph.name_logits([_prompt(said)])[:, 0]
        return np.maximum(own, self._logits.max(axis=1, where=_members(said), initial=-np.inf))

    def name_of(self, index: int, noun: str = "") -> str:
        if index >= len(self._kept):
            return list(words.WHOLE)[index - len(self._kept)]
        names, probabilities = self._name_values(Referent(noun))
        return names[int(probabilities[:, index].argmax())]

    def seen(self) -> dict[str, float]:
        """The detector's best logit for each name, anywhere in the picture."""
        return dict(zip(answer_names(), self._names.max(axis=0).tolist(), strict=True))

    def named(self, said: str) -> Row:
        wholes = [graphs.names_whole(name, said) for name in words.WHOLE]
        found = self._found(self._best(self._naming(said)[:, None])[:, 0])
        return np.append(found * (0.02 if max(wholes) == 1 else 1), wholes)

    def _found(self, logits: np.ndarray) -> np.ndarray:
        scales, rivalry = self._scales, (self._names.max(axis=1) - logits).clip(0, 100)
        odds = logits - scales.rivalry * rivalry - scales.threshold
        odds += scales.prominence * (np.log(geometry.areas(self._shares)) + 3)
        found = expit(scales.sharpness * odds)
        better = self._nested * (odds > odds[:, None]) * found
        return found * (1 - better.max(axis=1))  # or a spoon and its bowl would be two spoons

    def having(self, said: str, of: Referent) -> Row:
        if graphs.position((0, 0, 1, 1), said) is not None:
            return np.append([graphs.position(box, said) for box in self._shares], [0] * _WHOLE)
        rivals = [
            value for value in _rivals(said) if not vocabulary.is_described(value, said) >= FITS
        ]
        logits = self._judged([said, *rivals], of.noun)
        others = np.sort(logits[1:], axis=0)[-min(2, len(rivals))]
        return expit(logits[0] - others + self._scales.affirming)

    def lacking(self, said: str, of: Referent) -> Row:
        return 1 - self.having(said, of)

    def _judged(self, values: Sequence[str], noun: str, as_names: bool = False) -> np.ndarray:
        """Logits, of each value for each object. Only their differences mean anything."""
        prompts = [_prompt(v) if as_names else _prompt(v, _plain(noun)) for v in values]
        logits = np.zeros((len(self), len(values)))
        logits[:-_WHOLE] = self._scales.detector * self._best(self._photograph.name_logits(prompts))
        said = [_prompt(value) if as_names else _caption(value) for value in values]
        focus, self.has_judged = sorted(self.focus), True
        boxes = [self._kept[at] if at < len(self._kept) else None for at in focus]
        logits[focus] += self._scales.crops * self._photograph.crop_logits(boxes, said)
        return logits.T

    def values(self, attribute: str, of: Referent) -> Values:
        if attribute in words.POSITIONS:
            return self.options(words.POSITIONS[attribute], of)
        if not of.verb and (values := _of_the_whole(attribute, of.noun)):
            return values, softmax(self._judged(values, "", as_names=True), axis=0)
        if attribute == "name":
            return self._name_values(of)
        if not (values := _values(attribute)):
            raise InapplicableProgram(f"the operators cannot tell an object's {attribute}")
        return values, softmax(self._judged(values, of.noun) + self._commoner(values), axis=0)

    def _commoner(self, values: Collection[str]) -> np.ndarray:
        return -self._scales.commoner_value * np.log(np.arange(len(values)) + 2)[:, None]

    def _name_values(self, of: Referent) -> Values:
        fits, scales = _may_be(of), self._scales
        if not fits.any():
            return [of.noun], np.ones((1, len(self)))
        names = [name for name, is_kept in zip(answer_names(), fits, strict=True) if is_kept]
        is_said = _synonyms(of.noun) | (_synonyms(of.other) & (of.noun != of.other))
        logits = scales.naming * self._names[:, fits] - scales.repeating * is_said[fits]
        logits -= scales.commoner * np.log(np.flatnonzero(fits) + 10)
        self.has_judged = True
        if focus := sorted(at for at in self.focus if at < len(self._kept)):
            boxes = [self._kept[at] for at in focus]
            by_crop = self._photograph.crop_logits(boxes, list(map(_prompt, names)))
            logits[focus] += scales.crop_naming * by_crop
        names = [_agreeing(name, of.noun) for name in names]
        return names, np.pad(softmax(logits, axis=1).T, ((0, 0), (0, _WHOLE)))

    def sought(self, of: Referent) -> Row:
        """How much each object looks like any answer, where a question gives no noun for it."""
        best = self._names.max(axis=1, where=_may_be(of), initial=-np.inf)
        return np.pad(self._found(best), (0, _WHOLE))

    def options(self, offered: Sequence[str], of: Referent) -> Values:
        if any(graphs.position((0, 0, 1, 1), each) is not None for each in offered):
            return offered, np.array([self.having(each, of) for each in offered])
        are_names = all(map(_is_a_name, offered))
        logits = self._judged(offered, of.noun, are_names) * (2 if are_names else 1)
        is_either = np.max([self.named(each) for each in offered], axis=0) if are_names else 1
        return offered, softmax(logits, axis=0) * np.maximum(is_either, 1e-3)

    def related(self, said: str) -> Pairs:
        if (comparative := said.removesuffix(" than")) in words.COMPARATIVES:
            return self.exceeding(comparative)
        return np.pad(geometry.related(self._shares, said), (0, _WHOLE))

    def exceeding(self, comparative: str) -> Pairs:
        if comparative not in words.COMPARATIVES:
            raise InapplicableProgram(f"the operators cannot tell which is {comparative}")
        measure = words.COMPARATIVES[comparative][2]
        extents = np.array([graphs.extent(box, measure) for box in self._shares])
        return np.pad(expit(20 * (extents[:, None] - extents)), (0, _WHOLE))

    def alike(self, attribute: str) -> Pairs:
        roots = np.sqrt(self.values(attribute, Referent())[1])
        return (roots.T @ roots).clip(0, 1) ** 3 * (1 - np.eye(len(self)))


def captions() -> list[str]:
    """Those that SigLIP is given whatever words a question has."""
    values = (value for each in vocabulary.attributes().values() for value in each)
    return [
        *map(_prompt, (*answer_names(), *words.PLACES, *words.WEATHERS)),
        *map(_caption, values),
    ]


def look_and_execute(
    program: Program, photograph: Photograph, scales: Scales = SCALES
) -> tuple[PhotographEvidence, Outcome]:
    """A crop is slow to judge, so a first run finds the few objects that the answer turns on."""
    nouns = [node.values[0] for node in program if node.operator == "filter_name"]
    evidence = PhotographEvidence(photograph, nouns, scales)
    outcome = execute(program, evidence)
    if not evidence.has_judged:
        return evidence, outcome
    for at in program[-1].inputs:
        if program[at].operator == "unique":
            likeliest = np.argsort(-(members := outcome.members[at]), kind="stable")[:_CROPS]
            evidence.focus |= set(
                likeliest[members[likeliest] >= _WORTH_A_CROP * members.max()].tolist()
            )
    return evidence, execute(program, evidence)


def _plain(noun: str) -> str:
    return noun if noun and noun not in words.POINTING else "object"


def _values(attribute: str) -> Sequence[str]:
    """Those that a question for it may have as its answer."""
    types = words.DOING if attribute in words.DOING else (attribute,)
    return list(dict.fromkeys(v for each in types for v in vocabulary.attributes().get(each, ())))


def _rivals(attribute: str) -> Sequence[str]:
    """What an object would be if it lacked the attribute."""
    types = sorted(vocabulary.types_of(attribute) - {vocabulary.UNTYPED})
    typed = [value for each in types for value in _values(each)[:12]]
    return [*typed, *words.OPPOSITES.get(attribute, ()), *([] if len(typed) > 1 else ["ordinary"])]


def _of_the_whole(attribute: str, noun: str) -> Sequence[str]:
    """The answers, if it is the whole picture that is asked about."""
    if "weather" in (attribute, noun):
        return words.WEATHERS
    if "room" in (attribute, noun):
        return list(words.ROOMS)
    is_place = noun in words.WHOLE[words.PLACE] or attribute == "place"
    return list(words.PLACES) if is_place and attribute in ("name", "place") else ()


def _is_a_name(said: str) -> bool:
    is_attribute = any(said in values for values in vocabulary.attributes().values())
    return said in words.PLACES or (not is_attribute and not wordnet.adjective_senses(said))
