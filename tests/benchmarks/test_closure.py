import random
from collections import Counter

from benchmarks import closure
from jaxvqa import Scene, SceneObject
from jaxvqa.symbolic.programs import to_nodes
from tests import oracle


def test_closures_counts_are_one_to_three_and_level(real_data, monkeypatch):
    monkeypatch.setattr(closure, "TESTS", ("or_sim",))
    (examples,) = closure.closure_tests(real_data / "templates/closure", 48).values()
    for example in examples:
        question = example.question
        assert oracle.answer(question.program, example.scene, None) == question.answer
    assert {example.question.answer for example in examples} == {1, 2, 3}
    for template in {example.question.template for example in examples}:
        given = Counter(e.question.answer for e in examples if e.question.template == template)
        assert max(given.values()) - min(given[count] for count in (1, 2, 3)) <= 1


def test_a_question_is_degenerate_if_its_relation_rules_nothing_out():
    def scene(*shapes):
        objects = (SceneObject("small", "red", "metal", s, (x, x, 0)) for x, s in enumerate(shapes))
        return Scene(tuple(objects))

    words = "scene filter_shape[sphere] unique relate[right] filter_shape[cube] count"
    program, rng = to_nodes(words.split()), random.Random(0)
    assert closure._is_degenerate(program, scene("sphere", "cube"), 1, rng)
    assert not closure._is_degenerate(program, scene("cube", "sphere", "cube"), 1, rng)
