"""Which split each question goes to, or why it is left out.

A question is *familiar* if training may have its like, and *held out* if only the test may. Images
are dealt out apart from that, so `train`, `val` and `test_iid` are samples of one distribution.
"""

import dataclasses
import math
import random
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Int

from data_pipelines.division.inventory import Inventory
from data_pipelines.questions.divergence import LEAST_DIVERGENCE, PartCounts, divergent_sides, merit
from jaxvqa.errors import InputError, first_few

Mask = Bool[np.ndarray, " questions"]

_USED = 0.6  # the share of the questions that a divergent division places
_FAMILIAR_PER_HELD_OUT = 2
_STARTS, _SEARCHED = 4, 400_000  # a greedy search is repeated, up to so many questions in all


@dataclasses.dataclass(frozen=True)
class Definition:
    """How to divide: by the patterns `held_out`, or with none, by the greatest divergence."""

    held_out: Sequence[str] = ()
    val_share: float = 0.1  # of the images
    test_share: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        val, test = self.val_share, self.test_share
        if not (val > 0 and test > 0 and val + test < 1):
            raise InputError(
                f"--val_share and --test_share are above 0 and add up to less than 1, "
                f"unlike {val} and {test}"
            )


@dataclasses.dataclass(frozen=True)
class Assignment:
    splits: dict[str, Mask]
    left_out: dict[str, int]  # by cause
    divergence: dict[str, dict[str, float | None]]  # of each test split from training
    patterns: dict[str, dict[str, int]]  # how many questions each matches, in all and in the test


def assign(inventory: Inventory, definition: Definition) -> Assignment:
    matches, rng = inventory.matches(), random.Random(definition.seed)
    familiar, held_out = _by_patterns(matches) if matches else _by_divergence(inventory, rng)
    train, val, test = _deal(inventory.images(), matches.values() or [held_out], definition, rng)
    training = train & familiar
    atoms = inventory.parts["atoms"]
    is_known = atoms.matrix @ (atoms.totals(training) == 0) == 0
    splits = {
        "train": training,
        "val": val & familiar & is_known,
        "test_iid": test & familiar & is_known,
        "test_held_out": test & held_out & is_known,
    }
    _check_filled(splits, matches, test, atoms)
    divergence = {
        name: {
            part: counts.divergence(training, splits[name])
            for part, counts in inventory.parts.items()
        }
        for name in ("test_iid", "test_held_out")
    }
    if not matches:
        _check_divergent(*(each["compounds"] or 0 for each in divergence.values()))
    left_out = {
        "shared_image": held_out & ~test,
        "unseen_atom": (familiar | held_out & test) & ~is_known,
        "unused": ~(familiar | held_out),
    }
    return Assignment(
        splits,
        {cause: int(mask.sum()) for cause, mask in left_out.items()},
        divergence,
        {
            text: {"matches": int(mask.sum()), "tested": int(mask[splits["test_held_out"]].sum())}
            for text, mask in matches.items()
        },
    )


def _by_patterns(matches: Mapping[str, Mask]) -> tuple[Mask, Mask]:
    for text, mask in matches.items():
        if not mask.any():
            raise InputError(f"the pattern {text!r} matches none of the {len(mask):,} programs")
        if mask.all():
            raise InputError(
                f"the pattern {text!r} matches every program, so none is left to train"
            )
    held_out = np.any(list(matches.values()), axis=0)
    return ~held_out, held_out


def _by_divergence(inventory: Inventory, rng: random.Random) -> tuple[Mask, Mask]:
    count, parts, programs = len(inventory), inventory.parts, inventory.programs()
    starts = rng.choices(range(count), k=min(_STARTS, math.ceil(_SEARCHED / count)))
    used = round(_USED * count)
    found = (divergent_sides(parts, programs, used, _FAMILIAR_PER_HELD_OUT, at) for at in starts)
    sides = max(found, key=lambda each: merit(parts, each))
    familiar, held_out = (np.isin(np.arange(count), side) for side in sides)
    return familiar, held_out


def _deal(
    images: Int[np.ndarray, " questions"],
    wanted: Iterable[Mask],
    definition: Definition,
    rng: random.Random,
) -> tuple[Mask, Mask, Mask]:
    """The questions about training's, validation's and the test's images.

    The test takes its share of the images of each kind of question `wanted`, however rare.
    """
    count = int(images.max()) + 1
    tested, left, rest = list[int](), list[int](), set(range(count))
    for kind in [*sorted((set(images[mask].tolist()) for mask in wanted), key=len), set(rest)]:
        stratum = rng.sample(sorted(kind & rest), len(kind & rest))
        taken = _share_of(len(stratum), definition.test_share)
        tested += stratum[:taken]
        left += stratum[taken:]
        rest -= kind
    if len(left) <= (validated := _share_of(count, definition.val_share)):
        raise InputError(
            f"{count} images are too few for training, validation and test to have their own"
        )
    val, test = np.isin(images, rng.sample(left, validated)), np.isin(images, tested)
    return ~(val | test), val, test


def _share_of(count: int, share: float) -> int:
    return math.ceil(round(count * share, 6))


def _check_filled(
    splits: Mapping[str, Mask], matches: Mapping[str, Mask], test: Mask, atoms: PartCounts
) -> None:
    for text, mask in matches.items() if splits["train"].any() else ():
        if not (mask & splits["test_held_out"]).any():
            totals = atoms.totals(mask & test) * (atoms.totals(splits["train"]) == 0)
            names = list(atoms.columns)
            lacking = [names[at] for at in np.argsort(-totals, kind="stable") if totals[at]]
            raise InputError(
                f"the pattern {text!r} leaves nothing to test: each of its questions needs an atom "
                f"that training would lack ({first_few(lacking)}). "
                f"{_who_takes(atoms.columns[lacking[0]], atoms, matches, text)}"
            )
    for name, mask in splits.items():
        if not mask.any():
            counts = (f"{text!r} matches {found.sum():,}" for text, found in matches.items())
            cause = ", ".join(counts) or "too few differ in their compounds"
            raise InputError(f"{name} would be empty: of the {len(mask):,} questions, {cause}")


def _who_takes(column: int, atoms: PartCounts, matches: Mapping[str, Mask], emptied: str) -> str:
    uses = atoms.matrix[:, [column]].toarray().ravel() > 0
    for text in (emptied, *matches):
        if matches[text][uses].all():
            return f"{text!r} takes every use of the first; narrow it with '&' or '>'"
    return "Hold out less, or try another --seed"


def _check_divergent(alike: float, apart: float) -> None:
    if apart < max(alike, LEAST_DIVERGENCE):
        raise InputError(
            f"--divergent: these questions' compounds cannot be kept apart. Their divergence from "
            f"training would be {apart:.3f} in test_held_out, and {alike:.3f} in test_iid"
        )
