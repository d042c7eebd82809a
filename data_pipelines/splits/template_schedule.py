"""Which templates a split draws on, and in what order."""

import functools
import itertools
import random
import warnings
from collections.abc import Callable, Iterator, Sequence

from data_pipelines.questions.families import FAMILIES, NESTING
from data_pipelines.questions.instantiation import Rules
from data_pipelines.questions.suitability import can_be_balanced, can_be_strict, fits_patterns
from data_pipelines.questions.template_files import read_templates
from data_pipelines.questions.templates import Template
from data_pipelines.splits.split import Split
from jaxvqa.errors import InputError, first_few
from jaxvqa.symbolic.world import World

_SCENES_PER_DRAW = 25  # before a family's template, which chance put together, is given up
_DRAWS = 300  # among which a family must have a template that suits the rules
_POOL = 1500  # templates of a family, for a divergent split to choose from


class TemplateSchedule:
    """The templates that can meet some rules: a list of them, or a family's at some sizes."""

    def __init__(self, split: Split, rules: Rules) -> None:
        self._split, self._rules = split, rules
        self._listed: list[Template] = []
        self._sizes: list[int] = []
        if split.templates or split.side:
            self._listed = [each for each in self._candidates() if fits_patterns(each, rules)]
        else:
            sizes, rng = split.depths or split.hops, random.Random(0)
            self._sizes = [size for size in sizes if self._drawn(size, rng)]
        if not (self._listed or self._sizes):
            family = f"the {split.family} family, at sizes {split.depths or split.hops},"
            rule = f"match {rules.required}" if rules.required else f"avoid {rules.excluded}"
            raise InputError(
                f"the split cannot be satisfied: no question of {split.templates or family} "
                f"can {rule}"
            )

    def turn(self, index: int, rng: random.Random) -> Iterator[Template]:
        """The template for each scene that question `index` tries."""
        if self._listed:
            if index % len(self._listed) == 0:
                rng.shuffle(self._listed)
            yield from itertools.repeat(self._listed[index % len(self._listed)])
        # Other templates can always be filled in, and their released examples must not change.
        redraws = self._split.family in (*NESTING, "relational") or self._rules.has_patterns
        while True:
            if template := self._drawn(self._sizes[index % len(self._sizes)], rng):
                yield from [template] * _SCENES_PER_DRAW if redraws else itertools.repeat(template)

    def _drawn(self, size: int, rng: random.Random) -> Template | None:
        drawn = (FAMILIES[self._split.family](size, rng, self._split.world) for _ in range(_DRAWS))
        rules = self._rules
        return next((t for t in drawn if can_be_strict(t, rules) and fits_patterns(t, rules)), None)

    def _candidates(self) -> Sequence[Template]:
        split, rules, sampler = self._split, self._rules, self._split.scenes.sampler
        if split.templates:
            wanted = "strict and balanced" if rules.balanced else "strict"
            templates = _kept(
                read_templates(split.templates, split.world),
                lambda each: can_be_strict(each, rules),
                f"cannot be {wanted}, since dropping a relation turns such an answer one way only",
            )
            templates = _kept(
                templates,
                lambda each: can_be_balanced(each, rules, sampler),
                "cannot be balanced, having only one of 'yes' and 'no' as an answer",
            )
        else:
            templates = _pool(
                split.family, split.depths or split.hops, rules.strict, rules.balanced, split.world
            )
        if not split.side:
            return templates
        from data_pipelines.questions.divergence import divide

        return divide(templates, sampler.seed)[split.side == "test"]


def _kept(
    templates: Sequence[Template], suits: Callable[[Template], bool], cause: str
) -> tuple[Template, ...]:
    kept = tuple(filter(suits, templates))
    if left_out := [f"({template.name})" for template in templates if template not in kept]:
        if not kept:
            raise InputError(f"the split cannot be satisfied: {left_out[0]} {cause}")
        warnings.warn(f"left out what {cause}: {first_few(left_out, 20)}", stacklevel=1)
    return kept


@functools.lru_cache(maxsize=2)
def _pool(
    family: str, sizes: tuple[int, ...], strict: bool, balanced: bool, world: World
) -> tuple[Template, ...]:
    rng, rules = random.Random(0), Rules(strict=strict, balanced=balanced)
    drawn = (FAMILIES[family](sizes[index % len(sizes)], rng, world) for index in range(_POOL))
    return tuple(template for template in drawn if can_be_strict(template, rules))
