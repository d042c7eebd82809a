"""The splits that a config's `data` section defines."""

import dataclasses

from ml_collections import ConfigDict

from data_pipelines.questions.families import FAMILIES, NESTING
from data_pipelines.questions.instantiation import Rules
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.sources import SceneSource
from data_pipelines.splits.held_out import held_out_of, held_out_test
from data_pipelines.splits.split import GRAMMARS, Split
from jaxvqa.errors import InputError, check_choice
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import world_of

MAX_HOPS = 200
MAX_DEPTH = 30
MAX_QUESTIONS = 100_000_000


def define_splits(data: ConfigDict) -> dict[str, Split]:
    """The splits of a config's `data` section: "train", "val" and those that begin with "test"."""
    world = world_of({"data": data})
    attributes = data.attributes or tuple(world.attributes)
    _check(data, world)
    held_out, palette = held_out_of(data, attributes, world), data.held_out_of == "palette"
    in_questions, in_scenes = (held_out, ()) if data.held_out_of == "questions" else ((), held_out)
    rules = Rules(attributes, data.synonyms, data.strict, in_questions, balanced=data.balanced)
    nests = data.family in NESTING and not data.templates
    questions = {
        # Templates replace the family, which then must not change the name of the split.
        "family": "removal" if data.family in NESTING and not nests else data.family,
        "hops": data.hops,
        "templates": data.templates,
        "depths": data.depths if nests else (),
        "side": "train" if data.divergent else "",
    }

    def split(partition: str) -> Split:
        usual = data.min_objects, data.max_objects
        fewest, most = (partition == "test" and data.test_objects) or usual
        sampler = SceneSampler(data.seed, partition, fewest, most, in_scenes, (), palette, world)
        scenes = SceneSource(sampler, data.image_size, data.clevr)
        return Split(data[f"{partition}_size"], scenes, rules, **questions)

    test = split("test")
    splits = {"train": dataclasses.replace(split("train"), shots=data.shots), "val": split("val")}
    if held_out or data.divergent or data.test_templates:
        splits |= {"test_iid": test, "test_held_out": held_out_test(test, data)}
    elif data.templates or data.family in (*GRAMMARS, *NESTING):
        splits["test"] = test
    else:
        strict = dataclasses.replace(rules, strict=True)
        for hops in data.test_hops:
            splits[f"test_{hops}hop"] = dataclasses.replace(test, hops=(hops,))
        for hops in data.strict_test_hops:
            splits[f"test_{hops}hop_strict"] = dataclasses.replace(test, hops=(hops,), rules=strict)
    return splits


def _check(data: ConfigDict, world: World) -> None:
    if world.is_open:
        raise InputError(
            f"scenes of the world {world.name} cannot be generated; `jaxvqa split` makes a "
            "benchmark of its own files"
        )
    check_choice("data.family", data.family, [*FAMILIES, *GRAMMARS])
    for name in ("templates", "test_templates", "held_out", "strict", "balanced", "divergent"):
        if data.family in GRAMMARS and data[name]:
            raise InputError(f"the {data.family} family takes no data.{name}")
    if data.divergent and data.test_templates:
        raise InputError("data.divergent divides one set of templates; drop data.test_templates")
    check_choice("data.held_out_of", data.held_out_of, ("questions", "scenes", "palette"))
    if not data.hops:
        raise InputError("data.hops must not be empty")
    for attribute in data.attributes:
        check_choice("data.attributes", attribute, world.attributes)
    depths = data.depths
    if not depths or not all(type(depth) is int and 0 <= depth <= MAX_DEPTH for depth in depths):
        raise InputError(f"data.depths are whole numbers from 0 to {MAX_DEPTH}, not {depths!r}")
    for hops in (*data.hops, *data.test_hops, *data.strict_test_hops):
        if type(hops) is not int or not 1 <= hops <= MAX_HOPS:
            raise InputError(f"hops must be whole numbers from 1 to {MAX_HOPS}, not {hops!r}")
    for name in ("train_size", "val_size", "test_size"):
        if not 1 <= data[name] <= MAX_QUESTIONS:
            raise InputError(f"data.{name} must be at least 1, and at most {MAX_QUESTIONS:,}")
    if data.shots and not (data.held_out and data.held_out_of == "questions"):
        raise InputError("data.shots needs something that is held out of the questions")
    for name, meaning in (("image_size", "width, height"), ("test_objects", "fewest, most")):
        pair = data[name]
        if pair and (len(pair) != 2 or not all(type(n) is int and n > 0 for n in pair)):
            raise InputError(f"data.{name} is () or ({meaning}), not {pair!r}")
