"""Compose short phrases of numbers, and of things that only look like numbers.

Both kinds are pasted in the same way, so that the traces of pasting tell the network nothing.
"""

import string
from collections.abc import Callable, Sequence
from random import Random

import cv2
import numpy as np

from fieldfilter_training._network.glyphs import PUNCTUATION, Font, Glyphs
from fieldfilter_training._network.pen import LETTERS, Pen
from fieldfilter_training._network.sheets import (
    FIRST_DIGIT,
    SOME_DIGIT,
    Glyph,
    Maps,
    Sheet,
    mark_number,
)

Phrase = list[Glyph | None]  # None is a space
Mark = Callable[[str], Glyph | None]  # writes punctuation

_VOWELS = "aaaeeeeeiiiooouuyéèà"
_CONSONANTS = "bccddfgghjkllllmmnnnppqrrrsssstttvwxzç"
_GROUPINGS = (
    [(1,)] * 2 + [(2,)] * 3 + [(3,)] * 2 + [(4,)] * 6 + [(5,)] * 3 + [(8,), (4, 4)] * 2
    + [(10,), (2, 3), (2, 2, 4), (3, 3, 4), (2, 2, 2, 2, 2)]
)  # fmt: skip


class Composer:
    def __init__(self, sheets: Sequence[Sheet], glyphs: Glyphs, named: bool = False) -> None:
        """With `named`, it uses only those digits whose value is known."""
        self._glyphs = glyphs
        least = FIRST_DIGIT if named else SOME_DIGIT
        hands = ([g for g in sheet.digit_glyphs if g.target >= least] for sheet in sheets)
        self._page_hands = [hand for hand in hands if len(hand) >= 4]
        self._page_letters = [s.letter_glyphs for s in sheets if len(s.letter_glyphs) >= 8]
        everyone = [glyph for hand in self._page_hands + glyphs.hands for glyph in hand]
        self._zeros = [glyph for glyph in everyone if glyph.target == FIRST_DIGIT]

    def phrase(self, random: Random, sheet: Sheet) -> tuple[Phrase, bool]:
        """A phrase to put into a line of `sheet`, and whether it is as regular as print."""
        font, pen = random.choice(self._glyphs.fonts), Pen(random)
        kind = random.random()
        if kind < 0.17:
            return self._sentence(random, font), random.random() < 0.4

        def mark(character: str) -> Glyph | None:
            by_pen = character in "()/," and random.random() < 0.7
            return pen.write(character) if by_pen else font.get(character)

        if kind < 0.27:
            return _punctuate(random, self._letters(random, sheet, pen), mark), False
        number = _punctuate(random, _number(random, self._hand(random, pen), mark), mark)
        if random.random() < 0.12:  # as in 3rd, or right against a word
            letters = self._letters(random, sheet, pen)[:2]
            number = [*letters, None, *number] if random.random() < 0.4 else number + letters
        return number, False

    def _letters(self, random: Random, sheet: Sheet, pen: Pen) -> Phrase:
        length = random.randint(3, 7)
        if random.random() < 0.4 or not self._page_letters:
            return [pen.write(letter) for letter in random.choices(LETTERS, k=length)]
        own = len(sheet.letter_glyphs) >= 8 and random.random() < 0.5
        letters = sheet.letter_glyphs if own else random.choice(self._page_letters)
        tall = random.random() < 0.35
        return [g._replace(height=1.0) if tall else g for g in random.choices(letters, k=length)]

    def _hand(self, random: Random, pen: Pen) -> Callable[[], Glyph]:
        """Writes one digit after another, mostly as one writer would."""
        source = random.random()
        hands = self._glyphs.hands if source < 0.3 else self._page_hands if source < 0.62 else []
        hand = random.choice(hands) if hands else []
        # 0 and 1 are the commonest digits and the most like letters, so they get extra turns. Many
        # writers make a 0 small and a 1 with one stroke, which digits from forms seldom show.
        zero = random.choice(self._zeros) if hand and self._zeros else pen.write("0")
        zero = zero._replace(height=random.triangular(0.55, 1.05, 0.95))
        tail = random.uniform(0.1, 0.4) if random.random() < 0.15 else 0.0

        def digit() -> Glyph:
            luck = random.random()
            if luck < 0.1:
                return zero
            if luck < 0.18:
                return pen.write("1")
            glyph = random.choice(hand) if hand else pen.write(random.choice(string.digits))
            if tail and glyph.target - FIRST_DIGIT in (7, 9):
                return glyph._replace(height=glyph.height + tail / 2, drop=tail)
            return glyph

        return digit

    def _sentence(self, random: Random, font: Font) -> Phrase:
        case = random.choice([str.upper, str.upper, str.lower, str.lower, str.capitalize])
        sentence: Phrase = []
        for _ in range(random.randint(2, 5)):
            if random.random() < 0.25:
                words = _number(random, lambda: font[random.choice(string.digits)], font.get)
            else:
                word = (case if random.random() < 0.8 else str.capitalize)(_word(random))
                words = [font[c] for c in word if c in font]
            sentence += [*_punctuate(random, words, font.get), None]
        return sentence[:-1]


def _word(random: Random) -> str:
    letters, vowel = [], random.random() < 0.35
    for _ in range(random.choice([1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8])):
        letters.append(random.choice(_VOWELS if vowel else _CONSONANTS))
        vowel ^= random.random() < 0.8
    return "".join(letters)


def _number(random: Random, digit: Callable[[], Glyph], mark: Mark) -> Phrase:
    separator = random.choice("   --./,")
    number: Phrase = []
    for length in random.choice(_GROUPINGS):
        number += [*(digit() for _ in range(length)), mark(separator)]
    return number[:-1]


def _punctuate(random: Random, word: Phrase, mark: Mark) -> Phrase:
    before = random.choice("(((-'_") if random.random() < 0.14 else ""
    after = random.choice(PUNCTUATION + ",,..))") if random.random() < 0.25 else ""
    if before == "(" and random.random() < 0.6:
        after = ")" + after
    size = random.uniform(0.9, 1.45)  # by hand, brackets and commas come large

    def marks(text: str) -> Phrase:
        found = filter(None, map(mark, text))
        return [one._replace(height=one.height * size, drop=one.drop * size**2) for one in found]

    return marks(before) + word + marks(after)


def draw_phrase(
    random: Random, phrase: Phrase, regular: bool, size: float, shape: tuple[int, int]
) -> Maps:
    """`phrase` with digits `size` tall, centred in rows, cut to fit."""
    darkness, target, spelling = maps = Maps.blank(shape)
    wobble = 0.0 if regular else random.uniform(0.03, 0.12)
    spacing = random.uniform(0.05, 0.16) if regular else random.triangular(-0.16, 0.42, 0.05)
    if random.random() < 0.06:
        spacing = random.uniform(0.3, 0.7)
    stretch = random.lognormvariate(0, 0.15)
    joined = not regular and random.random() < 0.2
    pen_up = last_digit = None
    baseline = shape[0] / 2 + 0.42 * size
    x = end = 0
    for glyph in phrase:
        if glyph is None:
            x += round(size * random.uniform(0.3, 0.9))
            pen_up = last_digit = None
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
                    cv2.line(darkness, pen_up, pen_down, random.randint(110, 230), 1, cv2.LINE_AA)
                level = random.choice([height // 8, height // 2, height - 1 - height // 8])
                stroke = np.flatnonzero(image[level] > 80)
                pen_up = (x + int(stroke[-1]), bottom - height + level) if len(stroke) else None
            window = np.s_[bottom - height : bottom, x : x + width]
            target[window][image > np.maximum(darkness[window], 60)] = glyph.target
            np.maximum(darkness[window], image, out=darkness[window])
            end = max(end, x + width)
            if glyph.target >= FIRST_DIGIT:
                left, name = (
                    x if last_digit is None else last_digit,
                    str(glyph.target - FIRST_DIGIT),
                )
                mark_number(spelling, left, x + width, shape[0] / 2, size, [x + width / 2], name)
            elif last_digit is not None:  # part the number from the next, however tight they are
                spelling[:, max(x, round(last_digit) + 2) :] = 0
            last_digit = x + width / 2 if glyph.target >= FIRST_DIGIT else None
        gap = size * (spacing + random.gauss(0, 0.7 * wobble))
        x += width + round(max(gap, -0.22 * width if width > 0.3 * size else 2))
    return Maps(*(image[:, : end + 1] for image in maps))


def _reshape(
    random: Random, image: np.ndarray, width: int, height: int, wobble: float
) -> np.ndarray:
    """Resize, and shift the glyph's waist so that no two copies are alike."""
    if not wobble:
        return cv2.resize(image, (width, height))
    rows, columns = image.shape
    y = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height
    x = (np.arange(width, dtype=np.float32) + 0.5) / width
    sway, lift, bulge, tip = (random.gauss(0, 2.5 * wobble) for _ in range(4))
    map_x = x + x * (1 - x) * (bulge + 3 * sway * (y - 0.5))
    map_y = y + y * (1 - y) * (lift + 2 * tip * (x - 0.5))
    return cv2.remap(image, map_x * columns - 0.5, map_y * rows - 0.5, cv2.INTER_LINEAR)
