"""What the self-contained HTML pages share. They run no script, and users' text stays text."""

import base64
import io
from collections.abc import Callable
from typing import Any

import jinja2
from PIL import Image

from jaxvqa.data.images import Pixels, pixels_of
from jaxvqa.symbolic.clevr import CLEVR, FIGURE, PAINT, SHINY
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.scenes import Scene


def render_page(template: str, **values: Any) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.globals["icon_style"] = _icon_style
    return pages.get_template(template).render(**values)


def _icon_style(name: str) -> tuple[str, str] | None:
    """The classes and paint of an icon for one of CLEVR's objects. Others are shown by name."""
    kind = name.split()
    if tuple(map(CLEVR.attribute_of.get, kind)) != tuple(CLEVR.attributes):
        return None
    size, color, material, shape = kind
    return f"{size} {FIGURE[shape]}{' shiny' if material == SHINY else ''}", PAINT[color]


def thumbnail(example: Example, draw: Callable[[Scene], Pixels | None]) -> str | None:
    """A small JPEG, in base 64, of the example's image or else of its scene as drawn."""
    if example.image:
        pixels = pixels_of(example)
    elif example.scene and (drawn := draw(example.scene)) is not None:
        pixels = drawn
    else:
        return None
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((360, 240))
    image.save(buffer, "JPEG", quality=85)
    return base64.b64encode(buffer.getvalue()).decode()
