import hypothesis
from hypothesis import strategies as st

from jaxvqa.models.photographs.prefix_trees import prefix_trees

TEXTS = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6).map(tuple), max_size=20)


@hypothesis.given(TEXTS, st.integers(6, 20))
def test_each_text_is_a_path_of_some_tree(texts, size):
    trees = list(prefix_trees(texts, size))
    paths = {tuple(tree.tokens[row]) for tree in trees for row in tree.ancestors}
    assert paths >= set(texts)
    for tree in trees:
        assert tree.ancestors.shape == (size, size)
        assert all(tuple(tree.tokens[tree.ancestors[n]]) == text for text, n in tree.nodes.items())


def test_a_shared_beginning_takes_room_once():
    assert len(list(prefix_trees([(7, 8, 9, word) for word in range(10)], size=13))) == 1
