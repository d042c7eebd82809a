import numpy as np
import pytest
import scipy.stats

from jaxvqa.evaluation.intervals import Accuracy


@pytest.mark.parametrize("questions", [1, 10])
@pytest.mark.parametrize(("correct", "scenes"), [(0, 1), (0, 20), (22, 25), (20, 20), (999, 1000)])
def test_scenes_that_fail_whole_get_wilsons_interval_for_scenes(correct, scenes, questions):
    expected = scipy.stats.binomtest(correct, scenes).proportion_ci(method="wilson")
    outcomes = questions * [(scene, scene < correct) for scene in range(scenes)]
    assert Accuracy.of(outcomes).interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("sizes", [25 * [10], 4 * list(range(1, 16))], ids=["even", "uneven"])
@pytest.mark.parametrize("failing", ["alone", "partly together", "by scene"])
def test_the_interval_covers_the_truth_at_least_93_times_in_100(failing, sizes):
    rng, scenes = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    covered = []
    for truth in rng.uniform(0.05, 0.95, 2000):
        chances = {
            "alone": np.full(len(sizes), truth),
            "partly together": rng.beta(2 * truth, 2 * (1 - truth), len(sizes)),
            "by scene": rng.random(len(sizes)) < truth,
        }[failing]
        right = rng.random(len(scenes)) < chances[scenes]
        low, high = Accuracy.of(zip(scenes.tolist(), right.tolist(), strict=True)).interval
        covered.append(low <= truth <= high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) < 0.995
