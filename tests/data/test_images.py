import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from jaxvqa.data.images import decode_image, decode_reduced, encode_png, read_image
from jaxvqa.errors import InputError

PIXELS = np.kron(
    np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8), np.ones((16, 16, 1), np.uint8)
)


def saved(image, form="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_lossless_modes_give_the_same_pixels(tmp_path, mode):
    image = Image.fromarray(PIXELS)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), PIXELS)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg(mode):
    data = saved(Image.fromarray(PIXELS).convert(mode), "JPEG", quality=95, subsampling=0)
    np.testing.assert_allclose(decode_image(data, "a"), PIXELS, atol=4)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_gray_of_8_and_16_bits(scale):
    data = saved(Image.fromarray(PIXELS[..., 0] * scale))
    np.testing.assert_array_equal(decode_image(data, "a"), PIXELS[..., [0, 0, 0]])


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(Image.fromarray(np.rot90(PIXELS)), exif=exif)
    np.testing.assert_array_equal(decode_image(data, "a"), PIXELS)


def test_colour_under_transparent_pixels_does_not_show():
    image = Image.fromarray(PIXELS)
    image.putalpha(0)
    assert len(np.unique(decode_image(saved(image), "a").reshape(-1, 3), axis=0)) == 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("form", "mode"), [("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "P")])
def test_a_reduced_image_is_upright_and_knows_its_own_size(form, mode, orientation):
    image, exif = Image.fromarray(PIXELS.repeat(4, 0).repeat(4, 1)), Image.Exif()
    exif[0x0112] = orientation
    data = saved(image.quantize() if mode == "P" else image.convert(mode), form, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    pixels, size = decode_reduced(data, "a", least_side=30)
    assert size == upright.size
    assert pixels.shape == (size[1] // 4, size[0] // 4, 3)
    np.testing.assert_allclose(pixels[8::16, 8::16], np.asarray(upright)[32::64, 32::64], atol=4)


def test_a_camera_of_50_megapixels_is_within_the_limit():
    pixels, size = decode_reduced(saved(Image.new("L", (8192, 6144), 9), "JPEG"), "a", 1500)
    assert (size, pixels.shape, pixels.max()) == ((8192, 6144), (1536, 2048, 3), 9)


def claiming_size(side):
    data = encode_png(PIXELS)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a PNG"),
        (b"<html>404</html>", "not a PNG"),
        (encode_png(PIXELS)[:100], "corrupt"),
        (saved(Image.fromarray(PIXELS), "JPEG")[:-30], "corrupt"),
        (claiming_size(10_000), "larger than the limit"),
        (claiming_size(100_000), "larger than the limit"),
    ],
    ids=["empty", "text", "cut png", "cut jpeg", "large", "huge"],
)
def test_bad_files_are_named(tmp_path, data, cause):
    (tmp_path / "bad.png").write_bytes(data)
    with pytest.raises(InputError, match=rf"bad\.png: .*{cause}"):
        read_image(tmp_path / "bad.png")


def test_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.png: No such file"):
        read_image(tmp_path / "absent.png")
