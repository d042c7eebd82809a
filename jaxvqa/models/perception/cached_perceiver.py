"""Examples as the scene encoder sees them."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator

from jaxvqa.data.images import pixels_of
from jaxvqa.errors import InputError
from jaxvqa.models.perception.perceiver import AnyPerceiver, Perceiver
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.clevr import CLEVR, looks_like_clevr
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World


def perceiver_for(world: World, encoder: PathLike | None = None) -> AnyPerceiver:
    if not encoder and not looks_like_clevr(world):
        raise InputError(
            f"the scene encoder sees only CLEVR's objects, not those of the world {world.name}; "
            "answer from annotated scenes, or train --config=concepts and pass that as --encoder"
        )
    perceiver = Perceiver.load(encoder)
    ours, theirs = (
        {name: set(values) for name, values in each.attributes.items()}
        for each in (perceiver.world, world)
    )
    if ours != theirs:
        raise InputError(
            f"{encoder} sees only the objects of the world {perceiver.world.name}, and not those "
            f"of {world.name}"
        )
    return perceiver


class CachedPerceiver:
    """Replaces annotated scenes with what the scene encoder sees. Each image is read once."""

    def __init__(self, encoder: PathLike | None = None, world: World = CLEVR) -> None:
        self._perceiver, self._world = perceiver_for(world, encoder), world
        self._seen: dict[bytes, Scene] = {}

    def look(self, examples: Iterable[Example]) -> Iterator[Example]:
        for example in examples:
            if (key := hashlib.sha256(example.image or b"").digest()) not in self._seen:
                (scene,) = self._perceiver.perceive([pixels_of(example)])
                self._seen[key] = dataclasses.replace(scene, world=self._world)
            yield dataclasses.replace(example, scene=self._seen[key])
