"""Search a lattice for the texts that a format allows: CTC prefix search, from any frame.

A text's probability is the sum over all paths that spell it somewhere with no digit touching it.
So it does not depend on anything further along the line.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fieldfilter._read.lattice import Lattice
from fieldfilter._rules.format import Format, Match

_BEAM = 24
MIN_PROBABILITY = 1e-3
_LEAST_IN_A_ZONE = 1e-9  # there the likeliest text is wanted, however unlikely
_MOST_SPELLINGS, _MOST_LOOKALIKES = 3, 2
_SHAPES = "0OoD", "1Il|i", "2Zz", "5Ss", "6Gb", "8B", "9gq"  # a digit, and the letters like it
_LOOKALIKES = {letter: own[0] for own in _SHAPES for letter in own[1:]}
_LOOKALIKES |= {own[0]: own[1] for own in _SHAPES}
_SAME_AS_DIGITS = "OI"  # by hand, so the digit is tried even where the letter fits


class Span(NamedTuple):
    """A stretch of a line that a format allows."""

    written: str
    match: Match
    left: float  # the columns of its first and last characters
    right: float
    probability: float
    gaps: int  # marks that were left out, since the format has none there
    lookalikes: int  # characters that were taken for others of their shape


class _Spelling(NamedTuple):
    text: str
    gaps: int = 0
    lookalikes: int = 0
    ends_in_a_gap: bool = False


class _Speller(dict[str, list[_Spelling]]):
    """For each written text, the ways in which a value of the format may start with it."""

    def __init__(self, format: Format, gaps: str | None) -> None:
        super().__init__({"": [_Spelling("")]})
        self._begins, self._gaps = format.begins, gaps

    def __missing__(self, written: str) -> list[_Spelling]:
        new, found = written[-1], []
        is_gap = not new.isdigit() if self._gaps is None else new in self._gaps
        for text, gaps, lookalikes, _ in self[written[:-1]]:
            if fits := self._begins(text + new):
                found.append(_Spelling(text + new, gaps, lookalikes))
            like = _LOOKALIKES.get(new) if not fits or new in _SAME_AS_DIGITS else None
            if like and lookalikes < _MOST_LOOKALIKES and self._begins(text + like):
                found.append(_Spelling(text + like, gaps, lookalikes + 1))
            if is_gap and text:
                found.append(_Spelling(text, gaps + 1, lookalikes, True))
        self[written] = found = found[:_MOST_SPELLINGS]
        return found


def search(
    lattice: Lattice,
    format: Format,
    gaps: str = " ",
    in_zone: bool = False,
    min_probability: float = MIN_PROBABILITY,
) -> list[Span]:
    """`gaps` are the marks that may be left out.

    In a zone anything but a digit may be, and the text must hold all of the line's digits.
    """
    speller = _Speller(format, None if in_zone else gaps)
    readings: dict[str, tuple[Match, _Spelling] | None] = {}
    spans: dict[tuple[str, float], Span] = {}

    def finish(written: str, prefix: list[Any], share: float) -> None:
        probability = (prefix[0] + prefix[1]) * share
        if probability < floor / 10 or len(written) < format.min_digits:
            return
        if written not in readings:
            readings[written] = _read(format, speller[written], in_zone)
        if read := readings[written]:
            known = spans.get((written, prefix[2]))
            probability += known.probability if known else 0
            span = Span(written, read[0], prefix[2], prefix[3], probability, *read[1][1:3])
            spans[written, prefix[2]] = span

    # Each text's probability if its last frame was a blank, and if not; its first and last columns.
    beam: dict[str, list[Any]] = {}
    floor = _LEAST_IN_A_ZONE if in_zone else min_probability
    for (column, blank, characters), starts, ends in zip(
        lattice, _starts(lattice, in_zone), _ends(lattice, in_zone), strict=True
    ):
        if not characters:
            for prefix in beam.values():
                prefix[:2] = prefix[0] + prefix[1], 0.0
            continue
        longer: dict[str, list[Any]] = {}
        arrivals = [(p, new, column) for p, new in starts if p >= floor and speller[new]]
        for written, prefix in beam.items():
            closed, running, left, right = prefix
            total, last, goes_on = closed + running, written[-1], 0.0
            for p, new in characters:
                arriving = total * p
                if new == last:  # a mark counts once, however often it is seen
                    arriving = closed * p if new.isalnum() else 0.0
                    goes_on = total * p - arriving
                if arriving >= floor:
                    arrivals.append((arriving, written + new, left))
            if total * blank + goes_on >= floor:
                longer[written] = [total * blank, goes_on, left, right]
            if share := ends[last.isalpha()] - (0 if last.isalnum() else goes_on / total):
                finish(written, prefix, share)
        for p, written, left in arrivals:
            if known := longer.get(written):
                if p > known[0] + known[1]:
                    known[2:] = left, column
                known[1] += p
            elif speller[written]:
                longer[written] = [0.0, p, left, column]
        if len(longer) > _BEAM:
            longer = dict(sorted(longer.items(), key=lambda own: -own[1][0] - own[1][1])[:_BEAM])
        beam = longer
    for written, prefix in beam.items():
        finish(written, prefix, 1.0)
    return list(spans.values())


def _read(
    format: Format, spellings: list[_Spelling], in_zone: bool
) -> tuple[Match, _Spelling] | None:
    for spelling in spellings:
        match = None if spelling.ends_in_a_gap else format.read(spelling.text)
        if match and (in_zone or not match.needs_zone):
            return match, spelling
    return None


def _starts(lattice: Lattice, in_zone: bool) -> Iterator[list[tuple[float, str]]]:
    """For each frame, the probability that a text starts there with each character.

    No digit stands just before it, nor a letter before a letter.
    """
    last: dict[str, float] = {}  # the probability of each character that it was the last so far
    clear = 1.0  # that no digit stands in the way
    for _, blank, characters in lattice:
        if not characters:
            yield []
            continue
        letters = sum([p for text, p in last.items() if text.isalpha()])
        yield [
            (p * (clear - (letters if new.isalpha() else last.get(new, 0.0))), new)
            for p, new in characters
        ]
        before, last = last, {}
        scale = clear if in_zone else 1.0
        clear *= blank
        for text, p in before.items():
            if p * blank >= MIN_PROBABILITY * scale:
                last[text] = p * blank
        for p, new in characters:
            if not new.isdigit():
                clear += p * scale
                last[new] = last.get(new, 0.0) + p * scale


def _ends(lattice: Lattice, in_zone: bool) -> list[tuple[float, float]]:
    """For each frame, the probability that it ends a text: after a digit, and after a letter."""
    ends, clear = [], 1.0
    for _, blank, characters in reversed(lattice):
        letters = marks = 0.0
        for p, new in characters:
            if new.isalpha():
                letters += p
            elif not new.isdigit():
                marks += p
        ends.append(((letters + marks) * clear, marks * clear))
        if in_zone:
            clear *= blank + letters + marks
    return ends[::-1]
