import itertools

import numpy as np
import pytest

from jaxvqa.comparison.significance import holm, paired_p


def test_holm_matches_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_repeating_a_scenes_question_adds_no_evidence():
    first, second = np.random.default_rng(0).random((2, 80)) < [[0.7], [0.5]]
    once = paired_p(first, second, np.arange(80))
    assert paired_p(*(np.tile(x, 10) for x in (first, second, np.arange(80)))) == pytest.approx(
        once
    )


def test_equal_models_are_told_apart_one_time_in_twenty_however_scenes_cluster():
    rng, scenes = np.random.default_rng(0), np.repeat(np.arange(60), 10)

    def false_findings(units):
        draws = rng.random((400, 2, 600)) < rng.beta(0.4, 0.4, (400, 2, 60))[..., scenes]
        return np.mean([paired_p(*draw, units) < 0.05 for draw in draws])

    assert 0.02 < false_findings(scenes) < 0.08
    assert false_findings(np.arange(600)) > 0.3


@pytest.mark.parametrize("seed", range(5))
def test_p_is_the_share_of_sign_flips_with_as_large_a_difference(seed):
    rng = np.random.default_rng(seed)
    scenes, (first, second) = rng.integers(0, 10, 60), rng.random((2, 60)) < [[0.7], [0.5]]
    leads = [int(first[scenes == s].sum()) - int(second[scenes == s].sum()) for s in range(10)]
    flips = [abs(np.dot(signs, leads)) for signs in itertools.product((-1, 1), repeat=10)]
    assert paired_p(first, second, scenes) == pytest.approx(
        np.mean(np.array(flips) >= abs(sum(leads)))
    )


def test_many_narrow_wins_do_not_outweigh_a_few_wide_losses():
    scenes = np.repeat(np.arange(25), 10)
    first, second = scenes >= 3, ~((scenes >= 9) & (np.arange(250) % 10 == 0))
    assert first.mean() < second.mean()
    assert paired_p(first, second, scenes) > 0.3
