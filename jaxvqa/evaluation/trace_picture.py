"""A picture of a scene's objects, and of each step of a question."""

import itertools
import math
import textwrap
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageEnhance, ImageFont

from jaxvqa.data import camera
from jaxvqa.data.images import Pixels
from jaxvqa.symbolic.clevr import FIGURE, PAINT, SHINY
from jaxvqa.symbolic.executor import Step
from jaxvqa.symbolic.scenes import DIRECTIONS, Scene, SceneObject, radii

PANEL = (camera.WIDTH, camera.HEIGHT)
REMOVED, CHOSEN = (255, 64, 48), (90, 255, 140)
BOX_COLORS = ("#5aff8c", "#ffd83d", "#5cd3ff", "#ff9ce6", "#ffa552", "#c3b1ff", "#f0f0f0")
_COLUMNS = 2
_GAP, _LINE = 8, 19
_LETTERS = 60  # in a line of a caption
_LABEL_LETTERS = 32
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


class _Box(NamedTuple):
    sides: tuple[int, int, int, int]  # left, top, right and bottom in a panel
    label: str
    color: str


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
    Objects that have a `box` and no position, as in a photograph, are boxed and labelled instead.
    The first panel then shows only those that some step names.
    A header gives the `question`, the `answer` and the `doubts`, which by default are the scene's.
    """
    placed = any(item.position or item.pixel_coords for item in scene.objects)
    is_boxed = scene.world.is_open or (not placed and any(item.box for item in scene.objects))
    if image is not None and is_boxed:
        cells = _cells_of_boxes(image, scene, steps)
    else:
        cells = _cells_of_rings(image, scene, steps)
    rows = [cells[start : start + _COLUMNS] for start in range(0, len(cells), _COLUMNS)]
    tops = np.cumsum([_GAP, *(max(cell.height for cell in row) + _GAP for row in rows)]).tolist()
    sheet = Image.new("RGB", (len(rows[0]) * (PANEL[0] + _GAP) + _GAP, tops[-1]), "white")
    for top, row in zip(tops, rows, strict=False):
        for column, cell in enumerate(row):
            sheet.paste(cell, (_GAP + column * (PANEL[0] + _GAP), top))
    return _with_header(sheet, question, answer, scene.doubts if doubts is None else doubts)


def _cells_of_rings(image: Pixels | None, scene: Scene, steps: Sequence[Step]) -> list[Image.Image]:
    in_image = image is not None and all(item.pixel_coords for item in scene.objects)
    backdrop, spots = _photograph(image, scene) if image is not None and in_image else _plan(scene)
    before = set(range(len(spots)))
    cells = [_captioned(_marked(backdrop, spots, before, before), _legend(scene, before))]
    for number, step in enumerate(steps, 1):
        before = set(step.present)
        after = set(step.hop.remaining) if step.hop else before
        repainted = dict(step.hop.repainted) if step.hop else {}
        chosen = set(repainted if step.hop else step.objects)
        for index, name in repainted.items():
            _tint(backdrop, spots[index], scene.objects[index], name)
        panel = _marked(backdrop, spots, before, after, chosen)
        cells.append(_captioned(panel, _caption(number, step)))
    return cells


def _cells_of_boxes(image: Pixels, scene: Scene, steps: Sequence[Step]) -> list[Image.Image]:
    """An object keeps its colour from panel to panel. One without a box is the whole picture."""
    height, width, _ = image.shape
    backdrop = _fitted(image, reducing_gap=3)
    scales = np.tile(np.divide(backdrop.size, (width, height)), 2)
    last = np.tile(backdrop.size, 2) - 1
    named = list(dict.fromkeys(index for step in steps for index in step.objects))
    boxes = {}
    for index, color in zip(named, itertools.cycle(BOX_COLORS)):
        corners = np.clip(scales * (scene.objects[index].box or (0, 0, width, height)), 0, last)
        left, top, right, bottom = corners.round().astype(int).tolist()
        sides = (min(left, right), min(top, bottom), max(left, right), max(top, bottom))
        boxes[index] = _Box(sides, f"{index} {scene.names[index]}", color)

    overview = _boxed(backdrop, list(boxes.values()))
    cells = [_captioned(overview, _legend(scene, named) if named else [])]
    for number, step in enumerate(steps, 1):
        chosen = [boxes[index] for index in step.objects]
        lit = ImageEnhance.Brightness(backdrop).enhance(0.45)
        for box in chosen:
            lit.paste(backdrop.crop(box.sides), box.sides)
        cells.append(_captioned(_boxed(lit, chosen), _caption(number, step)))
    return cells


def _caption(number: int, step: Step) -> list[str]:
    amount = f"{len(step.hop.remaining)} left" if step.hop else f"{len(step.objects)} found"
    notes = ", ".join([step.value or amount, *step.open_changes])
    return textwrap.wrap(f"{number}. {step.description} ({notes})", _LETTERS)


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


def _legend(scene: Scene, shown: Collection[int]) -> list[str]:
    entries = [
        f"{index}  {name}" + ("" if item.confidence is None else f"  {item.confidence:.2f}")
        for index, (item, name) in enumerate(zip(scene.objects, scene.names, strict=True))
        if index in shown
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


def _boxed(backdrop: Image.Image, boxes: Sequence[_Box]) -> Image.Image:
    """No label covers another. One that finds no room is cut to its number, or left out."""
    # Labels may stand beside or below a narrow picture.
    panel = Image.new("RGB", (PANEL[0], max(backdrop.height, 3 * _LINE)), "white")
    panel.paste(backdrop)
    draw, taken = ImageDraw.Draw(panel), np.zeros((panel.height, panel.width), bool)
    for box in boxes:
        draw.rectangle(box.sides, outline="black", width=4)
        draw.rectangle(box.sides, outline=box.color, width=3)
    for box in boxes:
        left, top, right, bottom = box.sides
        texts = textwrap.shorten(box.label, _LABEL_LETTERS, placeholder="..."), box.label.split()[0]
        for text, y, at_left in itertools.product(
            texts, (top - _LINE, bottom, top, bottom - _LINE), (True, False)
        ):
            width = min(math.ceil(_FONT.getlength(text)) + _GAP, panel.width)
            x = min(max(left if at_left else right + 1 - width, 0), panel.width - width)
            room = taken[y : y + _LINE, x : x + width]
            if 0 <= y <= panel.height - _LINE and not room.any():
                room[:] = True
                draw.rectangle((x, y, x + width - 1, y + _LINE - 1), box.color)
                draw.text((x + _GAP // 2, y + _LINE // 2), text, "black", _FONT, "lm")
                break
    return panel


def _fitted(image: Pixels, reducing_gap: float | None = None) -> Image.Image:
    """With its longer side as long as a panel is wide."""
    height, width, _ = image.shape
    scale = PANEL[0] / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return Image.fromarray(image).resize(size, reducing_gap=reducing_gap)


def _photograph(image: Pixels, scene: Scene) -> tuple[Image.Image, list[_Spot]]:
    left, top, right, bottom = scene.frame or (0, 0, None, None)
    height, width, _ = (image := image[top:bottom, left:right]).shape
    scale = PANEL[0] / max(width, height)
    backdrop, spots = _fitted(image), []
    for item in scene.objects:
        x, y, depth = item.pixel_coords or (0, 0, 0)
        radius = (
            1.45
            * radii(scene.world)[item.size]
            * camera.FOCAL_LENGTH
            / max(depth, 5)
            * backdrop.width
            / PANEL[0]
        )
        spots.append(_Spot((x - left) * scale, (y - top) * scale, radius))
    return backdrop, spots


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
