"""Puts questions to a hub model, keeps each reply as it comes, and scores them."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import tqdm

from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.errors import InputError, os_errors
from jaxvqa.evaluation.breakdown import Breakdown
from jaxvqa.evaluation.metrics import measure
from jaxvqa.models.hub_model import HubModel
from jaxvqa.scoring.answer_keys import AnswerVocabulary
from jaxvqa.scoring.prediction_records import PredictionRecord
from jaxvqa.scoring.scores import Verdict, judge
from jaxvqa.storage.files import PathLike, read_bytes, write_text
from jaxvqa.storage.outputs import check_outputs
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.world import World

Line = dict[str, Any]
Key = tuple[str | None, int]  # a question's split and index
Sources = Mapping[str, Callable[[], Iterable[Example]]]  # each split is read twice


def evaluate_hub_model(
    model: HubModel | str, benchmark: PathLike, predictions: PathLike, split: str | None = None
) -> dict[str, Any]:
    """Runs a vision-language model on a benchmark's test splits, and returns what `evaluate` does.

    Args:
        model: a `HubModel`, or its name.
        benchmark: a folder that `jaxvqa generate` wrote.
        predictions: the JSON Lines file to write. Replies that it already has are not asked again.
        split: the one split to run.
    """
    folder = BenchmarkFolder(benchmark)
    sources = {
        name: lambda name=name: folder.examples(name, images=True) for name in folder.chosen(split)
    }
    model = HubModel(model) if isinstance(model, str) else model
    return run(model, sources, Path(predictions), folder.world)


def run(model: HubModel, sources: Sources, path: Path, world: World) -> dict[str, Any]:
    """Replies gather in `PATH.partial`, so that `path` is never mistaken for a finished run."""
    partial = path.with_name(path.name + ".partial")
    check_outputs([path], [model.name])
    with _claimed(path):
        lines = _earlier_lines(path, model.settings) | _earlier_lines(partial, model.settings)
        # A first pass finds a missing image, or another benchmark's replies, before hours go by.
        known = [_reply_to(e, lines, path) for read in sources.values() for e in read()]
        if None in known:
            write_text(partial, "".join(map(_text, lines.values())))
            _ask_the_rest(model, sources, lines, partial, len(known), known.count(None))
        write_text(path, "".join(map(_text, lines.values())))
        partial.unlink(missing_ok=True)
    scored = _scored(sources, lines, world)
    return model.settings | {"input": "pixels", "predictions": str(path)} | scored


@contextlib.contextmanager
def _claimed(path: Path) -> Iterator[None]:
    lock = path.with_name(f".{path.name}.lock")
    try:
        with os_errors(f"cannot write {path}"):
            lock.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock, timeout=0):
            try:
                yield
            finally:
                lock.unlink(missing_ok=True)
    except filelock.Timeout:
        raise InputError(f"another run is writing {path}") from None


def _earlier_lines(path: Path, settings: Mapping[str, Any]) -> dict[Key, Line]:
    if not path.exists():
        return {}
    *whole, last = read_bytes(path).split(b"\n")
    lines = {}
    # The last line of a run that was killed may be torn.
    for text in filter(bytes.strip, whole if path.suffix == ".partial" else [*whole, last]):
        try:
            line = json.loads(text)
            lines[line["split"], line["question_index"]] = line
            differing = [name for name, value in settings.items() if line[name] != value]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} holds something else; choose other --predictions") from None
        for name in differing:
            raise InputError(
                f"{path} was made with {name} {line[name]!r}, not {settings[name]!r}; "
                "choose other --predictions"
            )
    return lines


def _asked(example: Example) -> Line:
    question = example.question
    return {
        "split": question.split,
        "question_index": question.question_index,
        "question": question.text,
        "image_sha256": hashlib.sha256(example.image or b"").hexdigest()[:16],
    }


def _reply_to(example: Example, lines: Mapping[Key, Line], path: Path) -> Line | None:
    line = lines.get((example.question.split, example.question.question_index))
    if line and any(line.get(name) != value for name, value in _asked(example).items()):
        raise InputError(
            f"{path} has a reply to another question {line['question_index']}, or about another "
            "image; choose other --predictions"
        )
    return line


def _ask_the_rest(
    model: HubModel, sources: Sources, lines: dict[Key, Line], partial: Path, total: int, left: int
) -> None:
    with tqdm.tqdm(desc=model.name, total=total, initial=total - left, unit="question") as bar:
        for example in (each for read in sources.values() for each in read()):
            if _reply_to(example, lines, partial):
                continue
            reply = model.reply(example)
            said = {"response": reply.text, "finish_reason": "length" if reply.cut_off else "stop"}
            truth = {"ground_truth": example.question.answer}
            line: Line = _asked(example) | truth | said | model.settings
            with os_errors(f"cannot write {partial}"), partial.open("a", encoding="utf-8") as file:
                file.write(_text(line))
            lines[line["split"], line["question_index"]] = line
            bar.update()


def _text(line: Line) -> str:
    return json.dumps(line) + "\n"


def _scored(sources: Sources, lines: Mapping[Key, Line], world: World) -> dict[str, Any]:
    splits, breakdown = {}, Breakdown()
    asked = {name: [example.question for example in read()] for name, read in sources.items()}
    vocabulary = AnswerVocabulary((q for each in asked.values() for q in each), world)
    for name, questions in asked.items():
        found = []
        for question in questions:
            line = lines[question.split, question.question_index]
            record = PredictionRecord(None, line["response"], fields=line)
            verdict = (
                Verdict(question, "missing")
                if question.answer is None
                else judge(question, record, vocabulary)
            )
            found.append(Prediction(verdict.found))
            breakdown.add(question, verdict.status == "correct")
        splits[name] = measure(map(Example, questions), found)
        pairs = zip(questions, found, strict=True)
        splits[name]["unparsed"] = sum(q.answer is not None and p.answer is None for q, p in pairs)
    return {"splits": splits, **breakdown.to_json()}
