"""CLOSURE's tests (Bahdanau et al., 2019), made from its templates under its generator's filters.

- A count is 1, 2 or 3.
- Each template gives each of its answers equally often.
- No question is degenerate, unless it asks whether something exists.
"""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import data_pipelines
import jaxvqa
from data_pipelines.questions.instantiation import Rejected, Rules, instantiate
from data_pipelines.questions.template_files import read_templates
from data_pipelines.questions.templates import Template, outline
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.executor import as_answer
from jaxvqa.symbolic.operators.definition import BOOLEAN, INTEGER
from jaxvqa.symbolic.operators.sets import indices
from jaxvqa.symbolic.programs import Program, operator_of
from jaxvqa.symbolic.questions import Answer

TESTS = (
    *("and_sim_loc", "chain_loc_sim", "chain_sim_loc", "compare_sim", "compare_sim_loc"),
    *("or_sim", "or_sim_loc"),
)
QUESTIONS = 500  # in each test
_ANSWERS: dict[str, Sequence[Answer]] = {
    INTEGER: (1, 2, 3),
    BOOLEAN: ("yes", "no"),
    **CLEVR.attributes,
}
_TRIES_PER_SCENE = 40


def closure_tests(folder: Path, count: int = QUESTIONS) -> dict[str, list[jaxvqa.Example]]:
    """The seven tests, about sampled test scenes. `folder` holds their templates."""
    return {f"closure_{name}": _test(folder / f"{name}.json", count) for name in TESTS}


def _test(path: Path, count: int) -> list[jaxvqa.Example]:
    rng, sampler = random.Random(path.stem), data_pipelines.SceneSampler(0, "test")
    scenes = map(sampler.sample, itertools.count())
    given: Counter[tuple[str, Answer]] = Counter()
    examples = []
    for index, template in zip(range(count), itertools.cycle(read_templates(path))):
        answers = _ANSWERS[operator_of(outline(template)[-1].operator).output]
        fewest = min(given[template.name, answer] for answer in answers)
        due = [answer for answer in answers if given[template.name, answer] == fewest]
        attempts = (
            _attempt(template, scene, index, due, rng)
            for scene in scenes
            for _ in range(_TRIES_PER_SCENE)
        )
        examples.append(example := next(filter(None, attempts)))
        assert example.question.answer is not None
        given[template.name, example.question.answer] += 1
    return examples


def _attempt(
    template: Template, scene: jaxvqa.Scene, index: int, due: list[Answer], rng: random.Random
) -> jaxvqa.Example | None:
    try:
        text, program, answer = instantiate(template, scene, Rules(), rng)
    except Rejected:
        return None
    if answer not in due or _is_degenerate(program, scene, answer, rng):
        return None
    question = jaxvqa.Question(
        text, scene.image_index, index, program, answer, template=template.name
    )
    return jaxvqa.Example(question, scene)


def _is_degenerate(
    program: Program, scene: jaxvqa.Scene, answer: Answer, rng: random.Random
) -> bool:
    """Whether the answer survives when the whole scene replaces one relation or `same_*`."""
    links = [at for at, node in enumerate(program) if node.operator.startswith(("relate", "same_"))]
    return program[-1].operator != "exist" and any(
        _answer_without(link, program, scene, rng) == answer for link in links
    )


def _answer_without(link: int, program: Program, scene: jaxvqa.Scene, rng: random.Random) -> Answer:
    """Where a description then fits several objects, CLOSURE takes one at random."""
    outputs: list[Any] = []
    for position, node in enumerate(program):
        inputs = [outputs[source] for source in node.inputs]
        if position == link:
            outputs.append(operator_of("scene").apply(scene))
        elif node.operator == "unique":
            if not inputs[0].members:
                return "nothing"
            outputs.append(inputs[0].among(1 << rng.choice(list(indices(inputs[0].members)))))
        else:
            outputs.append(operator_of(node.operator).apply(scene, *inputs, *node.values))
    return as_answer(outputs[-1], CLEVR)
