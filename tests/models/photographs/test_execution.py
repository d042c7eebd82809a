"""The executor of probabilities, against the exact one where every probability is 0 or 1."""

import random

import numpy as np

import jaxvqa
from jaxvqa.models.photographs.execution import execute
from jaxvqa.models.photographs.graph_evidence import GraphEvidence
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.programs import to_nodes
from jaxvqa.worlds.gqa import WORLD, operators
from jaxvqa.worlds.gqa.likeness import FITS
from tests.gqa_files import item, write

NAMES, COLORS = ["dog", "cat", "chair", "cup", "tree"], ["red", "white", "green"]


class Certain:
    def __init__(self, scene):
        self._graph = GraphEvidence(scene)

    def __len__(self):
        return len(self._graph)

    def __getattr__(self, name):
        def rounded(*arguments):
            found = getattr(self._graph, name)(*arguments)
            if isinstance(found, tuple):
                return found[0], 1.0 * (found[1] >= FITS)
            return 1.0 * (found >= FITS)

        return rounded


def graph(rng):
    def one(name):
        box = [rng.randrange(10, 200) for _ in range(4)]
        attributes = rng.choice(COLORS), rng.choice(["wood", "metal"])
        return item(name, box, *attributes, near=str(rng.randrange(6)))

    objects = dict(enumerate(map(one, [*NAMES, "dog"])))
    return {"width": 400, "height": 400, "objects": objects}


def program(rng):
    def things(depth=1):
        name, color = rng.choice([*NAMES, "animal"]), rng.choice(COLORS)
        links = ["relate[near]", "converse[near]", "relate[to_the_left_of]", "same[color]"]
        source = f"{it(0)} {rng.choice(links)}" if depth and rng.random() < 0.5 else "scene"
        adjective = rng.choice(["", f"filter_attr[{color}]", f"filter_not[{color}]"])
        return f"{source} filter_name[{name}] {adjective}"

    def it(depth=1):
        return f"{things(depth)} unique"

    forms = [
        *(f"{things()} {last}" for last in ("exist", "count", "uniform[color]", "varied[color]")),
        *(f"{it()} query[{each}]" for each in ("name", "color", "hposition")),
        *(f"{it(0)} {it(0)} {last}" for last in ("equal[color]", "differ[material]", "common")),
        *(f"{things()} exist {things()} exist {last}" for last in ("both", "either")),
        f"{things()} {things()} union count",
        f"{it()} {things()} belongs",
        f"{it(0)} {it(0)} {things()} both_belong",
        f"{it()} option[wood] option[metal] which",
        f"{it(0)} option[left] option[right] {it(0)} which_relation",
        "scene filter_name[cat] unique scene filter_name[cup] unique compare[taller]",
    ]
    return to_nodes(rng.choice(forms).split(), WORLD)


def is_determined(nodes, scene):
    """Whether it has an answer, and each object that it refers to has one candidate."""
    if executor.try_execute(nodes, scene) is None:
        return False
    outputs = zip(*executor.outputs(nodes, scene), strict=True)
    return all(
        output.members.bit_count() == 1 for node, output in outputs if node.operator == "unique"
    )


def test_certain_evidence_gives_the_exact_answers(tmp_path):
    rng, seen = random.Random(0), set()
    _, path = write(tmp_path, graphs={str(index): graph(rng) for index in range(20)})
    for scene in jaxvqa.read_scenes(path, "gqa").values():
        for nodes in (program(rng) for _ in range(100)):
            if is_determined(nodes, scene):
                answers = execute(nodes, Certain(scene)).answers
                best = [k for k, v in answers.items() if np.isclose(v, max(answers.values()))]
                assert jaxvqa.execute(nodes, scene) in best
                assert len(best) == 1 or nodes[-1].operator == "common"
                seen |= {node.operator for node in nodes}
    assert seen == {*operators.OPERATORS, *operators.SHARED} - {"no_question"}
