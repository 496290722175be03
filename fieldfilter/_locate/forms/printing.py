"""Tell a form's print from the writing on a filled copy: ruled lines, words and date hints."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from fieldfilter._locate.forms.registration import correlation
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._types import Box

BOLD = 0.45 * INK_LEVEL  # paler print may be a pattern, or in a colour that scanners drop
_PLAIN_INK = 0.25 * INK_LEVEL
# Lengths are in pixels of a letter at 150 dpi.
_LETTER_GAP, _MIN_RULE = 7, 36
_MIN_TYPE, _MAX_TYPE = 7, 48
# Type ends on its baseline in this share of its columns, and inks this share of its body.
_MIN_LEVEL, _MIN_DENSITY, _MAX_DENSITY = 0.7, 0.26, 0.85
_SAME_GLYPH = 0.85  # a correlation


def block(height: float, width: float) -> np.ndarray:
    return np.ones((max(1, round(height)), max(1, round(width))), np.uint8)


def ink_of(darkness: np.ndarray, floor: float = _PLAIN_INK) -> np.ndarray:
    """A 0/1 mask of strokes at half their own darkness, so that blur does not thicken them."""
    return np.asarray(
        (darkness > floor) & (darkness > cv2.dilate(darkness, block(5, 5)) // 2), "u1"
    )


def runs(ink: np.ndarray, length: float, *, vertical: bool = False) -> np.ndarray:
    """The ink that runs straight for `length`, give or take a slight skew and small gaps."""

    def along(across: int, pixels: float) -> np.ndarray:
        odd = int(pixels) | 1  # an even kernel would shift the result
        return block(odd, across) if vertical else block(across, odd)

    whole = cv2.morphologyEx(cv2.dilate(ink, along(3, 1)), cv2.MORPH_CLOSE, along(1, 3))
    cores = cv2.erode(whole, along(1, length), borderValue=0)
    return np.asarray(cv2.dilate(cores, along(1, length)) & ink)


def unruled_ink(darkness: np.ndarray) -> np.ndarray:
    """A 0/1 mask of all ink but ruled lines. Bold type runs straight too, but is thick."""
    ink = ink_of(darkness)
    thick = cv2.morphologyEx(cv2.dilate(ink, block(1, 3)), cv2.MORPH_OPEN, block(7, 1))
    rules = (runs(ink, _MIN_RULE) & ~thick) | runs(ink, _MAX_TYPE, vertical=True)
    return np.asarray(ink & ~cv2.dilate(rules, block(3, 3)))


def words_in(darkness: np.ndarray, ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes (n, 4) of all that may be words in `ink`, and which of them look like type."""
    joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, block(1, _LETTER_GAP))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    boxes, typed = [], []
    for label, (x, y, width, height, _) in enumerate(stats.tolist()):
        window = np.s_[y : y + height, x : x + width]
        if label and _MIN_TYPE <= height <= _MAX_TYPE and darkness[window].max() > BOLD:
            boxes.append((x, y, width, height))
            typed.append(width > 1.2 * height and _is_type(labels[window] == label, ink[window]))
    return np.array(boxes, int).reshape(-1, 4), np.array(typed, bool)


def _is_type(word: np.ndarray, ink: np.ndarray) -> bool:
    """Whether a word is dense, and stands on a straight baseline."""
    height, word = len(word), word.view(np.uint8)
    feet = cv2.dilate(word, block(1, height / 2))[::-1].argmax(axis=0)
    level = np.convolve(np.bincount(feet), [1, 1, 1]).max() / len(feet)
    body = cv2.morphologyEx(word, cv2.MORPH_CLOSE, block(1, height | 1)).mean(axis=1) > 0.5
    if level < _MIN_LEVEL or body.mean() < 0.4:
        return False
    return bool(_MIN_DENSITY <= ink[body].mean() < _MAX_DENSITY)


def date_hints(darkness: np.ndarray, ink: np.ndarray, zone: Box) -> np.ndarray:
    """In or by `zone`, the first box of each pair in a row like DD MM YY, in any language."""
    left, top = max(zone.x, 0), max(zone.y - zone.height * 2 // 3, 0)
    near = ink[top : zone.y + zone.height * 5 // 3, left : zone.x + zone.width]
    glyphs = sorted(
        Box(left + x, top + y, width, height)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(near)[2][1:].tolist()
        if _MIN_TYPE <= height <= _MAX_TYPE and 0.5 * height <= width <= 1.6 * height
    )

    @cache
    def are_twins(*pair: Box) -> bool:
        size = pair[0].width + 2, pair[0].height + 2
        centres = [(x + (width - 1) / 2, y + (height - 1) / 2) for x, y, width, height in pair]
        images = [blurred(cv2.getRectSubPix(darkness, size, centre)) for centre in centres]
        return bool(correlation(*images) > _SAME_GLYPH)

    hints: list[Box] = []
    for top, height in {(glyph.y, glyph.height) for glyph in glyphs}:
        row = [glyph for glyph in glyphs if abs(glyph.y - top) + abs(glyph.height - height) <= 3]
        doubled = [first for first, second in pairwise(row) if are_twins(first, second)]
        if len(doubled) >= max(2, len(hints) + 1, len(row) / 2 - 1):
            hints = doubled
    return np.array(hints)


def blurred(image: np.ndarray) -> np.ndarray:
    """In float32, and such that a fax and a sharp print look the same."""
    return cv2.GaussianBlur(image.astype(np.float32), (5, 5), 1)
