"""Each model's wrong answers, with the shortcuts that would give the same answers."""

import random
from collections.abc import Mapping
from typing import Any

from jaxvqa.comparison.benchmark import Benchmark
from jaxvqa.comparison.causes import causes
from jaxvqa.comparison.seeds import Scores
from jaxvqa.evaluation.shortcuts import Mistake, diagnose, shortcut_answers
from jaxvqa.replies.mentions import wanted_for
from jaxvqa.scoring.scores import Verdict

MAX_DIAGNOSED = 1000  # for a model and a split; a share of 1,000 is accurate to about 0.03


class Mistakes:
    """The wrong answers on a split, or a seeded sample of `MAX_DIAGNOSED` for each model."""

    def __init__(self, benchmark: Benchmark, split: str, models: Mapping[str, Scores]) -> None:
        self._world = benchmark.world
        self._samples = {name: _sample(scores) for name, scores in models.items()}
        asked = {at: v.question for sample in self._samples.values() for at, v in sample.items()}
        scenes = benchmark.scenes(split, {at: each for at, each in asked.items() if each.program})
        self._shortcuts = {at: shortcut_answers(asked[at], scene) for at, scene in scenes.items()}

    def explain(self, position: int, verdict: Verdict) -> Mistake | None:
        """None unless the answer is wrong, its question was sampled, and its program runs."""
        truth, found = verdict.question.answer, verdict.found
        if verdict.status != "wrong" or (shortcuts := self._shortcuts.get(position)) is None:
            return None
        assert truth is not None and found is not None
        return Mistake(found, shortcuts, truth, wanted_for(truth, self._world))

    def diagnosis(self, model: str) -> dict[str, Any]:
        tried = [each for each in self._samples[model].items() if each[0] in self._shortcuts]
        mistakes = [mistake for each in tried if (mistake := self.explain(*each))]
        unrunnable = len(tried) - len(mistakes)
        return {"unrunnable": unrunnable, **diagnose(mistakes), "causes": causes(mistakes)}


def _sample(scores: Scores) -> dict[int, Verdict]:
    """One wrong answer for a question, as seeds that repeat a mistake are no further evidence."""
    rng, count, sample = random.Random(0), len(scores.questions), dict[int, Verdict]()
    # One order for all the models, so that their samples overlap and share the work.
    for at in rng.sample(range(count), count):
        if len(sample) == MAX_DIAGNOSED:
            break
        if wrong := [verdict for verdict in scores.verdicts_at(at) if verdict.status == "wrong"]:
            sample[at] = rng.choice(wrong)
    return dict(sorted(sample.items()))
