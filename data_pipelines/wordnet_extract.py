"""Extracts what jaxvqa needs of WordNet 3.0, whose files Debian's `wordnet-base` has.

python -m data_pipelines.wordnet_extract /usr/share/wordnet
"""

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxvqa.worlds.wordnet import FILE

# WordNet's files: tops, animal, artifact, body, food, location, object, person, plant, substance.
_VISIBLE = {3, 5, 6, 8, 13, 15, 17, 18, 20, 27}
_ARTIFACT = 6
_ALSO_VISIBLE = ("color", "shape", "people", "vegetation", "sign", "animal_group", "sport")
_WORD = re.compile(r"[a-z]{2,}(?:[_-][a-z]+)?|[a-z]-[a-z]+")


def _lines(path: Path) -> Iterator[list[str]]:
    for line in path.read_text("ascii").splitlines():
        if not line.startswith(" "):
            yield line.partition("|")[0].split()


def _index(folder: Path, part: str) -> dict[str, tuple[list[str], bool]]:
    """Each word's synsets, the commonest first, and whether a corpus ever had the word."""
    found = {}
    for word, _, count, *rest in _lines(folder / f"index.{part}"):
        if _WORD.fullmatch(word):
            found[word] = rest[-int(count) :], rest[-int(count) - 1] != "0"
    return found


def _noun_synsets(folder: Path) -> dict[str, tuple[int, list[str], list[str]]]:
    """Each one's lexicographer file, words and hypernyms. Proper names are left out."""
    found = {}
    for offset, file, _, count, *rest in _lines(folder / "data.noun"):
        end = 2 * int(count, 16)
        pointers = list(zip(rest[end + 1 :: 4], rest[end + 2 :: 4], strict=True))
        if all(symbol != "@i" for symbol, _ in pointers):
            found[offset] = int(file), rest[:end:2], [to for by, to in pointers if by == "@"]
    return found


def _nouns(folder: Path) -> dict[str, Any]:
    index, synsets = _index(folder, "noun"), _noun_synsets(folder)
    roots = {offset for word in _ALSO_VISIBLE for offset in index[word][0][:2]}
    numbers: dict[str, int] = {}
    parents: list[list[int]] = []

    def is_under_root(offset: str) -> bool:
        return offset in roots or any(map(is_under_root, synsets.get(offset, ("", "", ()))[2]))

    def is_visible(offset: str, word: str) -> bool:
        file, words, _ = synsets.get(offset, (0, (), ()))
        is_proper = file != _ARTIFACT and "-" not in word and word.title() in words
        return not is_proper and (file in _VISIBLE or is_under_root(offset))

    def number(offset: str) -> int:
        if offset not in numbers:
            above = [number(parent) for parent in synsets[offset][2] if parent in synsets]
            numbers[offset] = len(parents)
            parents.append(above)
        return numbers[offset]

    nouns = {}
    for word, (offsets, is_attested) in index.items():
        senses = [number(offset) for offset in offsets if is_visible(offset, word)]
        if senses or is_attested:
            nouns[word.replace("_", " ")] = senses
    return {"nouns": nouns, "hypernyms": parents}


def extract(folder: Path) -> dict[str, Any]:
    numbers: dict[str, int] = {}
    adjectives = {
        word.replace("_", " "): [numbers.setdefault(each, len(numbers)) for each in offsets[:2]]
        for word, (offsets, _) in _index(folder, "adj").items()
    }
    header = (folder / "data.noun").read_text("ascii").splitlines()
    return {
        "licence": " ".join(line[5:].strip() for line in header if line.startswith(" ")),
        **_nouns(folder),
        "adjectives": adjectives,
        "verbs": [word for word in _index(folder, "verb") if word.isalpha()],
        "singulars": {form: word for form, word, *_ in _lines(folder / "noun.exc")},
        "stems": {form: word for form, word, *_ in _lines(folder / "verb.exc") if form.isalpha()},
    }


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path, help="the folder with data.noun")
    text = json.dumps(extract(flags.parse_args().folder), separators=(",", ":"))
    FILE.write_bytes(gzip.compress(text.encode(), mtime=0))
