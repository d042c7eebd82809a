"""Reading images as people save them."""

import io
import os
import re
import struct
import threading
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from jaxtyping import Int, UInt8
from PIL import ExifTags, Image, ImageOps

from jaxvqa.errors import InputError, os_errors
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.questions import Example

Pixels = UInt8[np.ndarray, "height width 3"]
ImageSource = PathLike | bytes | np.ndarray

MAX_PIXELS = 70_000_000  # cameras sold as 50 or 64 megapixels have a few more
FLOOR_GRAY = (118, 117, 116)
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP")
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that exchange width and height
_WARNING_FILTERS = threading.Lock()  # they are global, and images are decoded on many threads


def read_image(path: PathLike) -> Pixels:
    """The upright RGB pixels of a file. Transparent parts show the gray of CLEVR's floor."""
    with os_errors(path), Path(path).open("rb") as stream:
        return _decode(stream, str(path))[0]


def decode_image(data: bytes, name: str) -> Pixels:
    """As `read_image`, from a file's bytes; `name` is what an error calls them."""
    return _decode(io.BytesIO(data), name)[0]


def decode_reduced(data: bytes, name: str, least_side: int) -> tuple[Pixels, tuple[int, int]]:
    """As `decode_image`, and the image's own upright width and height.

    A large image is shrunk by a whole factor, as far as leaves each side `least_side` long.
    A JPEG is then never in memory at its full size.
    """
    return _decode(io.BytesIO(data), name, least_side)


def pixels_of(example: Example) -> Pixels:
    question = example.question
    if example.image is None:
        raise InputError(f"question {question.question_index} has no image; give --images")
    return decode_image(example.image, question.image_filename or f"image {question.image_index}")


def named_images(images: Iterable[ImageSource]) -> Iterator[tuple[Pixels, str, str | None]]:
    """Each one's pixels, what a message calls it, and its file's name if it has one."""
    one_array = isinstance(images, np.ndarray) and images.ndim < 4
    if one_array or isinstance(images, str | bytes | os.PathLike):
        raise InputError("perceive takes a list of images; put a single one in a list")
    for index, source in enumerate(images):
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        name = str(path or f"image {index}")
        yield load_image(source, name), name, path.name if path else None


def load_image(source: ImageSource, name: str) -> Pixels:
    """The pixels of a path, of a file's bytes, or of a gray, RGB or RGBA array of bytes."""
    if isinstance(source, str | os.PathLike):
        return read_image(source)
    if isinstance(source, bytes):
        return decode_image(source, name)
    array = np.asarray(source)
    shaped = array.ndim >= 2 and array.shape[2:] in ((), (3,), (4,))
    if array.dtype != np.uint8 or not shaped or not array.size:
        raise InputError(
            f"{name}: expected uint8 pixels of shape (height, width, 3), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return _rgb(Image.fromarray(array))


def encode_png(pixels: UInt8[np.ndarray, "height width *channels"]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def mask_boxes(mask: UInt8[np.ndarray, "height width"], count: int) -> Int[np.ndarray, "objects 4"]:
    """Left, top, right and bottom (exclusive) of what shows of each object; 0s if nothing."""
    boxes = np.zeros((count, 4), int)
    for index, box in enumerate(boxes):
        rows, columns = np.nonzero(mask == index + 1)
        if rows.size:
            box[:] = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return boxes


def _decode(
    stream: BinaryIO, name: str, least_side: int = MAX_PIXELS
) -> tuple[Pixels, tuple[int, int]]:
    too_large = InputError(f"{name}: the image is larger than the limit of {MAX_PIXELS:,} pixels")
    try:
        with _WARNING_FILTERS, warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(stream, formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise too_large
        width, height = image.size
        if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS:
            width, height = height, width
        image.draft(None, (least_side, least_side))
        ImageOps.exif_transpose(image, in_place=True)
        return _rgb(image, max(1, min(image.size) // least_side)), (width, height)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{name}: not a PNG, JPEG, WebP or BMP image") from None
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        raise InputError(f"{name}: the image is corrupt: {error}") from error


def _rgb(image: Image.Image, reduction: int = 1) -> Pixels:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit gray at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
        image = image.convert(mode)
    if reduction > 1:
        image = image.reduce(reduction)
    if mode == "RGBA" and image.getchannel("A").getextrema() != (255, 255):
        image = Image.alpha_composite(Image.new("RGBA", image.size, FLOOR_GRAY), image)
    return np.asarray(image.convert("RGB"))


def image_number(path: Path) -> int | None:
    """CLEVR's questions refer to an image by the number that ends its name."""
    return int(found[0]) if (found := re.search(r"\d+$", path.stem)) else None
