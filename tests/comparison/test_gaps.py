import numpy as np
import pytest
import scipy.stats

from jaxvqa.comparison.estimates import Outcomes
from jaxvqa.comparison.gaps import gap


def outcomes(correct, count, first_scene=0):
    return Outcomes(np.arange(count) < np.reshape(correct, (-1, 1)), first_scene + np.arange(count))


@pytest.mark.parametrize(
    ("first", "second", "published"),
    [((56, 70), (48, 80), (0.0524, 0.3339)), ((10, 10), (0, 20), (0.6791, 1.0))],
)
def test_with_no_scene_in_common_the_interval_is_newcombes(first, second, published):
    """Two worked examples of his hybrid score interval for independent proportions."""
    found = gap(outcomes(*first), outcomes(*second, first_scene=100))
    assert found["interval"] == pytest.approx(published, abs=1e-4)


def test_where_seeds_outweigh_scenes_the_interval_is_the_paired_t_tests():
    iid, held_out = np.array([19, 16, 17, 18]) * 1000, np.array([8, 9, 4, 12]) * 1000
    found = gap(outcomes(iid, 20_000), outcomes(held_out, 20_000, 20_000))
    expected = scipy.stats.ttest_rel(iid / 20_000, held_out / 20_000).confidence_interval()
    assert found["interval"] == pytest.approx(tuple(expected), abs=1e-3)
    assert found["spread"] == pytest.approx(np.std((iid - held_out) / 20_000, ddof=1))


def test_shared_scenes_narrow_the_interval_but_never_to_nothing():
    _, paired = gap(outcomes(20, 40), outcomes(20, 40))["interval"]
    _, unpaired = gap(outcomes(20, 40), outcomes(20, 40, 40))["interval"]
    assert 0.05 < paired < unpaired / 2


@pytest.mark.parametrize(("seeds", "seed_spread"), [(1, 0), (3, 0.1), (3, 0.4)])
@pytest.mark.parametrize("shared", [True, False], ids=["shared scenes", "other scenes"])
def test_intervals_cover_the_true_gap_and_accuracy(simulation, seeds, seed_spread, shared):
    covered = []
    for first, second in simulation.rng.uniform((0.5, 0.05), 0.95, (simulation.draws, 2)):
        iid = simulation.world(60, 4, scene_spread=2).answer(first, seeds, seed_spread)
        world = simulation if shared else simulation.world(60, 4, scene_spread=2)
        right, scenes = world.answer(second, seeds, seed_spread)
        low, high = gap(iid, Outcomes(right, scenes + (0 if shared else 60)))["interval"]
        lowest, highest = iid.estimate().widened(iid.accuracy().interval)
        covered.append([low <= first - second <= high, lowest <= first <= highest])
    print("coverage of the gap {:.3f}, and of accuracy {:.3f}".format(*np.mean(covered, axis=0)))
    assert all(0.95 - simulation.slack <= share < 1 for share in np.mean(covered, axis=0))
