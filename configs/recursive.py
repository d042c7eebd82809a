"""The role tagger on any named split without relations, as in `recursive:isolated`; or on these.

| argument | learns from |
|---|---|
| 1to3hops | a mix of one to three hops, for comparing curricula |
| clevr_math | every family of CLEVR-Math |
| large_scenes, question_first | 100 one-hop programs; tested on up to 50 hops |
| answers_only | the questions of large_scenes, with answers and no programs |
| mixed | single operations; tested on chains of up to ten |
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import ALL_ATTRIBUTES, large_scene_data, paper_data
from jaxvqa.configs.parser_base import for_curricula, recursive, recursive_on


def get_config(split: str = "1hop") -> ConfigDict:
    config = recursive(large_scene_data())
    if split == "1to3hops":
        config = for_curricula(recursive(paper_data("3hop")))
    elif split == "clevr_math":
        config = recursive(paper_data("1hop"))
        config.data.update(family=split, hops=(1, 1, 2), attributes=ALL_ATTRIBUTES, val_size=1000)
        config.supervised.programs = 1000
    elif split == "question_first":
        config.data.family = split
    elif split == "answers_only":
        config.supervised.programs, config.search.steps = 0, 1000
    elif split == "mixed":
        config.data.update(family=split, test_hops=(1, 2, 3, 5, 10), strict_test_hops=())
    elif split != "large_scenes":
        config = recursive_on(split)
    return config
