import pytest

from jaxvqa.symbolic.equivalence import equivalent
from jaxvqa.symbolic.trees import Parse, Tree, draw_trees

RED, CUBE = "filter_color[red]", "filter_shape[cube]"


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (f"scene {RED} {CUBE} count", f"scene {CUBE} {RED} count", True),
        (f"scene {RED} scene {CUBE} union count", f"scene {CUBE} scene {RED} union count", True),
        (f"scene {RED} {RED} count", f"scene {RED} count", False),
        (
            f"scene {RED} count scene count less_than",
            f"scene count scene {RED} count less_than",
            False,
        ),
        (
            f"scene {RED} unique same_size {CUBE} count",
            f"scene {CUBE} unique same_size {RED} count",
            False,
        ),
        (
            f"scene {RED} subtraction_set {CUBE} count",
            f"scene {CUBE} subtraction_set {RED} count",
            False,
        ),
        ("count", "scene count", False),
    ],
)
def test_only_commuting_parts_may_change_places(first, second, same):
    assert equivalent(first.split(), second.split()) is same


def test_a_tree_is_drawn_with_its_words():
    red, cubes = Tree(RED, (Tree("scene"),), 1), Tree(CUBE, (Tree("scene"),), 3)
    tree = Tree("count", (Tree("union", (red, cubes), 2),), 0)
    assert draw_trees(Parse(("count", "red", "or", "cubes"), (tree,)).to_json()).splitlines() == [
        'count  "count"',
        '└ union  "or"',
        f'  ├ {RED}  "red"',
        "  │ └ scene",
        f'  └ {CUBE}  "cubes"',
        "    └ scene",
    ]
