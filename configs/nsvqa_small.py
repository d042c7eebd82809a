"""A narrow NS-VQA on any named split, "1to3hops" or "large_scenes": `nsvqa_small:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data, paper_data
from jaxvqa.configs.parser_base import for_curricula, small_nsvqa, small_nsvqa_on


def get_config(split: str = "1hop") -> ConfigDict:
    if split == "1to3hops":
        return for_curricula(small_nsvqa(paper_data("3hop")))
    return small_nsvqa(large_scene_data()) if split == "large_scenes" else small_nsvqa_on(split)
