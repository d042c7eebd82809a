"""From a few lines of config to the examples of each split."""

import dataclasses
import hashlib
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ml_collections import ConfigDict

from data_pipelines.fingerprints import stable_repr
from data_pipelines.questions.everyday import sentences
from data_pipelines.questions.families import FAMILIES
from data_pipelines.questions.instantiation import Rejected, Rules, instantiate
from data_pipelines.questions.templates import Template, read_templates, template_files
from data_pipelines.scene_sampler import Combination, SceneSampler
from data_pipelines.scene_sources import SceneAndImage, SceneSource
from jaxvqa.errors import InputError, check_choice
from jaxvqa.storage.files import file_digest
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.attributes import ATTRIBUTE_OF, ATTRIBUTES
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.operators import MAX_NUMBER
from jaxvqa.symbolic.questions import Answer, Example, Question

# Part of every dataset's name. Raise it when the same definition would give other examples.
GENERATOR_VERSION = 1
MAX_HOPS = 200
EVERYDAY = "everyday"  # the family that comes from a grammar, not from templates
_PLAIN_ANSWERS = {*range(MAX_NUMBER + 1), "yes", "no", *ATTRIBUTE_OF}
_TRIES_PER_SCENE = 40
_SCENES_PER_QUESTION = 250


@dataclasses.dataclass(frozen=True)
class Split:
    """Everything that a split's examples depend on."""

    size: int
    scenes: SceneSource
    rules: Rules = dataclasses.field(default_factory=Rules)
    family: str = "removal"
    hops: tuple[int, ...] = (1,)  # taken in turn
    templates: str = ""  # a file or folder that replaces `family` and `hops`
    shots: int = 0  # the first so many questions mention what `rules` excludes

    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{GENERATOR_VERSION} {stable_repr(self)}".encode())
        files = template_files(self.templates) if self.templates else []
        files += sentences.FILES if self.family == EVERYDAY else []
        for path in [*files, *self.scenes.files()]:
            digest.update(file_digest(path).encode())
        return digest.hexdigest()[:16]


def define_splits(data: ConfigDict) -> dict[str, Split]:
    """The splits of a config's `data` section: "train", "val" and those that begin with "test"."""
    _check(data)
    held_out: tuple[Combination, ...] = data.held_out
    in_scenes = held_out if data.held_out_of == "scenes" else ()
    in_questions = held_out if data.held_out_of == "questions" else ()
    rules = Rules(data.attributes, data.synonyms, data.strict, excluded=in_questions)

    def split(partition: str) -> Split:
        objects = (partition == "test" and data.test_objects) or (
            data.min_objects,
            data.max_objects,
        )
        sampler = SceneSampler(data.seed, partition, objects[0], objects[1], in_scenes)
        scenes = SceneSource(sampler, data.image_size, data.clevr)
        size = data[f"{partition}_size"]
        return Split(size, scenes, rules, data.family, data.hops, data.templates)

    test = split("test")
    splits = {"train": dataclasses.replace(split("train"), shots=data.shots), "val": split("val")}
    if held_out:
        sampler = dataclasses.replace(test.scenes.sampler, excluded=(), required=held_out)
        splits["test_iid"] = test
        splits["test_held_out"] = dataclasses.replace(
            test,
            scenes=dataclasses.replace(test.scenes, sampler=sampler),
            rules=dataclasses.replace(rules, excluded=(), required=in_questions),
        )
    elif data.templates or data.family == EVERYDAY:
        splits["test"] = test
    else:
        strict = dataclasses.replace(rules, strict=True)
        for hops in data.test_hops:
            splits[f"test_{hops}hop"] = dataclasses.replace(test, hops=(hops,))
        for hops in data.strict_test_hops:
            splits[f"test_{hops}hop_strict"] = dataclasses.replace(test, hops=(hops,), rules=strict)
    return splits


def generate(split: Split, data_dir: Path) -> Iterator[Example]:
    """The split's examples. `data_dir` is where rendered images are kept, if it has any."""
    return pose_questions(split, lambda: split.scenes.shown(split.size, data_dir))


def pose_questions(
    split: Split, scenes: Callable[[], Iterable[SceneAndImage]]
) -> Iterator[Example]:
    """A question for each scene in turn, going round the scenes again if they run out.

    Templates and hop counts take turns too, so any prefix of a split is representative of it. A
    scene that cannot bear the question whose turn it is is passed over for that round.
    """
    templates = read_templates(split.templates) if split.templates else []
    sampler = split.scenes.sampler
    stream = _rounds(scenes)
    for index in range(split.size):
        # Seeded by the hops too, or a 2-hop test question would extend the 1-hop one.
        rng = random.Random(f"{sampler.seed}/{sampler.partition}/{split.hops}/question {index}")
        if split.family == EVERYDAY:
            yield _pose_everyday(index, stream, rng, answered=sampler.partition != "train")
            continue
        if not templates:
            template = FAMILIES[split.family](split.hops[index % len(split.hops)], rng)
        else:
            if index % len(templates) == 0:
                rng.shuffle(templates)
            template = templates[index % len(templates)]
        rules = split.rules
        if index < split.shots:
            rules = dataclasses.replace(rules, excluded=(), required=rules.excluded)
        yield _pose(template, index, stream, rules, rng)


def _rounds(scenes: Callable[[], Iterable[SceneAndImage]]) -> Iterator[SceneAndImage]:
    while True:
        empty = True
        for shown in scenes():
            empty = False
            yield shown
        if empty:
            raise InputError("there are no scenes that fit the split")


def _pose(
    template: Template,
    index: int,
    scenes: Iterator[SceneAndImage],
    rules: Rules,
    rng: random.Random,
) -> Example:
    rejections: Counter[str] = Counter()
    # A long template costs more to try, and a split that cannot be had must fail quickly.
    tries = max(2, min(_TRIES_PER_SCENE, 8 * _TRIES_PER_SCENE // len(template.nodes)))
    for scene, image in itertools.islice(scenes, _SCENES_PER_QUESTION):
        for _ in range(tries):
            try:
                text, program, answer = instantiate(template, scene, rules, rng)
            except Rejected as rejection:
                rejections[str(rejection)] += 1
                continue
            return _example(index, text, program, answer, (scene, image))
    causes = [f"{cause} ({count} times)" for cause, count in rejections.most_common(3)]
    raise InputError(
        f"the split cannot be satisfied: no question from {template.name} in "
        f"{_SCENES_PER_QUESTION} scenes. Attempts failed on {'; '.join(causes)}"
    )


def _pose_everyday(
    index: int, scenes: Iterator[SceneAndImage], rng: random.Random, answered: bool
) -> Example:
    """The grammar does not look at scenes, and many a description fits nothing in one.

    A parser can learn from such a question all the same, so only others need to be `answered`:
    with a count, "yes", "no" or a value, which is what scoring knows.
    """
    while True:
        text, program = sentences.sample(rng)
        for shown in itertools.islice(scenes, _TRIES_PER_SCENE):
            answer = try_execute(program, shown[0])
            if not answered or answer in _PLAIN_ANSWERS:
                return _example(index, text, program, answer, shown)


def _example(
    index: int, text: str, program: programs.Program, answer: Answer | None, shown: SceneAndImage
) -> Example:
    scene, hops = shown[0], len(programs.hop_positions(program)) or None
    about = (scene.image_filename, scene.split, hops)
    return Example(Question(text, scene.image_index, index, program, answer, *about), *shown)


def _check(data: ConfigDict) -> None:
    check_choice("data.family", data.family, [*FAMILIES, EVERYDAY])
    if data.family == EVERYDAY and (data.templates or data.held_out or data.strict):
        raise InputError("the everyday family takes no data.templates, held_out or strict")
    check_choice("data.held_out_of", data.held_out_of, ("questions", "scenes"))
    for name in ("hops", "attributes"):
        if not data[name]:
            raise InputError(f"data.{name} must not be empty")
    for attribute in data.attributes:
        check_choice("data.attributes", attribute, ATTRIBUTES)
    for combination in data.held_out:
        if not isinstance(combination, tuple) or not combination:
            raise InputError('data.held_out is a tuple of combinations, like (("red", "cube"),)')
        for value in combination:
            check_choice("data.held_out", value, ATTRIBUTE_OF)
            if data.held_out_of == "questions" and ATTRIBUTE_OF[value] not in data.attributes:
                raise InputError(f"data.held_out names {value!r}, but data.attributes rules it out")
        if len({ATTRIBUTE_OF[value] for value in combination}) < len(combination):
            raise InputError(f"data.held_out: no object can be {' and '.join(combination)}")
    for hops in (*data.hops, *data.test_hops, *data.strict_test_hops):
        if type(hops) is not int or not 1 <= hops <= MAX_HOPS:
            raise InputError(f"hops must be whole numbers from 1 to {MAX_HOPS}, not {hops!r}")
    for name in ("train_size", "val_size", "test_size"):
        if data[name] < 1:
            raise InputError(f"data.{name} must be at least 1")
    if data.shots and not (data.held_out and data.held_out_of == "questions"):
        raise InputError("data.shots needs a combination that is held out of the questions")
    for name, meaning in (("image_size", "width, height"), ("test_objects", "fewest, most")):
        pair = data[name]
        if pair and (len(pair) != 2 or not all(type(n) is int and n > 0 for n in pair)):
            raise InputError(f"data.{name} is () or ({meaning}), not {pair!r}")
