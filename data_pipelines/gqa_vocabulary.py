"""Derives the vocabulary of GQA's world from training questions with programs and answers.

python -m data_pipelines.gqa_vocabulary QUESTIONS --source="GQA's balanced testdev questions"

It leaves out the images that `jaxvqa train` would hold out of that file for testing.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxvqa.data.files.gqa_programs import Call, aligned
from jaxvqa.data.files.questions import parse_questions
from jaxvqa.data.user_files import read_examples, split_by_scene
from jaxvqa.symbolic.declarations import snake_case, spaced
from jaxvqa.worlds.gqa import likeness, vocabulary, words


class _Tally:
    def __init__(self) -> None:
        self.names, self.verbs = Counter[str](), Counter[str]()
        self.attributes = defaultdict[str, Counter[str]](Counter)
        self.covers = defaultdict[str, set[str]](set)

    def add(self, record: dict[str, Any]) -> None:
        program, answer = aligned(record["question"], record["semantic"]), record["answer"].lower()
        for step in record["semantic"]:
            self._add_attributes(step)
        for call in program.walk():
            self._add_call(call)
        if program.operator == "query" and program.value != "name":
            self.attributes[program.value][answer] += 1
        elif program.operator == "query" or record["semantic"][-1]["operation"] == "choose name":
            self.names[answer] += 1
            self._add_category(program.inputs[0].inputs[0], answer)

    def _add_attributes(self, step: dict[str, Any]) -> None:
        verb, _, attribute = step["operation"].partition(" ")
        is_of_one = len(step["dependencies"]) == 1 and attribute not in ("rel", "name")
        if verb in ("filter", "verify", "choose") and is_of_one:
            values = step["argument"].strip().lower().removeprefix("not(").removesuffix(")")
            self.attributes[spaced(snake_case(attribute)) or vocabulary.UNTYPED].update(
                values.split("|")
            )

    def _add_call(self, call: Call) -> None:
        if call.operator in ("relate", "converse"):
            self.verbs[likeness.relation(call.value).verb] += 1
        elif call.operator.startswith("filter_") and call.said:
            self._cover(call.said, call.value)
            self.names[call.value] += call.operator == "filter_name"

    def _add_category(self, objects: Call, answer: str) -> None:
        while objects.operator.startswith("filter_"):
            if objects.operator == "filter_name":
                self._cover(objects.value, answer)
            (objects,) = objects.inputs

    def _cover(self, said: str, own: str) -> None:
        if likeness.form(said) != likeness.form(own) and _is_a_name(said):
            self.covers[likeness.form(said)].add(likeness.form(own))


def _is_a_name(name: str) -> bool:
    return name not in words.POINTING and likeness.form(name) not in words.ANYTHING


def _commonest_first(counts: Counter[str]) -> list[str]:
    return sorted(filter(None, +counts), key=lambda word: (-counts[word], word))


def derive(records: Iterable[dict[str, Any]]) -> dict[str, Any]:
    tally = _Tally()
    for record in records:
        tally.add(record)
    names = (n for n in _commonest_first(tally.names) if _is_a_name(n) and n not in words.PRONOUNS)
    return {
        "names": list(names),
        "attributes": {k: _commonest_first(v) for k, v in sorted(tally.attributes.items())},
        "verbs": _commonest_first(tally.verbs),
        "covers": {said: sorted(own) for said, own in sorted(tally.covers.items())},
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("questions", type=Path)
    flags.add_argument("--source", required=True, help="what the file is, for the credit")
    args = flags.parse_args()
    tested = split_by_scene(read_examples(args.questions, world="gqa")).get("test", ())
    held_out = {example.question.id for example in tested}
    records = parse_questions(args.questions, lambda record, _: record)
    derived = derive(record for record in records if record["id"] not in held_out)
    credit = f"Derived from {args.source} (Hudson and Manning, 2019; CC BY 4.0)."
    rows = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in ({"credit": credit} | derived).items())
    vocabulary.FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
