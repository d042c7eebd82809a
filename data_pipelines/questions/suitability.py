"""Whether a template can meet a split's rules at all."""

import contextlib
import dataclasses
import random

from data_pipelines.questions.instantiation import Rejected, Rules, instantiate
from data_pipelines.questions.templates import Template, outline
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.symbolic.analysis.patterns import parse_pattern
from jaxvqa.symbolic.operators.definition import BOOLEAN
from jaxvqa.symbolic.programs import operator_of

_ONE_WAY = ("exist", "less_than", "greater_than")
_PROBE_SCENES, _PROBE_TRIES = 200, 10


def fits_patterns(template: Template, rules: Rules) -> bool:
    excluded = [
        parse_pattern(each, template.world) for each in rules.excluded if isinstance(each, str)
    ]
    if excluded and any(each.matches(outline(template, described=False)) for each in excluded):
        return False
    required = [
        parse_pattern(each, template.world) for each in rules.required if isinstance(each, str)
    ]
    if not required or len(required) < len(rules.required):
        return True
    return any(each.matches(outline(template), hopeful=True) for each in required)


def can_be_strict(template: Template, rules: Rules) -> bool:
    """Dropping a relation can only enlarge a set, which turns a yes-or-no answer one way only.

    So in a strict split "Is there a cube left of the ball?" is always answered "no", and cannot be
    balanced. With such a relation on both sides of "more than", no answer makes both needed.
    """
    last = template.nodes[-1].operator.rpartition("filter_")[2]
    if not rules.strict or last not in (*_ONE_WAY, "equal_integer"):
        return True
    program = outline(template, described=False)
    loose: list[bool] = []  # whether a relation reaches the node without picking out one object
    for node in program:
        below = node.operator != "unique" and any(loose[source] for source in node.inputs)
        loose.append(node.operator == "relate" or below)
    sides = sum(loose[source] for source in program[-1].inputs)
    return sides + rules.balanced + (last in _ONE_WAY) < 3


def can_be_balanced(template: Template, rules: Rules, sampler: SceneSampler) -> bool:
    """Constraints may rule out "yes" or "no", as one of CLEVR's does. Only trying can tell."""
    if not rules.balanced:
        return True
    if operator_of(outline(template)[-1].operator, template.world).output != BOOLEAN:
        return True
    plain = dataclasses.replace(rules, excluded=(), required=(), ordered=False)
    sampler, rng, answers = dataclasses.replace(sampler, partition="probe"), random.Random(0), set()
    for scene in map(sampler.sample, range(_PROBE_SCENES)):
        for _ in range(_PROBE_TRIES):
            with contextlib.suppress(Rejected):
                answers.add(instantiate(template, scene, plain, rng)[2])
        if len(answers) > 1:
            break
    return len(answers) != 1  # one with no answer at all fails later, with its true cause
