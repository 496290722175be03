"""Choose a hand or a font, and write characters and words in it."""

import string
import unicodedata
from itertools import accumulate
from random import Random

import numpy as np

from fieldfilter_training._synthesis import punctuation, texts
from fieldfilter_training._synthesis.allographs import invent_glyph, invent_hand
from fieldfilter_training._synthesis.glyphs import Glyph, Hand, upright_digit
from fieldfilter_training._synthesis.material import Material
from fieldfilter_training._synthesis.placing import place
from fieldfilter_training._synthesis.runs import Run, Style

_PEN_WEIGHT = 2.2  # strokes are drawn most truly, so they are sampled more than their count says
_TRACED_FONT_WEIGHT = 2.0
_NUMBERS_WEIGHT = 0.7  # registers' hands are few and old
_INVENTED, _INVENTED_BRACKETS = 0.34, 0.5  # shares of the hands
_CROWDED = 0.12
_SMALL_ZEROS, _ZEROS_AS_LETTERS = 0.3, 0.3  # of the hands, and of their zeros
_LIKE_DIGITS = "ooolgqsbaaaeeiu"  # first letters that could be taken for a number's last digit
_JOINED_ZEROS, _SLASHED_ZEROS, _TAPERING = 0.35, 0.05, 0.2  # of the hands
_DOT_MATRIX, _INVENTED_MARKS = 0.15, 0.75  # of print, and of a pen's punctuation


class Lettering:
    def __init__(self, material: Material, page_hands: list[Hand]) -> None:
        self._material = material
        sources = [
            (hands, _NUMBERS_WEIGHT if any(hand.numbers for hand in hands) else 1.0)
            for hands in material.sources
        ]
        # By a root of its size, a large source counts for more, but not for all.
        weighted = []
        for hands, factor in (*sources, (page_hands, 1.0), (material.pens, _PEN_WEIGHT)):
            hands = [hand for hand in hands if hand.digit_count]
            total = sum(hand.digit_count for hand in hands)
            weighted += [(h, hands, factor * h.digit_count * total**-0.75) for h in hands]
        traced = material.traced_fonts
        weighted += [(hand, traced, _TRACED_FONT_WEIGHT / len(traced)) for hand in traced]
        self._hands = [(hand, source) for hand, source, _ in weighted]
        self._ends = list(accumulate(weight for *_, weight in weighted))
        self._lettered = [hand for hand in material.pens if len(hand.characters) > 30] or traced
        self._scanned_words = [hand for hand in page_hands if hand.words]

    def handwriting(self, random: Random) -> Style:
        hand, source = random.choices(self._hands, cum_weights=self._ends)[0]
        if random.random() < _INVENTED:
            hand = invent_hand(random)
        letters = hand if len(hand.characters) > 30 else random.choice(self._lettered)
        words = random.choice(self._material.pen_words or [[]])
        wide_apart = random.random() < 0.08
        return Style(
            hand,
            source,
            letters,
            words,
            False,
            width=min(max(random.lognormvariate(-0.02, 0.27), 0.5), 1.8),
            spacing=random.uniform(0.3, 0.65)
            if wide_apart
            else random.triangular(-0.15, 0.36, 0.08),
            unevenness=random.uniform(0.3, 1.2),
            word_size=random.lognormvariate(0, 0.17),
            joined=random.uniform(0.2, 0.8) * (random.random() < 0.2),
            waist=random.gauss(0, 0.05),
            zero=random.uniform(0.42, 0.85) if random.random() < _SMALL_ZEROS else 1,
            raised=random.choice([0, random.random(), random.random()]),
            joined_zeros=random.uniform(0.6, 1) * (random.random() < _JOINED_ZEROS),
            slashed=random.random() < _SLASHED_ZEROS,
            taper=random.uniform(0.02, 0.1) * (random.random() < _TAPERING),
            comma=random.triangular(0.2, 1.05, 0.35),
        )

    def print(self, random: Random) -> Style:
        material = self._material
        font = random.choice(
            material.dotted_fonts if random.random() < _DOT_MATRIX else material.fonts
        )
        spacing = random.triangular(0.02, 0.24, 0.1) + (random.random() < 0.1) * random.random() / 4
        width, slashed = random.triangular(0.6, 1.3, 1), random.random() < _SLASHED_ZEROS
        return Style(font, [], font, [], True, width, spacing, 0, 1, 0, slashed=slashed)

    def space(self, random: Random, style: Style) -> float:
        least = 1.4 * max(style.spacing, 0.08) + (0.22 if style.printed else 0.3)
        return least + random.expovariate(8 if style.printed else 3.5)

    def space_by_a_word(self, random: Random, style: Style) -> float:
        """A word and a number tell themselves apart, so writers leave less room, or none."""
        crowded = not style.printed and random.random() < _CROWDED
        return (
            random.uniform(0.08, 0.3)
            if crowded
            else self.space(random, style) * random.uniform(0.65, 1)
        )

    def word(self, random: Random, style: Style) -> Run:
        run, kind = Run(style), random.random()
        if (
            not style.printed
            and kind < (0.7 if style.digits.words else 0.25)
            and self._scanned_words
        ):
            glyph = random.choice(style.digits.words or random.choice(self._scanned_words).words)
            place(random, run, glyph, 0, size=min(style.word_size, 1.1), width=1)
        elif style.words and kind < 0.85:
            glyph = random.choice(style.words).glyph()
            place(random, run, glyph, 0, style.word_size, style.width**0.5)
        else:
            self.spell(random, run, texts.random_word(random))
        if random.random() < 0.12:
            self.spell(random, run, random.choice(".,,::"))
        return run

    def foreign_word(self, random: Random, style: Style) -> Run:
        """Letters turned over, and perhaps hung from a bar, stand for print in another script."""
        run = Run(style)
        for letter in random.choices(string.ascii_letters, k=random.randint(2, 5)):
            glyph = self._character(random, style, letter)
            (_, top), (_, bottom) = glyph.points.min(axis=0), glyph.points.max(axis=0)
            points = glyph.points * (1, -1) + (0, top + bottom)
            place(random, run, glyph._replace(text=texts.WORD, points=points), 0.02)
        if random.random() < 0.6:
            run.strikes.append(np.array([[0, -0.8], [run.end, -0.8]]))
        return run

    def spell(self, random: Random, run: Run, text: str) -> None:
        for character in text:
            gap = self._gap(random, run.style)
            gap = min(gap, 0.25) if character.isalnum() else max(gap, 0.06)
            place(random, run, self._character(random, run.style, character), gap)

    def _short_word(self, random: Random, style: Style) -> Run:
        """An ordinal's ending, a unit, or a very short word, which small zeros resemble."""
        run, text = Run(style), random.choice(texts.SHORT_WORDS)
        self.spell(random, run, text.replace("à", "a"))
        if text == "à":
            scale = run.end / 0.6, random.uniform(0.85, 1.1)
            run.strikes.append(np.array([[0.1, -1.1], [0.4, -0.85]]) * scale)
        elif text in texts.ORDINALS and random.random() < 0.6:
            size, lift = random.uniform(0.55, 0.9), random.uniform(0.3, 0.65)
            run.scale(1, size, lift)
        return run

    def _word_like_a_digit(self, random: Random, style: Style) -> Run:
        run, initial = Run(style), random.choice(_LIKE_DIGITS)
        if own := [
            word for word in style.words if word.text[0] == initial and word.text[1].islower()
        ]:
            place(random, run, random.choice(own).glyph(), 0, style.word_size, style.width**0.5)
        else:
            self.spell(random, run, initial + texts.random_word(random).lower())
        return run

    def _character(self, random: Random, style: Style, text: str) -> Glyph:
        if text in punctuation.MARKS and not style.printed and random.random() < _INVENTED_MARKS:
            return punctuation.pen_mark(random, text, style.comma)
        if text in "()" and not style.printed and random.random() < _INVENTED_BRACKETS:
            return invent_glyph(random, text)
        if text == "0" and style.zero < 1 and random.random() < _ZEROS_AS_LETTERS:
            return upright_digit(self._character(random, style, "o"))._replace(text=text)
        letter = unicodedata.normalize("NFD", text)[0]
        if letter != text and text not in self._material.fonts[0].characters:
            return punctuation.accented(random, self._character(random, style, letter))
        own, spare = (
            (style.digits, style.spare_digits)
            if text.isdecimal()
            else (style.letters, self._lettered)
        )
        others = [] if style.printed else random.choices(spare, k=3)
        fonts = self._material.fonts if style.printed else self._material.traced_fonts
        hands = (own, *others, random.choice(fonts), fonts[0])
        return random.choice(next(h.characters[text] for h in hands if h.characters.get(text)))

    def _gap(self, random: Random, style: Style) -> float:
        return style.spacing + random.gauss(0, (0.04 + 0.2 * abs(style.spacing)) * style.unevenness)
