"""The paper's question in Super-CLEVR's world: results/super_clevr.jsonl."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import PAPER_ATTRIBUTES, runs, sweep

_WORLD = {"data.world": "super_clevr"}
_HOPS = _WORLD | {"data.attributes": PAPER_ATTRIBUTES}
# NS-VQA learns every word from the data, so here the chart parser does too.
_UNAIDED = {"model.world_words": False}


def get_config() -> ConfigDict:
    hops, structural = ("1hop", "2hop", "3hop"), ("relational", "depth")
    return sweep(
        [
            *(runs(f"nsvqa_small:{split}", 3, _HOPS) for split in hops),
            *(runs(f"chart:{split}", 3, _HOPS | _UNAIDED) for split in hops),
            runs("chart:1hop", 3, _HOPS),
            *(runs(f"nsvqa_small:{split}", 3, _WORLD) for split in structural),
            *(runs(f"chart:{split}", 3, _WORLD | _UNAIDED) for split in structural),
        ],
        ["hops_in_a_world", "held_out", "every_split"],
    )
