"""Compose short phrases of numbers, and of things that only look like numbers.

Both kinds are pasted in the same way, so that the traces of pasting tell the network nothing.
"""

from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from fieldfilter._vision.paper import INK_LEVEL
from fieldfilter_training._network.glyphs import PUNCTUATION, Font, Glyphs
from fieldfilter_training._network.sheets import FIRST_DIGIT, Glyph, Sheet

Phrase = list[Glyph | None]  # None is a space

_VOWELS = "aaaeeeeeiiiooouuyéèà"
_CONSONANTS = "bccddfgghjkllllmmnnnppqrrrsssstttvwxzç"
_GROUPINGS = (
    [(1,)] * 3 + [(2,)] * 5 + [(3,)] * 2 + [(4,)] * 6 + [(5,)] * 2
    + [(8,), (10,), (4, 4), (2, 3), (2, 2, 4), (3, 3, 4), (2, 2, 2, 2, 2)]
)  # fmt: skip


class Composer:
    def __init__(self, sheets: Sequence[Sheet], glyphs: Glyphs) -> None:
        self._glyphs = glyphs
        self._page_hands = [sheet.digits for sheet in sheets if len(sheet.digits) >= 4]
        self._page_letters = [sheet.letters for sheet in sheets if len(sheet.letters) >= 8]
        everyone = [glyph for hand in self._page_hands + glyphs.hands for glyph in hand]
        self._zeros = [glyph for glyph in everyone if glyph.target == FIRST_DIGIT]

    def phrase(self, random: Random, sheet: Sheet) -> tuple[Phrase, bool]:
        """A phrase to put into a line of `sheet`, and whether it is as regular as print."""
        font = random.choice(self._glyphs.fonts)
        kind = random.random()
        if kind < 0.3:
            return self._sentence(random, font), random.random() < 0.3
        if kind < 0.46 and self._page_letters:
            own = len(sheet.letters) >= 8 and random.random() < 0.5
            letters = sheet.letters if own else random.choice(self._page_letters)
            word = random.choices(letters, k=random.randint(3, 7))
            if random.random() < 0.35:
                word = [letter._replace(height=1.0) for letter in word]
            return _punctuate(random, list(word), font), False
        zero = random.choice(self._zeros) if self._zeros else font["0"]
        return _number(random, self._hand(random, sheet, font), zero, font), False

    def _hand(self, random: Random, sheet: Sheet, font: Font) -> list[Glyph]:
        source = random.random()
        if source < 0.5 and self._glyphs.hands:
            return random.choice(self._glyphs.hands)
        if source < 0.75 and len(sheet.digits) >= 4:
            return sheet.digits
        return random.choice(self._page_hands) if self._page_hands else _digits_of(font)

    def _sentence(self, random: Random, font: Font) -> Phrase:
        case = random.choice([str.upper, str.upper, str.lower, str.lower, str.capitalize])
        sentence: Phrase = []
        for _ in range(random.randint(2, 5)):
            if random.random() < 0.25:
                sentence += _number(random, _digits_of(font), font["0"], font)
            else:
                word = (case if random.random() < 0.8 else str.capitalize)(_word(random))
                sentence += _punctuate(random, [font[c] for c in word if c in font], font)
            sentence.append(None)
        return sentence[:-1]


def _digits_of(font: Font) -> list[Glyph]:
    return [font[str(digit)] for digit in range(10)]


def _word(random: Random) -> str:
    letters, vowel = [], random.random() < 0.35
    for _ in range(random.choice([1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8])):
        letters.append(random.choice(_VOWELS if vowel else _CONSONANTS))
        vowel ^= random.random() < 0.8
    return "".join(letters)


def _number(random: Random, hand: list[Glyph], zero: Glyph, font: Font) -> Phrase:
    separator = font.get(random.choice("   --./,"))
    # 0 and 1 are the commonest digits and the most like letters, so they get extra turns. Many
    # writers make a 0 small and a 1 with one stroke, which digits from forms seldom show.
    one = _stroke(random) if random.random() < 0.6 else None
    zero = zero._replace(height=random.triangular(0.55, 1.05, 0.95))
    number: Phrase = []
    for length in random.choice(_GROUPINGS):
        for glyph in random.choices(hand, k=length):
            luck = random.random() if length > 1 else 0.5
            if one and (glyph.target == one.target or luck > 0.78):
                glyph = one
            number.append(zero if luck < 0.16 else glyph)
        number.append(separator)
    return _punctuate(random, number[:-1], font)


def _stroke(random: Random) -> Glyph:
    """A 1 that is a bare stroke, or has a short flag and a foot."""
    top, foot = 40 + random.randint(-6, 12), 40
    image = np.zeros((60, 80), np.uint8)
    strokes = [((top, 2), (foot, 57))]
    if random.random() < 0.25:
        strokes.append(((top, 2), (top - random.randint(8, 22), random.randint(8, 24))))
        if random.random() < 0.7:
            half = random.randint(10, 22)
            strokes.append(((foot - half, 57), (foot + half, random.randint(52, 57))))
    for start, end in strokes:
        cv2.line(image, start, end, INK_LEVEL, 4, cv2.LINE_AA)
    x, _, width, _ = cv2.boundingRect(image)
    return Glyph(cv2.resize(image[:, x - 1 : x + width + 1], None, fx=0.5, fy=0.5), FIRST_DIGIT + 1)


def _punctuate(random: Random, word: Phrase, font: Font) -> Phrase:
    before = random.choice("(((-'_") if random.random() < 0.14 else ""
    after = random.choice(PUNCTUATION + ",,..))") if random.random() < 0.25 else ""
    if before == "(" and random.random() < 0.6:
        after = ")" + after
    size = random.uniform(0.9, 1.45)  # by hand, brackets and commas come large

    def marks(text: str) -> Phrase:
        found = (font[character] for character in text if character in font)
        return [
            mark._replace(height=mark.height * size, drop=mark.drop * size**2) for mark in found
        ]

    return marks(before) + word + marks(after)


def draw_phrase(
    random: Random, phrase: Phrase, regular: bool, size: float, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Darkness and target of `phrase` with digits `size` tall, centred in rows, cut to fit."""
    darkness, target = np.zeros((2, *shape), np.uint8)
    wobble = 0.0 if regular else random.uniform(0.03, 0.15)
    spacing = random.uniform(0.05, 0.16) if regular else random.triangular(-0.25, 0.42, 0.02)
    stretch = random.lognormvariate(0, 0.2)
    joined = not regular and random.random() < 0.2
    pen_up = None
    baseline = shape[0] / 2 + 0.42 * size
    x = end = 0
    for glyph in phrase:
        if glyph is None:
            x += round(size * random.uniform(0.2, 0.8))
            pen_up = None
            continue
        height = size * glyph.height * random.lognormvariate(0, wobble)
        width = height * glyph.image.shape[1] / glyph.image.shape[0] * stretch
        width, height = max(1, round(width)), max(1, round(height))
        bottom = round(baseline + size * (glyph.drop + random.gauss(0, 0.5 * wobble)))
        if x + width > shape[1]:
            break
        if height <= bottom <= shape[0]:
            image = _reshape(random, glyph.image, width, height, wobble)
            if joined and glyph.height > 0.5:
                level = random.randrange(height)
                stroke = np.flatnonzero(image[level] > 80)
                if pen_up and len(stroke) and random.random() < 0.6:
                    pen_down = x + int(stroke[0]), bottom - height + level
                    cv2.line(darkness, pen_up, pen_down, random.randint(90, 190), 1, cv2.LINE_AA)
                level = random.choice([height // 8, height // 2, height - 1 - height // 8])
                stroke = np.flatnonzero(image[level] > 80)
                pen_up = (x + int(stroke[-1]), bottom - height + level) if len(stroke) else None
            window = np.s_[bottom - height : bottom, x : x + width]
            target[window][image > np.maximum(darkness[window], 60)] = glyph.target
            np.maximum(darkness[window], image, out=darkness[window])
            end = max(end, x + width)
        gap = size * (spacing + random.gauss(0, 0.7 * wobble))
        x += width + round(max(gap, -0.3 * width if width > 0.3 * size else 1))
    return darkness[:, : end + 1], target[:, : end + 1]


def _reshape(
    random: Random, image: np.ndarray, width: int, height: int, wobble: float
) -> np.ndarray:
    """Resize, and shift the glyph's waist so that no two copies are alike."""
    if not wobble:
        return cv2.resize(image, (width, height))
    rows, columns = image.shape
    y = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height
    x = (np.arange(width, dtype=np.float32) + 0.5) / width
    sway, lift, bulge, tip = (random.gauss(0, 3 * wobble) for _ in range(4))
    map_x = x + x * (1 - x) * (bulge + 3 * sway * (y - 0.5))
    map_y = y + y * (1 - y) * (lift + 2 * tip * (x - 0.5))
    return cv2.remap(image, map_x * columns - 0.5, map_y * rows - 0.5, cv2.INTER_LINEAR)
