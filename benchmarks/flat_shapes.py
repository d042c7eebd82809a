"""Flat shapes at 64×64, as a user's files: `python -m benchmarks.flat_shapes DIR`."""

import argparse
import dataclasses
import itertools
import math
import random
from pathlib import Path

from PIL import Image, ImageDraw

import jaxvqa
from data_pipelines import define_splits
from data_pipelines.splits.generation import generate_about
from jaxvqa.data.files.questions import question_to_json
from jaxvqa.data.files.scenes import write_scenes
from jaxvqa.storage.files import write_json
from jaxvqa.storage.json_records import write_records

WORLD = jaxvqa.World(
    {
        "size": ["little", "big"],
        "color": ["crimson", "orange", "teal", "navy", "white"],
        "shape": ["disc", "square", "triangle", "cross"],
    },
    relations=["left", "above"],
    name="flat",
)
SIDE, _OVERSAMPLING = 64, 4
_RADII = {"little": 4.5, "big": 7.5}


def sample(index: int, rng: random.Random) -> jaxvqa.Scene:
    """Two to five objects, which do not touch."""
    objects, count = list[jaxvqa.SceneObject](), rng.randint(2, 5)
    for _ in range(200):
        fields = {name: rng.choice(values) for name, values in WORLD.attributes.items()}
        radius = _RADII[fields["size"]]
        x, y = (round(rng.uniform(radius + 1, SIDE - radius - 1), 1) for _ in "xy")
        gaps = (math.dist((x, y), o.centre or ()) - radius - _RADII[o["size"]] for o in objects)
        if len(objects) < count and min(gaps, default=9) > 2:
            objects.append(jaxvqa.SceneObject.of(fields, pixel_coords=(x, y, 0)))
    centres = [item.centre or (0, 0) for item in objects]
    relationships = {
        name: tuple(
            tuple(at for at, other in enumerate(centres) if other[axis] < own[axis])
            for own in centres
        )
        for axis, name in enumerate(WORLD.relations)
    }
    name = f"{index}.png"
    return jaxvqa.Scene(
        tuple(objects), index, name, stated_relationships=relationships, world=WORLD
    )


def draw(scene: jaxvqa.Scene) -> Image.Image:
    pen = ImageDraw.Draw(image := Image.new("RGB", (SIDE * _OVERSAMPLING,) * 2, "#909090"))
    for item in scene.objects:
        x, y = (_OVERSAMPLING * at for at in item.centre or ())
        reach = _OVERSAMPLING * _RADII[item["size"]]
        if item.shape == "disc":
            pen.circle((x, y), reach, item.color)
        elif item.shape == "cross":
            for wide, tall in itertools.permutations((reach, reach / 3)):
                pen.rectangle((x - wide, y - tall, x + wide, y + tall), item.color)
        else:
            pen.regular_polygon(
                (x, y, 1.1 * reach), 4 if item.shape == "square" else 3, 0, item.color
            )
    return image.reduce(_OVERSAMPLING)


def write(folder: Path, images: int = 1500, questions_each: int = 20) -> None:
    """`world.json`, `questions.json`, `scenes.json` and `images`."""
    rng = random.Random(0)
    scenes = [sample(index, rng) for index in range(images)]
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for scene in scenes:
        draw(scene).save(folder / "images" / f"{scene.image_filename}")
    data = jaxvqa.load_config("chart:clevr", {"data.world": WORLD, "data.depths": (0, 0, 1)}).data
    split = dataclasses.replace(define_splits(data)["train"], size=images * questions_each)
    examples = generate_about(split, lambda: ((scene, None) for scene in scenes))
    records = (question_to_json(example.question) for example in examples)
    write_records(folder / "questions.json", "questions", records, {})
    write_scenes(folder / "scenes.json", scenes, {})
    write_json(folder / "world.json", WORLD.to_json())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write(parser.parse_args().folder)
