"""Read a letter's strip as often as it needs, with the words beside it, and rate its values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fieldfilter._decode.letter import RatedPosition, Searches, positions_on, rate
from fieldfilter._locate.labels import NEXT_TO, stretch_before
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.recognizer import WORD, Band
from fieldfilter._read import rapid
from fieldfilter._read.labels import Label, labels_of
from fieldfilter._read.lattice import best_path
from fieldfilter._read.lines import (
    FIRST,
    SECOND_OPINION,
    SECOND_VIEW,
    TextLine,
    read_again,
    with_words,
)
from fieldfilter._read.strips import HALF_CHARACTER, NumberStrip
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import count_digits

# A position is worth another pass if its confidence is over the first, and its legibility under the
# second. No pass can say what a clearly written number means.
IN_DOUBT = {SECOND_VIEW: (0.05, 0.995), SECOND_OPINION: (0.1, 0.93)}
_YEAR = re.compile(rf"(?<![\d/])(?<!\d[.-])(?:19|20)\d\d(?![.,/-]?\d)|{WORD}[-'’]\d\d(?!\d)")
_AFTER_A_WORD = re.compile(rf"{WORD} ?\d{{5,6}}(?![\d-])")
_MONTH_AND_DAY, _PO_BOX = 12, 5  # heights of words that are read before those two
_MIN_MASS = 0.02  # of a position whose label is worth reading
_NEARLY = 0.75  # of the digits of a value
_PART_OF_A_DATE = re.compile(r"\b\d\d?[/-]\d\d?\b|\d\.\d\d?\.|^(19|20)\d\d$|^\d{6,8}$")
_NUMBER = re.compile(r"[(+$€£]?\d(?:[\W\d]*\d)?")


class RatedLine(NamedTuple):
    line: TextLine
    rules: Sequence[CompiledRule]
    positions: list[RatedPosition]


def rate_line(
    work: PageWork,
    strip: NumberStrip,
    line: TextLine,
    rules: Sequence[CompiledRule],
    numbers: Sequence[Band],
    *,
    is_final: bool,
    second_opinion: bool,
) -> RatedLine:
    """`numbers` are the page's. A line `is_final` if a user's reader gave it."""
    pool, model = work.pool, work.pool.manifest.confidence
    has_labels = any(rule.rule.labels for rule in rules)
    # It helps on print, and harms combs.
    asks = second_opinion or (has_labels and not line.is_handwritten(*line.band[:2]))
    if not is_final and not pool.recognizer.entry.reads_letters:  # it knows no date from a code
        rapid.model_path("reading with a format 1 pool")
        line = read_again(pool, strip, line, SECOND_OPINION)
    elif not is_final:
        line = _widened(work, strip, line, rules, second_opinion or has_labels) or line
    searches: Searches = {}
    if has_labels:
        line = replace(line, labels=tuple(_labels(work, line, rules, numbers, searches)))
    positions = rate(line, rules, model, searches)
    for name in () if is_final or line.is_wide else (SECOND_VIEW, SECOND_OPINION)[: 1 + asks]:
        low, high = IN_DOUBT[name]
        unsure = [p for p in positions if p.legibility < high]
        # After a label there is a value, however little it looks like one.
        sure = {p.rule.name for p in positions if p.legibility >= high}
        is_due = any(label.field not in sure for label in line.labels)
        if name not in line.lattices and (is_due or any(p.confidence > low for p in unsure)):
            line = read_again(pool, strip, line, name)
            positions = rate(line, rules, model, searches)
    return RatedLine(line, rules, positions)


def _widened(
    work: PageWork, strip: NumberStrip, line: TextLine, rules: Sequence[CompiledRule], asks: bool
) -> TextLine | None:
    """The line with the words before it, if those hold its month or may make it a PO box."""
    text, band = best_path(line.lattices[FIRST])[0], line.band

    def wide(reach: float) -> TextLine | None:
        words = stretch_before(work.features, band, reach)
        if words is None or words.gap > NEXT_TO:
            return None
        left = max(words.band.left, band.left - reach * band.height)
        return with_words(work.pool, strip, line, left, asks)

    dates = [rule for rule in rules if rule.format.kind == "date"]
    if dates and _YEAR.search(text) and (dated := wide(_MONTH_AND_DAY)):
        return dated if positions_on(dated, dates, {}) else None
    may_be_a_box = _AFTER_A_WORD.search(text) and not line.is_handwritten(*band[:2])
    if asks and may_be_a_box and any(r.format.kind == "postcode" for r in rules):
        return wide(_PO_BOX)
    return None


def _labels(
    work: PageWork,
    line: TextLine,
    rules: Sequence[CompiledRule],
    numbers: Sequence[Band],
    searches: Searches,
) -> Iterator[Label]:
    """Of each value that a field with labels may have, and of each number that is nearly one."""
    labelled = [rule for rule in rules if rule.rule.labels]
    extents = [
        (candidates[0].span.left, candidates[0].span.right, True)
        for _, candidates in positions_on(line, labelled, searches)
        if sum(candidate.probability for candidate in candidates) > _MIN_MASS
    ]
    text, columns = best_path(line.lattices[FIRST])
    for number in _NUMBER.finditer(text):
        left, right = columns[number.start()], columns[number.end() - 1]
        is_free = right >= line.band.left and all(b < left or right < a for a, b, _ in extents)
        is_last = not re.search(rf"[A-Z{WORD}]", text[number.end() :])
        if is_free and is_last and any(_is_nearly(rule, number[0]) for rule in labelled):
            extents.append((left, right, False))
    labels, done = {rule.name: rule.rule.labels for rule in labelled}, -float("inf")
    for left, right, fits in sorted(extents, key=lambda extent: (extent[0], -extent[1])):
        if left > done:  # the tail of a number has no label of its own
            half, done = HALF_CHARACTER * line.band.height, right
            value = line.band._replace(left=left - half, right=right + half)
            yield from labels_of(work, value, labels, numbers, fits)


def _is_nearly(rule: CompiledRule, number: str) -> bool:
    if rule.format.kind == "date":
        return bool(_PART_OF_A_DATE.search(number))
    return count_digits(number) >= max(2, _NEARLY * rule.min_digits)
