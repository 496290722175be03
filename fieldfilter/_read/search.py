"""Search a lattice for the texts that a format allows: CTC prefix search.

On a letter, a text's probability is the sum over all paths that spell it somewhere with no digit
touching it, so it does not depend on anything further along the line. In a zone it is the sum over
the paths that spell nothing else but what is harmless, so the texts exclude one another.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from heapq import nlargest
from typing import Any, NamedTuple

from fieldfilter._read.lattice import Frame, Lattice, best_path
from fieldfilter._read.spelling import Prefix, Speller, speller_of
from fieldfilter._rules.format import Context, Format, Match

MIN_PROBABILITY = 1e-3
_BEAM = 24
# In a zone the likeliest text is wanted, however unlikely, and those that come near it.
_MIN_IN_A_ZONE, _MIN_RATIO_IN_A_ZONE = 1e-9, 1e-4

# By its text: its probability if the last frame was a blank, and if not; the columns of its first
# and last characters; its `Prefix`. They are lists, since a page makes many thousands.
_Beam = dict[str, list[Any]]


class Span(NamedTuple):
    """A stretch of a line that a format allows."""

    written: str
    match: Match
    left: float  # the columns of its first and last characters
    right: float
    probability: float
    gaps: int  # marks inside it that were left out, since the format has none there
    lookalikes: int  # characters that were taken for others of their shape


def search(
    lattice: Lattice,
    format: Format,
    gaps: str = " ",
    in_zone: bool = False,
    min_probability: float = MIN_PROBABILITY,
) -> list[Span]:
    """The spans of `lattice` that are values of `format`, with the marks in `gaps` left out.

    `min_probability` holds on a letter only.
    """
    speller = speller_of(format, gaps, in_zone)
    if in_zone:
        return _search_zone(lattice, speller)
    spans = _search_line(lattice, speller, min_probability)
    if not spans or type(format).in_context is Format.in_context:
        return spans
    text, columns = best_path(lattice)
    judged = []
    for span in spans:
        # Another path may put the same characters a little further in.
        slack = (span.right - span.left) / max(len(span.written) - 1, 1) / 2
        before = text[: bisect_left(columns, span.left - slack)]
        after = text[bisect_right(columns, span.right + slack) :]
        if match := format.in_context(span.match, Context(before, span.written, after, False)):
            judged.append(span._replace(match=match))
    return judged


def _advance(
    beam: _Beam, frame: Frame, floor: float, starts: Iterable[tuple[float, str, Prefix]] = ()
) -> _Beam:
    """The beam after one more frame, in which the texts of `starts` may begin."""
    column, blank, characters = frame
    longer: _Beam = {}
    arrivals = [(p, new, column, column, prefix) for p, new, prefix in starts]
    for written, (closed, running, left, right, prefix) in beam.items():
        total, last, goes_on = closed + running, written[-1:], 0.0
        for p, new in characters:
            arriving = total * p
            if new == last:  # a mark counts once, however often it is seen
                arriving = closed * p if new.isalnum() else 0.0
                goes_on = total * p - arriving
            if arriving >= floor and (child := prefix[new]) is not None:
                first = left if prefix.has_begun else column
                end = right if child.is_in_margin else column
                arrivals.append((arriving, written + new, first, end, child))
        if total * blank + goes_on >= floor:
            longer[written] = [total * blank, goes_on, left, right, prefix]
    for p, written, left, right, prefix in arrivals:
        if (known := longer.get(written)) is None:
            longer[written] = [0.0, p, left, right, prefix]
            continue
        if p > known[0] + known[1]:
            known[2:4] = left, right
        known[1] += p
    if len(longer) <= _BEAM:
        return longer
    return dict(nlargest(_BEAM, longer.items(), key=lambda item: item[1][0] + item[1][1]))


def _close(beam: _Beam) -> None:
    """Pass a frame that is surely blank."""
    for state in beam.values():
        state[:2] = state[0] + state[1], 0.0


def _search_zone(lattice: Lattice, speller: Speller) -> list[Span]:
    beam: _Beam = {"": [1.0, 0.0, 0.0, 0.0, speller.root]}
    for frame in lattice:
        if frame.characters:
            best = max([state[0] + state[1] for state in beam.values()], default=0.0)
            beam = _advance(beam, frame, max(best * _MIN_RATIO_IN_A_ZONE, _MIN_IN_A_ZONE))
        else:
            _close(beam)
    spans: dict[tuple[str, Match], Span] = {}
    for text, (closed, running, left, right, prefix) in beam.items():
        if reading := speller.read(text, prefix):
            written, match, *changes = reading
            span = Span(written, match, left, right, 0.0, *changes)
            span = spans.get((written, match), span)
            spans[written, match] = span._replace(probability=span.probability + closed + running)
    return list(spans.values())


def _search_line(lattice: Lattice, speller: Speller, floor: float) -> list[Span]:
    found: dict[tuple[str, float], list[Any]] = {}  # the probability, the last column, the prefix
    root, is_strict, beam = speller.root, not speller.format.may_touch_capitals, _Beam()
    end = Frame(0.0, 0.0, [(1.0, "\n")])
    for frame, starts in zip([*lattice, end], _starts([*lattice, end], is_strict), strict=True):
        if not frame.characters:
            _close(beam)
            continue
        ends = None
        for written, (closed, running, left, right, prefix) in beam.items():
            if not prefix.may_end:
                continue
            ends = ends or [(p, new) for p, new in frame.characters if not new.isdigit()]
            last = written[-1]
            share = sum([p for p, new in ends if new != last and _may_touch(last, new, is_strict)])
            if (probability := (closed + running) * share) >= floor / 10:
                known = found.setdefault((written, left), [0.0, right, prefix])
                known[:2] = known[0] + probability, right
        begun = [(p, c, first) for p, c in starts if p >= floor and (first := root[c]) is not None]
        if beam or begun:
            beam = _advance(beam, frame, floor, begun)
    return [
        Span(written, reading[1], left, right, probability, *reading[2:])
        for (written, left), (probability, right, prefix) in found.items()
        if (reading := speller.read(written, prefix))
    ]


def _may_touch(inner: str, outer: str, is_strict: bool) -> bool:
    """Whether a value's first or last character may stand next to another, which is no digit."""
    return not (outer.isalpha() if inner.isalpha() else is_strict and outer.isupper())


def _starts(lattice: Lattice, is_strict: bool) -> Iterator[list[tuple[float, str]]]:
    """For each frame, the probability that a text starts there with each character."""
    clear = 1.0  # that the last character so far is no digit
    last: dict[str, float] = {}  # that it is each of the others
    for _, blank, characters in lattice:
        starts = []
        for p, new in characters if clear >= MIN_PROBABILITY**3 else ():
            free = clear
            for text, q in last.items():
                if text == new or not _may_touch(new, text, is_strict):
                    free -= q
            starts.append((p * free, new))
        yield starts
        if characters:
            last = {text: q * blank for text, q in last.items() if q * blank >= MIN_PROBABILITY}
            clear *= blank
            for p, new in characters:
                if not new.isdigit():
                    clear += p
                    last[new] = last.get(new, 0.0) + p
