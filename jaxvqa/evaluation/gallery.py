"""A picture of what each value picks out: a row of crops about objects that were read so."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxvqa.data.images import Pixels
from jaxvqa.symbolic.scenes import Scene

_CROPS, _SIDE, _GAP, _LABEL = 12, 56, 3, 170
_REACH = 0.13  # from a crop's centre to its edge, as a share of the picture's shorter side
_LEAST_REACH = 12  # pixels
_FONT = ImageFont.load_default(15)


def draw_gallery(scenes: Sequence[Scene], image_of: Callable[[int], Pixels]) -> Image.Image:
    """The objects are drawn at random, and not by their confidence, so mistakes show too."""
    world, rng = scenes[0].world, random.Random(0)
    rows = [(attribute, v) for attribute, values in world.attributes.items() for v in values]
    step = _SIDE + _GAP
    sheet = Image.new("RGB", (_LABEL + _CROPS * step, _GAP + len(rows) * step), "white")
    objects = [(at, item) for at, scene in enumerate(scenes) for item in scene.objects]
    for row, (attribute, value) in enumerate(rows):
        found = [(at, item.centre) for at, item in objects if item[attribute] == value]
        label, top = f"{attribute}: {value}\n{len(found)} found", _GAP + row * step
        ImageDraw.Draw(sheet).multiline_text((2 * _GAP, top + 10), label, "black", _FONT)
        for column, (at, centre) in enumerate(rng.sample(found, min(len(found), _CROPS))):
            image = Image.fromarray(image_of(at))
            reach = max(_REACH * min(image.size), _LEAST_REACH)
            corners = np.tile(centre or (0, 0), 2) + reach * np.array([-1, -1, 1, 1])
            crop = image.crop(corners.round().tolist()).resize((_SIDE, _SIDE))
            sheet.paste(crop, (_LABEL + column * step, top))
    return sheet
