"""Read the words beside a value, and find the labels of fields among them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.crops import crop, padded
from fieldfilter._locate.labels import NEXT_TO, Stretch, stretch_above, stretch_before
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.recognizer import Band
from fieldfilter._read import rapid
from fieldfilter._read.lattice import best_path
from fieldfilter._types import Box, enclose

_SQUEEZE = 0.65  # words read as well when they are narrower, and cost less
# In heights: before a value, the longest label is read, and more words if it fits a rule.
_LETTER_WIDTH, _OTHER_WORDS, _MAX_PHRASE = 0.9, (4, 6), 24
# A slip costs minus the log of its probability: any; one between like shapes; a lost space (FAXNO).
_SLIP, _LIKE_SLIP, _NO_SPACE = 5.5, 1.9, 2.5
_ALIKE = "ao", "o0", "eo", "ec", "il", "l1", "i1", "s5", "nh", "uv", "xk"
_MAX_COST, _MAX_COST_PER_LETTER = 1.5, 0.5
# "Phone number is" says no more than "Phone". The end of a clause counts as a word.
_TELLING_WORD, _MAX_WORDS = re.compile(r"\b(?!num|nos\b)[^\W\d]{3,}|[,;:] (?=[^\W\d])"), 4
_OTHER_VALUE, _JOINED = re.compile(r"\d\W*\d\W*\d"), re.compile(r"[ /&-]+| or ")


class Words(NamedTuple):
    """A stretch as it was read, in lower case and without accents."""

    text: str
    columns: list[float]
    options: list[dict[str, float]]  # for each character, what it may be, and at what cost
    written: str  # as it stands


class Label(NamedTuple):
    """A field's label, found beside the value that starts at `column`."""

    field: str
    column: float
    box: Box  # in the working image
    features: dict[str, float]

    @property
    def is_direct(self) -> bool:
        """Whether it stands on the value's line, with no telling word between them."""
        return self.features.get("label_words_between") == 0


class _Match(NamedTuple):
    field: str
    start: int
    end: int
    cost: float


def labels_of(
    work: PageWork,
    value: Band,
    labels: Mapping[str, Sequence[str]],
    numbers: Sequence[Band],
    fits: bool,
) -> list[Label]:
    """The nearest of the fields' `labels` before `value`, or else above it and other `numbers`.

    Unless the value `fits` a rule, the label must stand right before it.
    """
    longest = max(len(text) for texts in labels.values() for text in texts)
    before = stretch_before(work.features, value, _LETTER_WIDTH * longest + _OTHER_WORDS[fits])
    if before and not any(_is_the_end_of(number, before.band) for number in numbers):
        words = _read(work, before.band)
        if matches := _matches(words, labels):
            match = max(matches, key=lambda match: match.end)
            if not _OTHER_VALUE.search(rest := words.text[match.end :]):
                features = {"label_words_between": _count_words(rest)}
                return _found(work, value, before, match, matches, features)
        if words.text.rstrip().endswith(":"):  # it has a label, and that is none of these
            return []
    if not fits or not (above := stretch_above(work.features, value, numbers)):
        return []
    words = _read(work, above.band)
    matches = _matches(words, labels)

    def apart(match: _Match) -> float:
        left, right = words.columns[match.start], words.columns[match.end - 1]
        return max(left - value.right, value.left - right) / value.height

    if not matches:
        return []
    match = min(matches, key=apart)
    if apart(match) > NEXT_TO or _OTHER_VALUE.search(words.text[match.end :]):
        return []
    # In a table too, words may stand right before a value, but its heading is then flush with it.
    is_flush = above.rows or above.band.left > value.left - NEXT_TO * value.height
    features = {
        "label_above": 1.0,
        "label_past_values": float(above.rows > 0),
        "label_past_words": float(bool(before and before.gap < NEXT_TO and not is_flush)),
        "label_in_a_phrase": _count_words(f"{words.text[: match.start]} {words.text[match.end :]}"),
    }
    return _found(work, value, above, match, matches, features)


def words_beside(work: PageWork, box: Box) -> tuple[str, str]:
    """The phrase before a value's `box` on the page, and the one above it; "" for none."""
    page = work.features
    x, y, width, height = page.layout.working_boxes(np.array(box))[0].tolist()
    value = Band(x, x + width, y - page.layout.slope * (x + width / 2), height)
    stretches = stretch_before(page, value, _MAX_PHRASE), stretch_above(page, value, ())
    before, above = (_read(work, s.band).written.strip() if s else "" for s in stretches)
    return before, above


def _is_the_end_of(number: Band, phrase: Band) -> bool:
    is_level = abs(number.top - phrase.top) < number.height / 2
    return is_level and abs(number.right - phrase.right) < number.height


def _count_words(text: str) -> float:
    return min(len(_TELLING_WORD.findall(text)), _MAX_WORDS)


def _found(
    work: PageWork,
    value: Band,
    stretch: Stretch,
    match: _Match,
    matches: Sequence[_Match],
    features: dict[str, float],
) -> list[Label]:
    """The label of `match`; and that of another field right before it, as in "Phone/Fax"."""
    words, (_, _, top, height) = _read(work, stretch.band), stretch.band
    left, right = words.columns[match.start], words.columns[match.end - 1]
    top += work.features.layout.slope * (left + right) / 2
    box = enclose([(left - height / 2, top, right - left + height, height)])
    features |= {"label_misread": match.cost, "label_gap": math.log1p(stretch.gap)}
    joined = (m for m in matches if _JOINED.fullmatch(words.text[m.end : match.start] or ":"))
    fields = dict.fromkeys([match.field, *(other.field for other in joined)])
    return [Label(field, value.left, box, features) for field in fields]


def _read(work: PageWork, band: Band) -> Words:
    def read() -> Words:
        image = crop(work.features.layout, band)
        image = cv2.resize(image, (math.ceil(_SQUEEZE * image.shape[1]), len(image)))
        lattice = rapid.read_crop(image, *padded(band), min_width=0)
        written, columns = best_path(lattice)
        frames = {frame.column: frame.characters for frame in lattice}
        options = [
            {_fold(text): -math.log(p) for p, text in frames[column][::-1]} for column in columns
        ]
        return Words("".join(map(_fold, written)), columns, options, written)

    return work.once(("words", band), read)


@cache
def _fold(character: str) -> str:
    return unicodedata.normalize("NFKD", character.lower())[0]


def _matches(words: Words, labels: Mapping[str, Sequence[str]]) -> list[_Match]:
    """Of two that overlap, the longer."""

    @cache
    def costs(letter: str) -> list[float]:
        return [min(cost + _slip(letter, c) for c, cost in o.items()) for o in words.options]

    found = []
    for field, text in ((field, text) for field, texts in labels.items() for text in texts):
        table = [costs(_fold(letter)) for letter in text if letter.isalnum()]
        limit = _MAX_COST + _MAX_COST_PER_LETTER * len(table)
        if sum(min(_SLIP, *row) for row in table if row) <= limit:
            near = (a for a in _alignments(words.text, table) if a[0] <= limit)
            found += [(len(table) - cost / 2, _Match(field, a, b, cost)) for cost, a, b in near]
    kept: list[_Match] = []
    for _, match in sorted(found, reverse=True):
        if all(match.end <= other.start or other.end <= match.start for other in kept):
            kept.append(match)
    return kept


def _alignments(text: str, costs: Sequence[Sequence[float]]) -> Iterator[tuple[float, int, int]]:
    """By edit distance, the cost, start and end of a label's best match up to each character.

    `costs` has, for each letter of the label, that of taking each character of `text` for it.
    """
    best = [(math.inf, 0)] * (len(costs) + 1)
    for index in (index for index, character in enumerate(text) if character.isalnum()):
        best[0] = _SLIP * text[:index][-1:].isalpha(), index
        row = [(math.inf, 0)]
        for at, letter in enumerate(costs):
            (taken, start), (slipped, other_start) = best[at], min(best[at + 1], row[at])
            row.append(min((taken + letter[index], start), (slipped + _SLIP, other_start)))
        best = row
        yield best[-1][0] + _NO_SPACE * text[index + 1 :][:1].isalpha(), best[-1][1], index + 1


@cache
def _slip(letter: str, seen: str) -> float:
    is_alike = letter + seen in _ALIKE or seen + letter in _ALIKE
    return 0.0 if letter == seen else _LIKE_SLIP if is_alike else _SLIP
