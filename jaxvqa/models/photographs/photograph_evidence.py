"""A photograph as `Evidence`: the detector's boxes, and two objects for the whole picture."""

import functools
from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import expit, softmax

from jaxvqa.models.photographs import geometry, phrases
from jaxvqa.models.photographs.execution import Outcome, Pairs, Referent, Row, Values, execute
from jaxvqa.models.photographs.perceiver import Photograph
from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.programs import Program
from jaxvqa.worlds.gqa import graphs, vocabulary, words
from jaxvqa.worlds.gqa.likeness import FITS

_BOXES, _BOXES_A_NAME = 64, 6  # those that look most like anything, and like what is named
_DUPLICATE = 0.6  # a box that overlaps a better one by more is dropped
_CROPS, _WORTH_A_CROP = 2, 0.2  # for each object meant: how many candidates, and how likely
_WHOLE = len(words.WHOLE)

# From the networks' logits to probabilities. These were chosen on GQA's testdev questions.
_THRESHOLD, _SHARPNESS = -2.0, 2.0  # at that logit, a named object is as likely as not
_RIVALRY = 0.5  # how much a better name for the box counts against this one
_PROMINENCE = 0.15  # the preference for a large box
_NAMING, _CROP_NAMING = 0.7, 0.5  # how much the detector and a crop count in naming an object
_CROP_JUDGING = 0.7  # and a crop in judging an attribute, where the detector counts 1
_COMMONER, _COMMONER_VALUE = 0.5, 1.0  # the preference for words early in the vocabulary
_AFFIRMING = 0.3  # for an attribute that the question names
_REPEATING = 2.5  # against a name that the question has said


@functools.lru_cache(maxsize=8)
def _surveyed(photograph: Photograph) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Each box's logit for each name; how the boxes overlap; and the best that are distinct."""
    logits = photograph.name_logits([phrases.prompt(name) for name in phrases.answer_names()])
    overlaps = geometry.intersection_over_union(photograph.boxes.astype(np.float32))
    return logits, overlaps, _distinct(np.argsort(-logits.max(axis=1)), overlaps, [], _BOXES)


def _distinct(order: np.ndarray, overlaps: np.ndarray, kept: list[int], most: int) -> list[int]:
    """`kept`, and then up to `most` boxes from `order` that duplicate none before them."""
    kept, most = list(kept), most + len(kept)
    is_taken = overlaps[kept].max(axis=0, initial=0) > _DUPLICATE
    for box in order.tolist():
        if not is_taken[box] and len(kept) < most:
            kept.append(box)
            is_taken |= overlaps[box] > _DUPLICATE
    return kept


class PhotographEvidence:
    """`nouns` are those that a question names. SigLIP judges only the objects in `focus`."""

    def __init__(self, photograph: Photograph, nouns: Sequence[str]) -> None:
        self._photograph = photograph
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

    def _best(self, logits: Float[np.ndarray, "boxes words"]) -> np.ndarray:
        return np.stack([logits[boxes].max(axis=0) for boxes in self._duplicates])

    def _naming(self, said: str) -> Float[np.ndarray, " boxes"]:
        own = self._photograph.name_logits([phrases.prompt(said)])[:, 0]
        return np.maximum(
            own, self._logits.max(axis=1, where=phrases.members(said), initial=-np.inf)
        )

    def name_of(self, index: int, noun: str = "") -> str:
        if index >= len(self._kept):
            return list(words.WHOLE)[index - len(self._kept)]
        names, probabilities = self._name_values(Referent(noun))
        return names[int(probabilities[:, index].argmax())]

    def seen(self) -> dict[str, float]:
        """The detector's best logit for each name, anywhere in the picture."""
        return dict(zip(phrases.answer_names(), self._names.max(axis=0).tolist(), strict=True))

    def named(self, said: str) -> Row:
        wholes = [graphs.names_whole(name, said) for name in words.WHOLE]
        found = self._found(self._best(self._naming(said)[:, None])[:, 0], phrases.members(said))
        return np.append(found * (0.02 if max(wholes) == 1 else 1), wholes)

    def _found(self, logits: np.ndarray, names: np.ndarray) -> np.ndarray:
        """`names` are those of the vocabulary that the objects may have."""
        rivalry = (self._names.max(axis=1) - logits).clip(0, 100)
        odds = logits - _RIVALRY * rivalry - _THRESHOLD
        odds += _PROMINENCE * (np.log(geometry.areas(self._shares)) + 3)
        found = expit(_SHARPNESS * odds)
        # Or a spoon and its handle would be two spoons.
        kinds = phrases.kinds()[np.where(names, self._names, -np.inf).argmax(axis=1)]
        is_one = self._nested & (kinds == kinds[:, None])
        return found * (1 - (is_one * (odds > odds[:, None]) * found).max(axis=1))

    def having(self, said: str, of: Referent) -> Row:
        if graphs.position((0, 0, 1, 1), said) is not None:
            return np.append([graphs.position(box, said) for box in self._shares], [0] * _WHOLE)
        rivals = [
            value
            for value in phrases.rivals_of(said)
            if not vocabulary.is_described(value, said) >= FITS
        ]
        logits = self._judged([said, *rivals], of.noun)
        others = np.sort(logits[1:], axis=0)[-min(2, len(rivals))]
        return expit(logits[0] - others + _AFFIRMING)

    def lacking(self, said: str, of: Referent) -> Row:
        return 1 - self.having(said, of)

    def _judged(self, values: Sequence[str], noun: str, as_names: bool = False) -> np.ndarray:
        """Logits, of each value for each object. Only their differences mean anything."""
        prompts = [
            phrases.prompt(v) if as_names else phrases.prompt(v, phrases.plain_noun(noun))
            for v in values
        ]
        logits = np.zeros((len(self), len(values)))
        logits[:-_WHOLE] = self._best(self._photograph.name_logits(prompts))
        said = [phrases.prompt(value) if as_names else phrases.caption(value) for value in values]
        focus, self.has_judged = sorted(self.focus), True
        boxes = [self._kept[at] if at < len(self._kept) else None for at in focus]
        logits[focus] += _CROP_JUDGING * self._photograph.crop_logits(boxes, said)
        return logits.T

    def values(self, attribute: str, of: Referent) -> Values:
        if attribute in words.POSITIONS:
            return self.options(words.POSITIONS[attribute], of)
        if not of.verb and (values := phrases.of_the_whole(attribute, of.noun)):
            return values, softmax(self._judged(values, "", as_names=True), axis=0)
        if attribute == "name":
            return self._name_values(of)
        if not (values := phrases.values_of(attribute)):
            raise InapplicableProgram(f"the operators cannot tell an object's {attribute}")
        return values, softmax(self._judged(values, of.noun) + self._commoner(values), axis=0)

    def _commoner(self, values: Collection[str]) -> np.ndarray:
        return -_COMMONER_VALUE * np.log(np.arange(len(values)) + 2)[:, None]

    def _name_values(self, of: Referent) -> Values:
        fits = phrases.possible_names(of)
        if not fits.any():
            return [of.noun], np.ones((1, len(self)))
        names = [
            name for name, is_kept in zip(phrases.answer_names(), fits, strict=True) if is_kept
        ]
        is_said = phrases.synonyms(of.noun) | (phrases.synonyms(of.other) & (of.noun != of.other))
        logits = _NAMING * self._names[:, fits] - _REPEATING * is_said[fits]
        logits -= _COMMONER * np.log(np.flatnonzero(fits) + 10)
        self.has_judged = True
        if focus := sorted(at for at in self.focus if at < len(self._kept)):
            boxes = [self._kept[at] for at in focus]
            by_crop = self._photograph.crop_logits(boxes, list(map(phrases.prompt, names)))
            logits[focus] += _CROP_NAMING * by_crop
        names = [phrases.agreeing(name, of.noun) for name in names]
        return names, np.pad(softmax(logits, axis=1).T, ((0, 0), (0, _WHOLE)))

    def sought(self, of: Referent) -> Row:
        """How much each object looks like any answer, where a question gives no noun for it."""
        best = self._names.max(axis=1, where=(names := phrases.possible_names(of)), initial=-np.inf)
        return np.pad(self._found(best, names), (0, _WHOLE))

    def options(self, offered: Sequence[str], of: Referent) -> Values:
        if any(graphs.position((0, 0, 1, 1), each) is not None for each in offered):
            return offered, np.array([self.having(each, of) for each in offered])
        are_names = all(map(phrases.is_a_name, offered))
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


def look_and_execute(
    program: Program, photograph: Photograph
) -> tuple[PhotographEvidence, Outcome]:
    """A crop is slow to judge, so a first run finds the few objects that the answer turns on."""
    nouns = [node.values[0] for node in program if node.operator == "filter_name"]
    evidence = PhotographEvidence(photograph, nouns)
    outcome = execute(program, evidence)
    if not evidence.has_judged:
        return evidence, outcome
    for at in program[-1].inputs:
        if program[at].operator == "unique":
            members = outcome.members[at]
            likeliest = np.argsort(-members, kind="stable")[:_CROPS].tolist()
            evidence.focus |= {i for i in likeliest if members[i] >= _WORTH_A_CROP * members.max()}
    return evidence, execute(program, evidence)
