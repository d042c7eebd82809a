"""What the self-contained HTML pages share. Users' text stays text in them."""

import base64
import hashlib
import io
from collections.abc import Callable
from importlib import resources
from typing import Any

import jinja2
from PIL import Image

from jaxvqa.data.images import Pixels, pixels_of
from jaxvqa.symbolic.clevr import CLEVR, FIGURE, PAINT, SHINY
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.scenes import Scene


def render_page(template: str, script: str | None = None, **values: Any) -> str:
    """`script` names a file beside the templates, which is then the only code that may run."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.globals["icon_style"] = _icon_style
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    if script:
        code = resources.files(__package__).joinpath(script).read_text(encoding="utf-8")
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        values |= {"script": code, "script_digest": digest}
    return pages.get_template(template).render(**values)


def _icon_style(name: str) -> tuple[str, str] | None:
    """The classes and paint of an icon for one of CLEVR's objects. Others are shown by name."""
    kind = name.split()
    if tuple(map(CLEVR.attribute_of.get, kind)) != tuple(CLEVR.attributes):
        return None
    size, color, material, shape = kind
    return f"{size} {FIGURE[shape]}{' shiny' if material == SHINY else ''}", PAINT[color]


def thumbnail(
    example: Example, draw: Callable[[Scene], Pixels | None] = lambda _: None
) -> str | None:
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
