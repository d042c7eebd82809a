"""Finds the image that a question or a scene names, among the files in and below a folder."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from jaxvqa.data.images import image_number
from jaxvqa.errors import InputError
from jaxvqa.storage.files import IMAGE_SUFFIXES
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene

_CLEVR_NAME = re.compile(r"CLEVR_(train|val|test)\w*_\d+")


class ImageFolder:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder of images")
        self._folder = folder
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_number: dict[int, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob("[!.]*")):
            if path.suffix.lower() in IMAGE_SUFFIXES:
                self._by_stem[path.stem].append(path)
                if (number := image_number(path)) is not None:
                    self._by_number[number].append(path)

    def find(self, item: Question | Scene, who: str) -> Path:
        """By its `image_filename`, or else by the number that ends a file's name."""
        if item.image_filename:
            found = self._named(PureWindowsPath(item.image_filename))  # splits at either slash
        else:
            found = [
                path for path in self._by_number[item.image_index] if _may_be(path, item.split)
            ]
        if len(found) != 1:
            name = item.image_filename or " ".join(
                filter(None, [item.split, f"image {item.image_index}"])
            )
            cause = f"could be {found[0]} or {found[1]}" if found else "is missing"
            raise InputError(f"{self._folder}: {who} is about {name}, which {cause}")
        return found[0]

    def _named(self, wanted: PureWindowsPath) -> list[Path]:
        """Of the files with that stem, those whose paths agree with most of the end of this one."""

        def agreement(path: Path) -> tuple[int, bool]:
            parts = path.relative_to(self._folder).parts
            pairs = [*zip(reversed(parts), reversed(wanted.parts), strict=False), ("", "/")]
            shared = next(n for n, (own, given) in enumerate(pairs) if own != given)
            return shared, shared == len(parts)

        files = self._by_stem[wanted.stem]
        best = max(map(agreement, files), default=None)
        return [path for path in files if agreement(path) == best]


def _may_be(path: Path, split: str | None) -> bool:
    """CLEVR numbers each split's images from zero."""
    named, wanted = _CLEVR_NAME.fullmatch(path.stem), re.match("train|val|test", split or "")
    return not (named and wanted) or named[1] == wanted[0]
