import itertools
import math

import pytest

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.errors import InputError
from tests import oracle


@pytest.mark.parametrize(("fewest", "most", "count"), [(3, 10, 300), (11, 14, 30), (150, 150, 2)])
def test_scenes_follow_clevrs_placement_rules(fewest, most, count):
    scenes = [SceneSampler(0, "train", fewest, most).sample(index) for index in range(count)]
    assert {len(scene.objects) for scene in scenes} == set(range(fewest, most + 1))
    for scene in scenes:
        for item in scene.objects:
            assert item.position[2] == {"small": 0.35, "large": 0.7}[item.size]
            assert most > 10 or max(map(abs, item.position)) <= 3
        for (x, y, r), (u, v, s) in itertools.combinations([o.position for o in scene.objects], 2):
            assert math.hypot(x - u, y - v) - r - s >= 0.25
            assert all(abs((x - u) * a + (y - v) * b) >= 0.3999 for a, b in oracle.AXES.values())


def test_a_scene_depends_on_seed_partition_and_index():
    samplers = [SceneSampler(), SceneSampler(), SceneSampler(seed=1), SceneSampler(partition="val")]
    assert len({sampler.sample(i).objects for sampler in samplers for i in (0, 1)}) == 6


def test_impossible_scenes_are_refused():
    with pytest.raises(InputError, match="max_objects"):
        SceneSampler(max_objects=10_000)
    with pytest.raises(InputError, match="no kind of object"):
        SceneSampler(excluded=(("small",), ("large",))).sample(0)
