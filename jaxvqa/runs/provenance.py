"""What a run was made from, beyond its config: the content of its files, and its test data."""

import functools
import itertools
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

from jaxvqa.config import flattened
from jaxvqa.data.files.gqa import world_of_files
from jaxvqa.data.files.questions import parse_questions, question_despite_program
from jaxvqa.data.image_folders import ImageFolder
from jaxvqa.data.real_clevr import TFDS_PREFIX, tfds_folder
from jaxvqa.errors import InputError
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.storage.digests import content_digest, folder_digest, value_digest
from jaxvqa.storage.files import file_digest
from jaxvqa.symbolic.clevr import CLEVR

_PATH_KEYS = (
    *("data.templates", "data.test_templates", "data.clevr", "model.pretrained"),
    *("files.questions", "files.scenes", "files.images", "files.benchmark", "init.weights"),
)
_SAMPLE = 20  # examples, which with its length tell a split from any other


def input_paths(config: Mapping[str, Any]) -> list[Path]:
    """The files and folders that a config names."""
    return [Path(value) for key, value in flattened(config).items() if key in _PATH_KEYS and value]


def input_digests(config: Mapping[str, Any]) -> dict[str, str]:
    """The digest of each thing that a config names and does not hold, under a name for it."""
    digests = data_digests(config)
    if source := config.get("model", {}).get("pretrained"):
        digests["pretrained_model"] = HubCheckpoint(source).whole_digest()[:16]
    return digests


def data_digests(config: Mapping[str, Any]) -> dict[str, str]:
    files = config.get("files") or {}  # whose questions and scenes have digests in the config
    images = {"images": _images_digest(files)[:16]} if files.get("images") else {}
    if files.get("questions") or files.get("benchmark"):
        return images
    data = config.get("data", {})
    paths = {key: Path(data[key]) for key in ("templates", "test_templates") if data.get(key)}
    folders = {}
    if (clevr := data.get("clevr", "")).startswith(TFDS_PREFIX):
        folders["tfds_clevr"] = tfds_folder(clevr)
    elif clevr:
        paths["clevr"] = Path(clevr, "scenes")
        if data.get("image_size", True):  # a scene encoder has no such key, and reads images
            folders["clevr_images"] = Path(clevr, "images")
    digests = {key: file_digest(path)[:16] for key, path in paths.items() if path.exists()}
    return images | digests | {key: folder_digest(path)[:16] for key, path in folders.items()}


def _images_digest(files: Mapping[str, Any]) -> str:
    if not files["questions"]:
        return folder_digest(Path(files["images"]))
    folder = ImageFolder(Path(files["images"]))
    world = world_of_files(files["questions"]) or CLEVR
    read = parse_questions(
        files["questions"], functools.partial(question_despite_program, world=world)
    )
    questions = (question for question, _ in read)
    used = (folder.find(each, f"question {each.question_index}") for each in questions)
    return content_digest(dict.fromkeys(used))


def digests_of_tests(splits: Mapping[str, Any]) -> dict[str, str]:
    def digest(data: Any) -> str:
        questions = (example.question for example in itertools.islice(data, _SAMPLE))
        sample = [len(data), *((each.text, each.answer) for each in questions)]
        return value_digest(sample)[:16]

    return {name: digest(data) for name, data in splits.items() if name.startswith("test")}


def check_same_data(config: Mapping[str, Any]) -> None:
    """Refuses to make a run's splits again from files that have changed since it was trained."""
    then = config.get("sha256_of", {})
    if changed := [
        name for name, now in data_digests(config).items() if then.get(name, now) != now
    ]:
        raise InputError(
            f"this model's {' and '.join(changed).replace('_', ' ')} have changed since it was "
            "trained; to test it on the new ones, pass --questions or --benchmark"
        )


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
