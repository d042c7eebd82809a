"""Each model's wrong answers, with the shortcuts that would give the same answers."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.files.questions import scene_of
from jaxvqa.evaluation.shortcuts import Mistake, shortcut_answers
from jaxvqa.replies.mentions import wanted_for
from jaxvqa.scoring.scores import Score, Verdict

MAX_DIAGNOSED = 1000  # for a model and a split; a share of 1,000 is accurate to about 0.03


class Case(NamedTuple):
    position: int  # of the question in its split
    verdict: Verdict
    mistake: Mistake | None  # None unless the answer is wrong, and the question's program runs


def wrong_answers(
    folder: BenchmarkFolder, split: str, scores: Mapping[str, Score]
) -> dict[str, list[Case]]:
    """By model: all its wrong answers on a split, or a seeded sample of `MAX_DIAGNOSED`."""
    count = len(next(iter(scores.values())).verdicts)
    # One order for all the models, so that their samples overlap and share the work.
    order = random.Random(0).sample(range(count), count)
    chosen = {
        name: sorted([at for at in order if score.verdicts[at].status == "wrong"][:MAX_DIAGNOSED])
        for name, score in scores.items()
    }
    asked = {at: scores[name].verdicts[at].question for name in chosen for at in chosen[name]}
    path = folder.scenes_file(split)
    scenes = folder.scenes(split, {question.image_index for question in asked.values()})
    shortcuts = {at: shortcut_answers(q, scene_of(q, scenes, path)) for at, q in asked.items()}

    def case(at: int, verdict: Verdict) -> Case:
        truth, found = verdict.question.answer, verdict.found
        assert truth is not None and found is not None
        if (given := shortcuts[at]) is None:
            return Case(at, verdict, None)
        return Case(at, verdict, Mistake(found, given, truth, wanted_for(truth, folder.world)))

    return {name: [case(at, scores[name].verdicts[at]) for at in chosen[name]] for name in chosen}
