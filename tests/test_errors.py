from jaxvqa.errors import first_few


def test_a_shortened_list_says_how_many_it_leaves_out():
    assert first_few([1, 2], most=2) == "1, 2"
    assert first_few(list("abcde"), most=2) == "a, b and 3 more"
