"""A page keeps its colour beside its grey."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from fieldfilter._io.pages.read import as_page

RED, BLUE = (200, 30, 30), (20, 40, 180)
PICTURE = Image.new("RGB", (121, 81), "white")
PICTURE.paste(RED, (0, 0, 60, 40))
PICTURE.paste(BLUE, (60, 40, 121, 81))


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


FORMS = {
    "jpeg": lambda image: saved(image, "JPEG", quality=95),
    "progressive": lambda image: saved(image, "JPEG", quality=95, progressive=True),
    "rgb-jpeg": lambda image: saved(image, "JPEG", quality=95, keep_rgb=True),
    "cmyk": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "png": lambda image: saved(image, "PNG"),
    "alpha": lambda image: saved(image.convert("RGBA"), "PNG"),
    "palette": lambda image: saved(image.quantize(8), "PNG"),
    "tiff": lambda image: saved(image, "TIFF", compression="tiff_lzw"),
    "pdf": lambda image: saved(image, "PDF", quality=95),
    "image": lambda image: image,
    "ycbcr-image": lambda image: image.convert("YCbCr"),
    "array": np.asarray,
    "rgba-array": lambda image: np.asarray(image.convert("RGBA")),
    "float-array": lambda image: np.asarray(image) / 255,
}


def assert_shows(page, picture):
    shown = np.asarray(picture.convert("YCbCr"), int)
    assert page.image.shape == shown.shape[:2]
    assert page._chroma.dtype == np.uint8
    assert not page._chroma.flags.writeable
    assert np.allclose(page._chroma.shape, (page.height / 2, page.width / 2, 2), atol=1)
    for y, x in np.array([(1, 1), (1, 3), (3, 1), (3, 3)]) * page.image.shape // 4:
        assert np.allclose([page.image[y, x], *page._chroma[y // 2, x // 2]], shown[y, x], atol=4)


@pytest.mark.parametrize("form", FORMS)
def test_colour_is_kept_and_grey_has_none(form):
    assert_shows(as_page(FORMS[form](PICTURE)), PICTURE)
    assert as_page(FORMS[form](PICTURE.convert("L").convert("RGB")))._chroma is None


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_grey_and_colour_turn_together(kind):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        shown = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(PICTURE, "PNG", exif=exif))))
        content = saved(PICTURE, kind, exif=exif)
        assert_shows(as_page(content), shown)
        assert_shows(as_page(Image.open(io.BytesIO(content))), shown)


def test_a_colour_that_is_transparent_does_not_count():
    pixels = np.zeros((40, 40, 4), np.uint8)
    pixels[:20] = *RED, 0
    pixels[20:] = 0, 0, 0, 255
    assert as_page(pixels)._chroma is None
