"""Loose characters to compose with: isolated digits from a file, and characters from fonts."""

import string
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._segment.paper import INK_LEVEL, rescale
from fieldfilter_training._network.sheets import FIRST_DIGIT, NOT_DIGIT, Glyph

PUNCTUATION = "().,-/:'_"
_CHARACTERS = string.digits + string.ascii_letters + PUNCTUATION
_ACCENTED = "éèàçêÉ"
_STORED_HEIGHT = 30
_BUNDLED_FONTS = "DejaVuSans.ttf", "DejaVuSerif.ttf", "STIXGeneral.ttf", "STIXGeneralItalic.ttf"

Font = dict[str, Glyph]


@dataclass
class Glyphs:
    hands: list[list[Glyph]] = field(default_factory=list)  # the digits of one writer each
    fonts: list[Font] = field(default_factory=list)


def load_glyphs(paths: Iterable[Path]) -> Glyphs:
    """Read `.npz` files of isolated digits and font files, on top of matplotlib's own fonts."""
    bundled = Path(matplotlib.get_data_path(), "fonts", "ttf")
    glyphs = Glyphs()
    for path in [*(bundled / name for name in _BUNDLED_FONTS), *paths]:
        try:
            if path.suffix.lower() == ".npz":
                glyphs.hands += _read_hands(path)
            else:
                glyphs.fonts.append(_read_font(path))
        except Exception as error:
            raise FieldFilterError(
                f"{path}: not a font with Latin letters, nor an .npz file with `images`, "
                f"`digits` and `writers` ({describe(error)})"
            ) from error
    return glyphs


def _read_hands(path: Path) -> list[list[Glyph]]:
    hands: dict[str, list[Glyph]] = {}
    with np.load(path) as file:
        for image, digit, writer in zip(
            file["images"], file["digits"], file["writers"], strict=True
        ):
            darkness = cv2.dilate(255 - image, np.ones((2, 2), np.uint8))
            x, y, width, height = cv2.boundingRect((darkness > darkness.max() // 3).view(np.uint8))
            if height >= 8:
                zoom = _STORED_HEIGHT / height
                small = rescale(darkness[y : y + height, x : x + width], zoom, zoom)
                small = cv2.convertScaleAbs(small, alpha=1.15 * INK_LEVEL / max(small.max(), 1))
                hands.setdefault(str(writer), []).append(Glyph(small, FIRST_DIGIT + int(digit)))
    return list(hands.values())


def _read_font(path: Path) -> Font:
    face = ImageFont.truetype(str(path), 96)
    baseline = 160

    def draw(character: str) -> np.ndarray:
        canvas = Image.new("L", (280, 260))
        ImageDraw.Draw(canvas).text((60, baseline), character, INK_LEVEL, face, anchor="ls")
        return np.asarray(canvas)

    missing = draw("\uffff")
    digit_height = cv2.boundingRect(draw("8"))[3]
    font = {}
    for character in _CHARACTERS + _ACCENTED:
        drawn = draw(character)
        if not drawn.any() or np.array_equal(drawn, missing):
            if character.isalnum() and character.isascii():
                raise ValueError(f"it has no {character!r}")
            continue
        x, y, width, height = cv2.boundingRect(drawn)
        zoom = _STORED_HEIGHT / digit_height
        image = rescale(drawn[y : y + height, x : x + width], zoom, zoom)
        font[character] = Glyph(
            cv2.convertScaleAbs(image, alpha=INK_LEVEL / max(image.max(), 1)),
            FIRST_DIGIT + int(character) if character.isdigit() else NOT_DIGIT,
            height / digit_height,
            (y + height - baseline) / digit_height,
        )
    return font
