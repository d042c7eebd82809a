"""A picture of a scene's objects, and of each step of a question."""

import itertools
import math
import textwrap
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from jaxvqa.data import camera
from jaxvqa.data.images import Pixels
from jaxvqa.symbolic.clevr import FIGURE, PAINT, SHINY
from jaxvqa.symbolic.executor import Step
from jaxvqa.symbolic.scenes import DIRECTIONS, Scene, SceneObject, radii

PANEL = (camera.WIDTH, camera.HEIGHT)
REMOVED, CHOSEN = (255, 64, 48), (90, 255, 140)
_COLUMNS = 2
_GAP, _LINE = 8, 19
_LETTERS = 60  # in a line of a caption
_FONT = ImageFont.load_default(15)
_HEADING = ImageFont.load_default(20)
_HEADER_LINES = 8  # of the question, of the answer or of one doubt
_UNPAINTED, _DOUBT = "#d8d8d8", "#9a3c00"


class _Spot(NamedTuple):
    x: float
    y: float
    radius: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        x, y, radius = self
        return (x - radius, y - radius, x + radius, y + radius)


def draw_trace(
    image: Pixels | None,
    scene: Scene,
    steps: Sequence[Step] = (),
    *,
    question: str | None = None,
    answer: object = None,
    doubts: Sequence[str] | None = None,
) -> Image.Image:
    """A panel of the numbered objects, then one for each of a trace's `steps`.

    What a step describes is ringed, what it removes is crossed out, and what is gone is dimmed.
    Without an image, or without `pixel_coords`, the objects are drawn from above.
    A header gives the `question`, the `answer` and the `doubts`, which by default are the scene's.
    """
    in_image = image is not None and all(item.pixel_coords for item in scene.objects)
    backdrop, spots = _photograph(image, scene) if image is not None and in_image else _plan(scene)
    before = set(range(len(spots)))
    cells = [_captioned(_marked(backdrop, spots, before, before), _legend(scene))]
    for number, step in enumerate(steps, 1):
        before = set(step.present)
        after = set(step.hop.remaining) if step.hop else before
        repainted = dict(step.hop.repainted) if step.hop else {}
        chosen = set(repainted if step.hop else step.objects)
        amount = f"{len(after)} left" if step.hop else f"{len(chosen)} found"
        caption = f"{step.description} ({', '.join([step.value or amount, *step.open_changes])})"
        for index, name in repainted.items():
            _tint(backdrop, spots[index], scene.objects[index], name)
        lines = textwrap.wrap(f"{number}. {caption}", _LETTERS)
        cells.append(_captioned(_marked(backdrop, spots, before, after, chosen), lines))

    rows = [cells[start : start + _COLUMNS] for start in range(0, len(cells), _COLUMNS)]
    tops = np.cumsum([_GAP, *(max(cell.height for cell in row) + _GAP for row in rows)]).tolist()
    sheet = Image.new("RGB", (len(rows[0]) * (PANEL[0] + _GAP) + _GAP, tops[-1]), "white")
    for top, row in zip(tops, rows, strict=False):
        for column, cell in enumerate(row):
            sheet.paste(cell, (_GAP + column * (PANEL[0] + _GAP), top))
    return _with_header(sheet, question, answer, scene.doubts if doubts is None else doubts)


def _with_header(
    sheet: Image.Image, question: str | None, answer: object, doubts: Sequence[str]
) -> Image.Image:
    facts = {"Question": question, "Answer": answer}
    entries = [(f"{k}: {v}", "black", _HEADING) for k, v in facts.items() if v is not None]
    entries += [(f"Doubt: {reason}", _DOUBT, _FONT) for reason in doubts]
    if not entries:
        return sheet
    lines = [
        (line, color, font)
        for text, color, font in entries
        for line in _wrapped(text, font, sheet.width - 2 * _GAP)
    ]
    heights = (_LINE + _GAP if font is _HEADING else _LINE for _, _, font in lines)
    tops = list(itertools.accumulate(heights, initial=_GAP))
    page = Image.new("RGB", (sheet.width, tops[-1] + sheet.height), "white")
    page.paste(sheet, (0, tops[-1]))
    for top, (line, color, font) in zip(tops, lines, strict=False):
        ImageDraw.Draw(page).text((_GAP, top), line, color, font)
    return page


def _wrapped(
    text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width: int
) -> list[str]:
    """Lines that fit in `width` pixels; a very long text is cut short."""
    letters = width // 7
    while True:
        lines = textwrap.wrap(text, letters, max_lines=_HEADER_LINES, placeholder=" ...")
        if all(font.getlength(line) <= width for line in lines):
            return lines
        letters = letters * 9 // 10


def _legend(scene: Scene) -> list[str]:
    entries = [
        f"{index}  {name}" + ("" if item.confidence is None else f"  {item.confidence:.2f}")
        for index, (item, name) in enumerate(zip(scene.objects, scene.names, strict=True))
    ]
    if any(_FONT.getlength(entry) > PANEL[0] / 2 for entry in entries):
        return [line for entry in entries for line in textwrap.wrap(entry, _LETTERS)]
    half = math.ceil(len(entries) / 2)
    return ["\t".join(entries[row::half]) for row in range(half)] or ["no objects"]


def _captioned(panel: Image.Image, lines: Sequence[str]) -> Image.Image:
    cell = Image.new("RGB", (PANEL[0], panel.height + _GAP // 2 + _LINE * len(lines)), "white")
    cell.paste(panel)
    draw = ImageDraw.Draw(cell)
    for row, line in enumerate(lines):
        for column, text in enumerate(line.split("\t")):
            place = (column * PANEL[0] // 2, panel.height + _GAP // 2 + row * _LINE)
            draw.text(place, text, "black", _FONT)
    return cell


def _tint(backdrop: Image.Image, spot: _Spot, was: SceneObject, name: str) -> None:
    for color in (set(name.split()) & ImageColor.colormap.keys()) - {was.color}:
        paint = ImageColor.getrgb(_paint(color))[:3]
        ImageDraw.Draw(backdrop, "RGBA").ellipse(spot.box, (*paint, 190))


def _paint(color: str | None) -> str:
    name = (color or "").replace(" ", "")
    return PAINT.get(name) or (name if name in ImageColor.colormap else _UNPAINTED)


def _marked(
    backdrop: Image.Image,
    spots: Sequence[_Spot],
    before: set[int],
    after: set[int],
    chosen: Collection[int] = (),
) -> Image.Image:
    panel = backdrop.copy()
    draw = ImageDraw.Draw(panel, "RGBA")
    for index, spot in enumerate(spots):
        if index not in after:
            draw.ellipse(spot.box, (118, 118, 118, 70 if index in before else 225))
    for index, spot in enumerate(spots):
        if index in after:
            ringed = index in chosen
            draw.ellipse(spot.box, outline=CHOSEN if ringed else "white", width=4 if ringed else 1)
            draw.text(
                spot[:2], str(index), "white", _FONT, "mm", stroke_width=2, stroke_fill="black"
            )
        elif index in before:
            left, top, right, bottom = spot._replace(radius=0.7 * spot.radius).box
            draw.ellipse(spot.box, outline=REMOVED, width=2)
            draw.line((left, top, right, bottom), REMOVED, 3)
            draw.line((left, bottom, right, top), REMOVED, 3)
    return panel


def _photograph(image: Pixels, scene: Scene) -> tuple[Image.Image, list[_Spot]]:
    left, top, right, bottom = scene.frame or (0, 0, None, None)
    height, width, _ = (image := image[top:bottom, left:right]).shape
    scale = PANEL[0] / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    spots = []
    for item in scene.objects:
        x, y, depth = item.pixel_coords or (0, 0, 0)
        radius = (
            1.45
            * radii(scene.world)[item.size]
            * camera.FOCAL_LENGTH
            / max(depth, 5)
            * size[0]
            / PANEL[0]
        )
        spots.append(_Spot((x - left) * scale, (y - top) * scale, radius))
    return Image.fromarray(image).resize(size), spots


def _plan(scene: Scene) -> tuple[Image.Image, list[_Spot]]:
    """The floor from above with the camera at the bottom, or a grid if positions are unknown."""
    count = len(scene.objects)
    positions = np.array([item.position for item in scene.objects if item.position]).reshape(-1, 3)
    if len(positions) == count:
        places = positions @ np.array([DIRECTIONS["right"], DIRECTIONS["front"]]).T
    else:
        grid = np.stack(np.divmod(np.arange(count), math.ceil(math.sqrt(1.5 * count)))[::-1], 1)
        places = 2.2 * (grid - grid.max(0) / 2)
    scale = (np.array(PANEL) / 2 / (np.abs(places).max(0, initial=2.0) + 1.2)).min()
    backdrop = Image.new("RGB", PANEL, (170, 170, 170))
    spots = []
    for item, (x, y) in zip(scene.objects, places * scale + np.array(PANEL) / 2, strict=True):
        radius = max(radii(scene.world)[item.size] * scale, 2)
        _draw_symbol(ImageDraw.Draw(backdrop), item, _Spot(x, y, radius))
        spots.append(_Spot(x, y, 1.45 * radius))
    return backdrop, spots


def _draw_symbol(draw: ImageDraw.ImageDraw, item: SceneObject, spot: _Spot) -> None:
    paint, (left, top, right, bottom) = _paint(item.color), spot.box
    if (figure := FIGURE.get(item.shape or "", "disc")) == "square":
        draw.rectangle(spot.box, paint, "black")
    elif figure == "disc":
        draw.ellipse(spot.box, paint, "black")
    else:
        lid = 0.6 * spot.radius
        draw.ellipse((left, bottom - lid, right, bottom), paint, "black")
        draw.rectangle((left, top + lid / 2, right, bottom - lid / 2), paint)
        draw.ellipse((left, top, right, top + lid), paint, "black")
    if item.material == SHINY:
        shift = 0.5 * spot.radius
        draw.ellipse(_Spot(spot.x + shift, spot.y - shift, 0.2 * spot.radius).box, "white")
