"""Puts questions to a language model, keeps each reply as it comes, and scores them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tqdm

from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.errors import InputError
from jaxvqa.evaluation.breakdown import Breakdown
from jaxvqa.evaluation.metrics import measure
from jaxvqa.models.hub_model import HubModel
from jaxvqa.models.language_model import LanguageModel
from jaxvqa.runs.prompting import TRAINING, Prompting, draw_shots
from jaxvqa.runs.reply_log import ReplyLog, open_log
from jaxvqa.scoring.answer_keys import AnswerVocabulary
from jaxvqa.scoring.prediction_records import PredictionRecord
from jaxvqa.scoring.scores import Verdict, judge
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.outputs import check_outputs
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.world import World

Sources = Mapping[str, Callable[[], Iterable[Example]]]  # each split is read more than once


def evaluate_hub_model(
    model: LanguageModel | str,
    benchmark: PathLike,
    predictions: PathLike,
    split: str | None = None,
    *,
    shots: int = 0,
    seed: int = 0,
    scene_as_text: bool = False,
) -> dict[str, Any]:
    """Runs a language model on a benchmark's test splits, and returns what `evaluate` does.

    Args:
        model: a `HubModel` or its name, or an `EndpointModel`.
        benchmark: a folder that `jaxvqa generate` or `jaxvqa split` wrote.
        predictions: the JSON Lines file to write. Replies that it already has are not asked again.
        split: the one split to run.
        shots: how many solved examples from the training split come before each question.
        seed: which examples those are.
        scene_as_text: shows each scene in words, in place of its image.
    """
    folder, images = BenchmarkFolder(benchmark), not scene_as_text
    sources = {name: lambda n=name: folder.examples(n, images) for name in folder.chosen(split)}
    if shots and TRAINING in sources:
        raise InputError(f"shots come from {TRAINING!r}, so they would give away its answers")
    solved = draw_shots(folder, shots, seed)
    model = HubModel(model) if isinstance(model, str) else model
    return run(model, sources, Path(predictions), folder.world, solved, scene_as_text)


def run(
    model: LanguageModel,
    sources: Sources,
    path: Path,
    world: World,
    shots: Sequence[Example] = (),
    scene_as_text: bool = False,
) -> dict[str, Any]:
    check_outputs([path], [model.name])
    prompting = Prompting(model.settings["prompt_template"], shots, scene_as_text)
    settings = model.settings | prompting.settings
    with open_log(path, settings) as log:
        _ask_the_rest(model, prompting, sources, log)
        log.finish()
    given = {"input": "scenes as text" if scene_as_text else "pixels", "predictions": str(path)}
    return settings | given | _scored(sources, log, world)


def _ask_the_rest(
    model: LanguageModel, prompting: Prompting, sources: Sources, log: ReplyLog
) -> None:
    def unanswered() -> Iterator[Example]:
        examples = (example for read in sources.values() for example in read())
        return (each for each in examples if not log.find(each.question, prompting.digest(each)))

    # A first pass finds a missing image, or another benchmark's replies, before hours go by.
    if not (left := sum(1 for _ in unanswered())):
        return
    replies = model.replies((each, prompting.conversation(each)) for each in unanswered())
    try:
        # The delay spares a run that fails at once from showing a bar.
        bar = tqdm.tqdm(replies, model.name, left, unit="question", delay=1)
        for example, reply in bar:
            said = {"response": reply.text, "finish_reason": "length" if reply.cut_off else "stop"}
            log.add(example.question, prompting.digest(example) | said)
            left -= 1
    except InputError as error:
        if not log.partial.exists():
            raise
        question = next(unanswered()).question
        raise InputError(
            f"{error}\nEvery reply so far is kept in {log.partial}. The same command asks the "
            f"remaining {left}, from question {question.id or question.question_index}."
        ) from error


def _scored(sources: Sources, log: ReplyLog, world: World) -> dict[str, Any]:
    splits, breakdown = {}, Breakdown()
    asked = {name: [Example(e.question, e.scene) for e in read()] for name, read in sources.items()}
    vocabulary = AnswerVocabulary((e.question for each in asked.values() for e in each), world)
    for name, examples in asked.items():
        verdicts = [_verdict(example, log, vocabulary) for example in examples]
        for verdict in verdicts:
            breakdown.add(verdict.question, verdict.status == "correct")
        splits[name] = measure(examples, [Prediction(v.found, v.program) for v in verdicts])
        splits[name]["unparsed"] = sum(verdict.status == "unparsed" for verdict in verdicts)
    return {"splits": splits, **breakdown.to_json()}


def _verdict(example: Example, log: ReplyLog, vocabulary: AnswerVocabulary) -> Verdict:
    if (question := example.question).answer is None:
        return Verdict(question, "missing")
    line = log.lines[question.split, question.question_index]
    record = PredictionRecord(None, line["response"], fields=line)
    return judge(question, record, vocabulary, scene_of=lambda _: example.scene)
