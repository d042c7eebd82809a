"""The shipped models on people's questions, on CLEVR's and CLOSURE's, and on long chains.

python -m benchmarks.everyday --data=DIR > results/everyday.json

DIR holds humans/{tuning,reporting,scenes}.json and wording.tsv, clevr/{scenes,images},
templates/closure and questions/. Only totals are printed, so the reporting half stays unread.
"""

import argparse
import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import data_pipelines
import jaxvqa
from benchmarks.closure import closure_tests
from benchmarks.commands import print_record
from jaxvqa import cli
from jaxvqa.evaluation.metrics import measure
from jaxvqa.storage.files import file_digest
from jaxvqa.storage.weights import SHIPPED_PARSER, load_weights
from jaxvqa.symbolic.clevr import CLEVR

CHAINS = {"large_scenes": "test_50hop_strict", "question_first": "test_50hop_strict"}
CHAINS |= {"mixed": "test_10hop"}
_CIPHER = {word: f"{word[::-1]}o" for value in CLEVR.attribute_of for word in CLEVR.forms(value)}
_VALUE = re.compile(rf"\b({'|'.join(_CIPHER)})(s?)\b")
CIPHERED = jaxvqa.World(
    {name: [_CIPHER[value] for value in values] for name, values in CLEVR.attributes.items()},
    CLEVR.relations,
    {
        _CIPHER[value]: [_CIPHER[word] for word in others]
        for value in CLEVR.attribute_of
        if (others := CLEVR.forms(value)[1:])
    },
)


def humans(data: Path, weights: Path) -> dict[str, Any]:
    results: dict[str, Any] = {}
    images = data / "clevr/images/train"
    for half in ("tuning", "reporting"):
        examples = list(
            jaxvqa.read_examples(data / f"humans/{half}.json", data / "humans/scenes.json")
        )
        pictured = [
            dataclasses.replace(example, image=path.read_bytes())
            for example in examples
            if (path := images / str(example.question.image_filename)).is_file()
        ]
        results |= jaxvqa.evaluate(weights, {half: examples, f"{half}_pictured": pictured})[
            "splits"
        ]
        results |= jaxvqa.evaluate(weights, {f"{half}_pixels": pictured}, pixels=True)["splits"]
    return results | what_does_the_work(examples, data, weights)


def what_does_the_work(
    reporting: list[jaxvqa.Example], data: Path, weights: Path
) -> dict[str, Any]:
    parser = jaxvqa.Parser.load(weights)
    lines = (data / "humans/wording.tsv").read_text("utf-8").splitlines()
    in_view = {_plain(line.partition("\t")[0]) for line in lines}
    as_parsed = list(parser.predict(reporting, warn=False, doubt=False))
    listed = [e for e, p in zip(reporting, as_parsed, strict=True) if _in_listed_words(p)]
    parts = {
        "reporting_new": [e for e in reporting if _plain(e.question.text) not in in_view],
        "reporting_listed": listed,
        "reporting_in_cipher": list(map(in_cipher, listed)),
    }
    results = jaxvqa.evaluate(weights, parts)["splits"]
    return results | {"reporting_as_parsed": measure(reporting, as_parsed)}


def _plain(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def _in_listed_words(prediction: jaxvqa.Prediction) -> bool:
    """Whether CLEVR's world lists the word for each of its values; it has no "gold" or "round"."""
    anchored = prediction.parse.to_json() if prediction.parse else []
    words = (each["word"] for each in anchored if each["operator"].startswith("filter_"))
    return all(_VALUE.fullmatch(word) for word in words)


def in_cipher(example: jaxvqa.Example) -> jaxvqa.Example:
    """The same question about the same scene, in a world whose words are all made up."""
    assert example.scene
    text = _VALUE.sub(lambda word: _CIPHER[word[1]] + word[2], example.question.text.lower())
    answer = _CIPHER.get(str(example.question.answer), example.question.answer)
    objects = tuple(
        jaxvqa.SceneObject.of(
            {name: _CIPHER[item[name]] for name in CLEVR.attributes}, position=item.position
        )
        for item in example.scene.objects
    )
    return jaxvqa.Example(
        dataclasses.replace(example.question, text=text, answer=answer),
        dataclasses.replace(example.scene, objects=objects, world=CIPHERED),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--weights", type=Path, default=SHIPPED_PARSER)
    args = parser.parse_args()

    def read(name: str) -> Iterable[jaxvqa.Example]:
        scenes = args.data / "clevr/scenes/CLEVR_val_scenes.json"
        return jaxvqa.read_examples(args.data / f"questions/{name}.json", scenes)

    splits = {name: read(name) for name in ("clevr_generated", "clevr_official")}
    splits |= closure_tests(args.data / "templates/closure")
    names = ("clevr_math_generated", "authors_remove", "authors_subtraction_set")
    chains = {name: read(name) for name in names}
    for name, split in CHAINS.items():
        config = jaxvqa.load_config(f"chart:{name}", {"data.test_size": 100})
        defined = data_pipelines.define_splits(config.data)[split]
        chains[f"{name}_{split}"] = data_pipelines.generate(defined, Path())
    print_record(
        {
            "weights": file_digest(args.weights),
            "seed": load_weights(args.weights).config["seed"],
            "humans": humans(args.data, args.weights),
            "templates": jaxvqa.evaluate(args.weights, splits)["splits"],
            "changes": jaxvqa.evaluate(args.weights, chains)["splits"],
        }
    )


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
