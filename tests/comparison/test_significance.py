import itertools

import numpy as np
import pytest
import scipy.stats

from jaxvqa.comparison import significance
from jaxvqa.comparison.estimates import Outcomes
from jaxvqa.comparison.significance import holm


def paired_p(first, second, scenes):
    return significance.paired_p(*(Outcomes(np.atleast_2d(x), scenes) for x in (first, second)))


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


def test_where_seeds_outweigh_scenes_p_is_welchs():
    rng, scenes = np.random.default_rng(0), np.arange(100_000)
    first = rng.random((3, len(scenes))) < [[0.9], [0.8], [0.6]]
    second = rng.random((4, len(scenes))) < [[0.5], [0.55], [0.4], [0.6]]
    welch = scipy.stats.ttest_ind(first.mean(axis=1), second.mean(axis=1), equal_var=False)
    assert paired_p(first, second, scenes) == pytest.approx(welch.pvalue, rel=0.01)


def test_seeds_that_are_copies_add_no_evidence():
    first, second = np.arange(40) < 25, np.arange(40) < 20
    copies = np.tile(first, (3, 1)), np.tile(second, (2, 1))
    assert paired_p(*copies, np.arange(40)) == pytest.approx(scipy.stats.binomtest(0, 5).pvalue)


@pytest.mark.parametrize(
    ("seeds", "spreads"),
    [((3, 3), (0.5, 0.5)), ((3, 3), (0.1, 0.1)), ((2, 5), (0.5, 0)), ((3, 1), (0.5, 0))],
)
def test_equal_models_with_few_seeds_are_seldom_told_apart(simulation, seeds, spreads):
    found, of_one_seed = [], []
    for _ in range(simulation.draws):
        world = simulation.world(scenes=100, questions_each=5, scene_spread=1)
        first, second = (world.answer(0.7, *each) for each in zip(seeds, spreads, strict=True))
        found.append(significance.paired_p(first, second) < 0.05)
        of_one_seed.append(paired_p(first.right[0], second.right[0], first.scenes) < 0.05)
    print(f"false findings {np.mean(found):.3f}, and with one seed {np.mean(of_one_seed):.3f}")
    assert np.mean(found) < 0.05 + simulation.slack < np.mean(of_one_seed)


def test_three_seeds_find_a_clear_difference(simulation):
    worlds = (simulation.world(200, 5, 1) for _ in range(40))
    p = [significance.paired_p(w.answer(0.8, 3, 0.1), w.answer(0.65, 3, 0.1)) for w in worlds]
    assert np.mean(np.array(p) < 0.05) > 0.85
