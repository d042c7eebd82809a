"""What a run's config names but does not hold: the content of its files, and its test data."""

import hashlib
import itertools
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

from jaxvqa.errors import InputError
from jaxvqa.storage.files import file_digest

_SAMPLE = 20  # examples, which with its length tell a split from any other


def input_digests(config: Mapping[str, Any]) -> dict[str, str]:
    """For each key of `data` that names a file or a folder, the digest of what is read there."""
    data = {} if "files" in config else config.get("data", {})
    paths = {
        key: Path(data[key]) for key in ("templates", "test_templates", "clevr") if data.get(key)
    }
    if "clevr" in paths:
        paths["clevr"] /= "scenes"
    return {key: file_digest(path)[:16] for key, path in paths.items() if path.exists()}


def digests_of_tests(splits: Mapping[str, Any]) -> dict[str, str]:
    def digest(data: Any) -> str:
        questions = (example.question for example in itertools.islice(data, _SAMPLE))
        sample = [len(data), *((each.text, each.answer) for each in questions)]
        return hashlib.sha256(ascii(sample).encode()).hexdigest()[:16]

    return {name: digest(data) for name, data in splits.items() if name.startswith("test")}


def check_same_tests(config: Mapping[str, Any], splits: Mapping[str, Any]) -> None:
    """Refuses to pass off the splits that a config defines as those that its run was given."""
    if (then := config.get("tested_on")) is None:
        return
    if not all(isinstance(data, Sized) for data in splits.values()):
        return  # looking at a single pass would use it up
    now = digests_of_tests(splits)
    if not then or any(now.get(name) != digest for name, digest in then.items()):
        raise InputError(
            "this model's test splits cannot be made from its config: they were its caller's own, "
            "or their files have changed; pass --questions or --benchmark"
        )
