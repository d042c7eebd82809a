"""Gathers a training set by picture, and refuses what cannot be learned from."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import tqdm

from jaxvqa.data.images import Pixels, pixels_of
from jaxvqa.errors import InputError, located
from jaxvqa.models.concepts.batches import Annotation, Labels, Picture
from jaxvqa.models.concepts.frames import Framing
from jaxvqa.models.concepts.plans import plan_of
from jaxvqa.symbolic.programs import terms_of
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

MAX_OBJECTS = 100
_SPARE = 4  # proposals beyond the most objects that a scene is known to have
_MEASURED = 50  # pictures whose sizes decide the frame's


def by_picture(examples: Iterable[Example]) -> list[list[Example]]:
    groups: dict[bytes, list[Example]] = {}
    for example in examples:
        if example.image is None:
            number = example.question.question_index
            raise InputError(f"question {number} has no image; pass --images")
        groups.setdefault(example.image, []).append(example)
    return list(groups.values())


def check_answer(question: Question, world: World) -> None:
    answer, known = question.answer, {None, "yes", "no", *world.answers.values()}
    if not isinstance(answer, int) and answer not in known:
        raise InputError(
            f"question {question.question_index}: its answer, {answer!r}, is no value of the "
            f"world {world.name}"
        )


def most_objects(groups: Sequence[Sequence[Example]], least: int, from_scenes: bool) -> int:
    """The proposals that the network needs. Only a plain count tells of a scene's size."""
    if from_scenes:
        known = [len(group[0].required_scene().objects) for group in groups]
    else:
        asked = (example.question for group in groups for example in group)
        counts = (q.answer for q in asked if q.program and q.program[-1].operator == "count")
        known = [each for each in counts if isinstance(each, int)]
    return min(max(least, max(known, default=0) + _SPARE), MAX_OBJECTS)


def pictures_of(
    groups: Sequence[Sequence[Example]], world: World, most: int, longest: int, from_scenes: bool
) -> tuple[list[Picture], Framing]:
    """Unless `from_scenes`, this reads only each example's program, answer and image."""
    plan = functools.cache(functools.partial(plan_of, world=world, most=most))

    def plans(group: Sequence[Example]) -> Iterator:
        for question in (example.question for example in group):
            with located(f"question {question.question_index}"):
                if not question.program or question.answer is None:
                    raise InputError("it needs an answer, and a well-typed program")
                yield plan(question.program, question.answer)

    sizes = (_size(pixels_of(group[0])) for group in groups[:_MEASURED])
    framing, pictures = Framing.of(sizes, longest), []
    for group in tqdm.tqdm(groups, "preparing pictures", leave=False, disable=None, delay=2):
        frame = framing.frame(pixels := pixels_of(group[0]))
        if from_scenes:
            annotation = _annotation(group[0].required_scene(), framing, _size(pixels), most)
            pictures.append(Picture(frame, annotation=annotation))
        else:
            pictures.append(Picture(frame, list(plans(group))))
    return pictures, framing.standardising([picture.frame for picture in pictures])


def unasked(groups: Sequence[Sequence[Example]], world: World, from_scenes: bool) -> list[str]:
    """The attributes and relations of which training says nothing."""
    told = set[str]()
    for group in groups:
        if from_scenes:
            scene = group[0].required_scene()
            told |= {a for a in world.attributes if any(item[a] for item in scene.objects)}
            told |= set(scene.relationships or ())
            continue
        for node in {node for example in group for node in example.question.program or ()}:
            terms = node.values if node.operator == "filter_not" else terms_of(node, world)
            told |= {world.attribute_of[term] for term in terms}
            told |= set(node.values) if node.operator in ("relate", "converse") else set()
            told.add(node.operator.removeprefix("query_"))
    return [name for name in (*world.attributes, *world.relations) if name not in told]


def _size(pixels: Pixels) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def _annotation(scene: Scene, framing: Framing, size: tuple[int, int], most: int) -> Annotation:
    world, count = scene.world, len(scene.objects)
    if count > most:
        raise InputError(f"scene {scene.image_index} has {count} objects; the limit is {most}")
    columns = [(attribute, v) for attribute, values in world.attributes.items() for v in values]
    places, values = np.zeros((most, 2), np.float32), np.zeros((most, len(columns)), np.float32)
    for at, item in enumerate(scene.objects):
        if (centre := item.centre) is None or not all(
            -0.5 <= c / s <= 1.5 for c, s in zip(centre, size, strict=True)
        ):
            raise InputError(
                f"scene {scene.image_index}: object {at} needs `pixel_coords` or a `box`, in the "
                f"pixels of its {size[0]}×{size[1]} image; or leave out --scenes"
            )
        places[at] = framing.places(np.array(centre), size)
        values[at] = [item[attribute] == value for attribute, value in columns]
    relations = np.full((len(world.relations), most, most), -1, np.int8)
    for pairs, name in zip(relations, world.relations, strict=True):
        for own, subjects in enumerate((scene.relationships or {}).get(name, ())):
            pairs[:count, own] = np.isin(range(count), subjects)
            pairs[own, own] = -1
    exists = (np.arange(most) < count).astype(np.float32)
    return Annotation(Labels(exists, places, values), relations)
