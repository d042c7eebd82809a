"""The chart parser: `jaxvqa train --config=chart:1hop`. docs/results.md has its scores.

| argument | learns from |
|---|---|
| 1hop, 2hop, 3hop, no_red_cubes | 100 programs of one of the paper's splits |
| large_scenes, question_first | 100 one-hop programs; tested on up to 50 hops |
| mixed | 1,000 single operations; tested on chains of up to ten |
| isolated, order, relational, depth, nesting, divergent, cogent | all of such a split's programs |
| clevr | CLEVR's five types of question; or its own templates, if `data.templates` names them |
| clevr_answers | 100 of those with programs, and the rest with answers alone |
| clevr_varied, super_clevr | the five types in many wordings, with the world's own templates |
| everyday | the everyday grammar |
| everyday_varied | that with logic, arithmetic and misfits; this is the shipped parser |
| gqa | the programs of GQA's own file, given as `--questions` |
| photographs | a grammar of questions about photographs; this is the shipped parser for those |
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import (
    ALL_ATTRIBUTES,
    PAPER_SPLITS,
    STRUCTURAL_SPLITS,
    WHOLE_SETS,
    gqa_data,
    large_scene_data,
    paper_data,
    split_data,
)
from jaxvqa.configs.parser_base import chart, phase
from jaxvqa.errors import check_choice

_LARGE = {"large_scenes": "removal", "question_first": "question_first", "mixed": "mixed"}
_OTHERS = (*WHOLE_SETS, "clevr_answers", "everyday", "everyday_varied", "gqa", "photographs")


def get_config(split: str = "1hop") -> ConfigDict:
    check_choice("split", split, [*PAPER_SPLITS, *STRUCTURAL_SPLITS, *_LARGE, *_OTHERS])
    if split == "everyday":
        return _everyday()
    if split == "everyday_varied":
        return _shipped()
    if split == "gqa":
        return _gqa()
    if split == "photographs":
        return _shipped_for_photographs()
    if split in PAPER_SPLITS:
        config = chart(paper_data(split))
        config.data.strict_test_hops = () if config.data.held_out else (1, 2)
    elif split in _LARGE:
        config = chart(large_scene_data())
        config.data.update(family=_LARGE[split], in_memory=False)
    else:
        config = chart(split_data(split.removesuffix("_answers")))
        config.data.in_memory = split not in STRUCTURAL_SPLITS  # seeds share the slower ones
        config.supervised.update(programs=10_000, steps=400)
        if config.data.family == "clevr":
            config.model.gap_cost, config.supervised.steps = 0.5, 1000
        if config.data.family == "clevr_varied":
            config.model.gap_cost, config.data.train_size = 0.5, 20_000
            config.supervised.update(programs=20_000, steps=1500, validate_every=1500)
        config.model.max_number = 10 if config.data.family == "mixed" else 0
    if split == "mixed":
        config.data.update(test_hops=(1, 2, 3, 5, 10), strict_test_hops=())
        config.model.max_number = 10
        config.supervised.update(programs=1000, steps=400)
    if split == "clevr_answers":
        config.supervised.update(programs=100, steps=300)
        config.reinforce.steps = 300
    return config


def _everyday() -> ConfigDict:
    config = chart(paper_data("1hop"))
    config.checkpoint_every, config.validation_examples = 2000, 500
    config.data.update(family="everyday", train_size=240_000, attributes=ALL_ATTRIBUTES)
    config.model.update(everyday=True, tokenizer="typed", max_number=20, gap_cost=0.5)
    config.model.update(width=128, memory=112, dropout=0.05)
    config.supervised.update(programs=240_000, steps=16_000, learning_rate=4e-3)
    config.supervised.update(settle_steps=200, scope_shares=(0.1, 0.2, 0.7), validate_every=8000)
    return config


def _shipped() -> ConfigDict:
    """jaxvqa train --config=chart:everyday_varied --export=jaxvqa/pretrained/parser.safetensors"""
    config = _everyday()
    config.data.update(family="everyday_varied", train_size=540_000)
    config.model.update(checker=96, dropout=0.03)
    config.supervised.update(programs=360_000, steps=22_000, validate_every=22_000)
    config.checking = phase(22_000, 64, 3e-3, every=22_000, decay=True)
    return config


def _gqa() -> ConfigDict:
    config = chart(gqa_data())
    config.checkpoint_every = 1000
    config.model.update(width=96, memory=64, dropout=0.08, gap_cost=0.5)
    config.supervised.update(programs=10**9, steps=7000, learning_rate=5e-3, validate_every=1000)
    config.supervised.update(settle_steps=200, scope_shares=(0.1, 0.2, 0.7))
    config.photographs = ConfigDict({"images": 2000})  # the most that weights are fitted on
    return config


def _shipped_for_photographs() -> ConfigDict:
    """Its weights are jaxvqa/pretrained/photograph_parser.safetensors."""
    config = _gqa()
    config.data.update(family="photographs", train_size=120_000)
    config.supervised.update(steps=10_000, validate_every=10_000)
    return config
