"""Every figure of docs/photographs.md.

    python -m benchmarks.gqa DIR WORK > results/gqa.json

DIR has GQA's `programs.json`, `val_questions.json`, `val_sceneGraphs.json` and `images`. The runs
go in WORK, and those that are there already are not repeated.
"""

import argparse
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxvqa
from benchmarks.commands import JAXVQA, measure, print_record, trained
from jaxvqa import cli
from jaxvqa.data.datasets import chunks
from jaxvqa.data.files.gqa import program_of
from jaxvqa.errors import InputError
from jaxvqa.evaluation.breakdown import Breakdown
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.evaluation.metrics import measure as measure_predictions
from jaxvqa.models.parsers.chart.batching import padded
from jaxvqa.models.parsers.chart.inside import IMPOSSIBLE
from jaxvqa.models.parsers.families import architecture_for
from jaxvqa.models.photographs import FITTED
from jaxvqa.models.photographs.reranking import prior
from jaxvqa.storage.files import cache_folder, file_digest, read_json
from jaxvqa.storage.weights import Weights, load_weights, shipped_parser
from jaxvqa.symbolic.programs import to_nodes
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.worlds.gqa import WORLD

LONGER = "length >= 6"
SEEDS, STEPS = (0, 1, 2), 3000  # on that split
CONFIGS = {"chart": "chart:gqa", "lstm": "nsvqa:gqa"}
_BATCH = 32


def converted(path: Path) -> float:
    records, count = read_json(path).values(), 0
    for record in records:
        with contextlib.suppress(InputError):
            count += program_of(record) is not None
    return count / len(records)


def derivable(weights: Weights, examples: Sequence[Example]) -> list[bool]:
    """Whether the chart has any derivation of each program from its question."""
    parser = architecture_for(weights.config["model"], weights.metadata, weights.config["world"])
    score = jax.jit(lambda params, *batch: parser.bind(params).target_log_probs(*batch))
    encoded = {}
    for at, example in enumerate(examples):
        words = parser.encode(text := example.question.text)
        program = parser.restated_program(text, flat_program(example.question, WORLD) or ())
        with contextlib.suppress(InputError):
            encoded[at] = words, parser.abstract.target(program, len(words))
    found = np.zeros(len(examples), bool)
    for batch in chunks(sorted(encoded, key=lambda at: max(map(len, encoded[at]))), _BATCH):
        columns = zip(*(encoded[at] for at in np.resize(batch, _BATCH)), strict=True)
        arrays = [
            padded(rows, 1 << max(4, max(map(len, rows)) - 1).bit_length()) for rows in columns
        ]
        found[batch] = np.asarray(score(weights.params, *arrays))[: len(batch)] > IMPOSSIBLE / 2
    return found.tolist()


def halves(examples: Sequence[Example], graphs: Path) -> dict[str, list[Example]]:
    """Every other image, by its id, is for tuning. Only totals were seen of the rest."""
    tuning = set(sorted(map(int, read_json(graphs)))[::2])
    return {
        name: [e for e in examples if (e.question.image_index in tuning) == (name == "tuning")]
        for name in ("tuning", "reporting")
    }


def blind(parser: jaxvqa.Parser, counts: Any, examples: Sequence[Example]) -> list[Prediction]:
    """The commonest answer in training to such a program."""
    programs = parser.parse([example.question.text for example in examples])
    priors = (prior(to_nodes(p, WORLD), counts) if len(p) > 1 else {} for p in programs)
    return [Prediction(next(iter(each), None)) for each in priors]


def scored(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
    breakdown = Breakdown()
    for example, prediction in zip(examples, predictions, strict=True):
        breakdown.add(example.question, prediction.answer == example.question.answer)
    return measure_predictions(examples, predictions) | breakdown.overall.to_json()


def answers(folder: Path, work: Path) -> dict[str, Any]:
    questions, graphs = folder / "val_questions.json", folder / "val_sceneGraphs.json"
    sources = {"graphs": (graphs, None), "photographs": (None, folder / "images")}
    parsers = {name: jaxvqa.Parser.load(work / name) for name in CONFIGS}
    parsers["shipped"] = jaxvqa.Parser.load(world=WORLD)
    counts, record = load_weights(work / "chart").metadata[FITTED]["counts"], dict[str, Any]()
    for source, files in sources.items():
        for half, examples in halves([*jaxvqa.read_examples(questions, *files)], graphs).items():
            predictions = {name: [*each.predict(examples)] for name, each in parsers.items()}
            predictions["blind"] = blind(parsers["chart"], counts, examples)
            scores = {name: scored(examples, each) for name, each in predictions.items()}
            record.setdefault(source, {})[half] = scores
    return record


def longer_programs(questions: Path, work: Path) -> dict[str, Any]:
    if not (split := work / "longer").exists():
        flags = [f"--questions={questions}", f"--held_out={LONGER}", f"--output={split}"]
        measure([*JAXVQA, "split", *flags], cache_folder())
    manifest = read_json(split / "manifest.json")
    record = {"held_out": LONGER, "splits": manifest["splits"], "division": manifest["division"]}
    for name, config in CONFIGS.items():
        flags = [f"--config={config}", f"--benchmark={split}", f"--config.supervised.steps={STEPS}"]
        record[name] = {
            f"seed{seed}": trained(work / f"longer_{name}{seed}", *flags, f"--config.seed={seed}")
            for seed in SEEDS
        }
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    folder, work = (args := parser.parse_args()).folder, args.work
    questions = folder / "programs.json"
    images = {"chart": [f"--images={folder / 'images'}"], "lstm": []}
    record: dict[str, Any] = {
        name: trained(work / name, f"--config={config}", f"--questions={questions}", *images[name])
        for name, config in CONFIGS.items()
    }
    derived = derivable(load_weights(work / "chart"), list(jaxvqa.read_examples(questions)))
    record |= {"converted": converted(questions), "derivable": float(np.mean(derived))}
    record["shipped_sha256"] = file_digest(shipped_parser(for_photographs=True))
    print_record(record | answers(folder, work) | {"longer": longer_programs(questions, work)})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
