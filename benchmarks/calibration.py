"""Fits how much each kind of doubt weighs in the shipped parser's confidence.

python -m benchmarks.calibration --data=DIR

It writes jaxvqa/pretrained/calibration.json. DIR holds humans/{tuning,scenes}.json. The fit is a
logistic regression on those and on generated questions, each with a base of its own.
"""

import argparse
import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.optimize

import data_pipelines
import jaxvqa
from data_pipelines.questions.everyday import misfits
from jaxvqa import cli
from jaxvqa.models.parsers.chart import calibration
from jaxvqa.storage.files import file_digest, write_json
from jaxvqa.storage.weights import SHIPPED_PARSER

GENERATED, MISFITS, SEED = 4000, 200, 0
GENERATED_WEIGHT = 0.05  # of one generated question, beside one of a person's
# People's questions have few wrong answers to learn from, so each weight is drawn towards this.
PRIOR, PRIOR_SPREAD = 1.0, 1.0
# A user should hear of these even if such answers are mostly right, so they weigh at least that.
ALWAYS_SAID = ("unknown", "foreign", "skipped", "passed_over", "unmatched", "several")


def generated() -> Iterator[jaxvqa.Example]:
    """Validation questions, and then misfits, to which any answer counts as wrong."""
    data = jaxvqa.load_config("chart:everyday_varied", {"data.val_size": GENERATED}).data
    examples = list(data_pipelines.generate(data_pipelines.define_splits(data)["val"], Path()))
    yield from examples
    rng = random.Random(SEED)
    for example in itertools.islice(examples, MISFITS):
        yield jaxvqa.Example(jaxvqa.Question(misfits.sample(rng), 0), example.scene)


def observed(parser: jaxvqa.Parser, examples: Sequence[jaxvqa.Example]) -> np.ndarray:
    """For each question that got an answer: its amount of each doubt, and whether it was right."""
    pairs = zip(examples, parser.predict(examples, warn=False), strict=True)
    return np.array(
        [
            [
                *(p.evidence.get(kind, 0) for kind in calibration.KINDS),
                p.answer == e.question.answer,
            ]
            for e, p in pairs
            if p.answer is not None
        ]
    )


def fit(people: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The two bases, and then the weights, of which none may be negative."""

    def loss(x: np.ndarray) -> float:
        total = ((x[2:] - PRIOR) ** 2).sum() / (2 * PRIOR_SPREAD**2)
        for base, rows, weight in ((x[0], people, 1.0), (x[1], others, GENERATED_WEIGHT)):
            odds = base - rows[:, :-1] @ x[2:]
            total += weight * np.logaddexp(0, np.where(rows[:, -1], -odds, odds)).sum()
        return total

    bounds = [(None, None)] * 2 + [
        (PRIOR if k in ALWAYS_SAID else 0, None) for k in calibration.KINDS
    ]
    return scipy.optimize.minimize(loss, np.ones(len(bounds)), bounds=bounds).x


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--data", type=Path, required=True)
    flags.add_argument("--weights", type=Path, default=SHIPPED_PARSER)
    args = flags.parse_args()
    parser, humans = jaxvqa.Parser.load(args.weights), args.data / "humans"
    tuning = list(jaxvqa.read_examples(humans / "tuning.json", humans / "scenes.json"))
    rows = observed(parser, tuning), observed(parser, list(generated()))
    people, others, *weights = fit(*rows).round(3).tolist()
    record = {
        "base": {"people": people, "generated": others},
        "weights": dict(zip(calibration.KINDS, weights, strict=True)),
        "fitted_on": {"CLEVR-Humans' tuning questions": len(rows[0]), "generated": len(rows[1])},
        "parser": file_digest(args.weights),
        "seed": SEED,
    }
    write_json(calibration.FILE, record)


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
