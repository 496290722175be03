"""Fit the confidence model on candidates that are known to be right or wrong."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from fieldfilter._decode.decode import Searches, evidence_on
from fieldfilter._decode.extractor import Extractor, page_reader_of, placement_on
from fieldfilter._decode.page import RatedLine
from fieldfilter._evaluate.truth import TrueField, judge
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.confidence import ConfidenceModel, Evidence
from fieldfilter._segment.layout import Layout
from fieldfilter._types import Box, Field

# How far a user's pages may be expected to move a weight's effect. Few pages move it little.
_SPREAD = 0.25
# A list is often worth thousands to one, but a recognizer's probabilities of one in a thousand are
# noise. Capped, neither a check nor a list can turn a clearly written code into its neighbour.
_MOST = 30.0
_READING_BOUNDS = {
    "checked": (0, 1.5), "fails_check": (-2, 0), "listed": (0, 3.5), "checked_and_listed": (0, 4.2),
}  # fmt: skip
_WRONG_LABELS = 1e-3  # so that one of them cannot outweigh all the rest


class Example(NamedTuple):
    """The candidates at one place."""

    evidence: list[Evidence]
    right: int | None  # None if none of them is
    weight: float = 1.0


def examples_on_page(
    extractor: Extractor, work: PageWork, true: Sequence[TrueField], numbers: Sequence[Number] = ()
) -> list[Example]:
    """What the pool's default member reads on a page, as a form if it is one."""
    reader, layout = page_reader_of(extractor), None
    if placement := placement_on(extractor, work):
        _, lines = reader.lines_of_form(work.pool, work.page, placement)
    elif not (lines := reader.lines_of_cut_out(work)[1]):
        _, lines = reader.lines_of_letter(work.result(work.pool.manifest.default))
        layout = work.features.layout
    return [one for line in lines for one in examples_on_line(line, true, numbers, layout)]


def examples_on_line(
    rated: RatedLine,
    true: Sequence[TrueField],
    numbers: Sequence[Number] = (),
    layout: Layout | None = None,
) -> Iterator[Example]:
    """After each look, since the model also says whether to take the next.

    Without the page's `layout`, values are compared wherever they stand.
    """
    searches: Searches = {}
    looks = list(rated.line.lattices.items())
    for count in range(1, len(looks) + 1):
        line = replace(rated.line, lattices=dict(looks[:count]))
        for (rule, candidates), evidence in evidence_on(line, rated.rules, searches):
            box, span = None, candidates[0].span
            if layout:
                own = np.array(line.box(span.left, span.right))
                box = Box(*layout.page_boxes(own)[0].tolist())
            fields = [Field(rule.name, one.span.match.value, box) for one in candidates]
            right = judge(fields, true, [rule], numbers).right
            if True in right or right[0] is not None:
                yield Example(evidence, right.index(True) if True in right else None)


def fit_confidence(
    examples: Sequence[Example], start: ConfidenceModel, spread: float = _SPREAD
) -> ConfidenceModel:
    """The likeliest weights, under a Gaussian prior round those of `start`."""
    if not examples:
        return start
    rows = [one for example in examples for one in example.evidence]
    reading_names, reading = _table([row.reading for row in rows], start.reading)
    meaning_names, meaning = _table([row.meaning for row in rows], start.meaning)
    sizes = [len(example.evidence) for example in examples]
    firsts, place = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    right = np.concatenate([np.arange(len(own)) == right for own, right, _ in examples])
    has_right = np.add.reduceat(right, firsts) > 0
    counts = np.array([example.weight for example in examples])

    centre = np.array(
        [start.reading.get(name, 0.0) for name in reading_names]
        + [start.meaning.get(name, 0.0) for name in meaning_names]
    )
    # A feature with large values needs only a small change of weight.
    scale = np.concatenate([_typical_size(reading), _typical_size(meaning)])

    def cost(shift: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.split(centre + shift / scale, [len(reading_names)])
        scores = reading @ weights[0]
        best = np.maximum(np.maximum.reduceat(scores, firsts), 0)
        read = np.exp(scores - best[place])
        read /= (np.add.reduceat(read, firsts) + np.exp(-best))[place]
        meant = expit(meaning @ weights[1])
        # What came true: the right candidate, or else the complement of them all.
        signed = np.where(has_right[place], right, -1.0) * read * meant
        total = np.add.reduceat(signed, firsts)
        likelihood = ~has_right + total + _WRONG_LABELS
        pull = (counts / likelihood)[place]
        by_score, by_meaning = (signed - read * total[place]) * pull, signed * (1 - meant) * pull
        gradient = -np.concatenate([reading.T @ by_score, meaning.T @ by_meaning]) / scale
        prior = (shift**2).sum() / spread**2 / 2
        return float(prior - counts @ np.log(likelihood)), gradient + shift / spread**2

    limits = [_READING_BOUNDS.get(name, (-_MOST, _MOST)) for name in reading_names]
    # That a number may be something else never speaks for it.
    limits += [(-_MOST, 0 if name.endswith("rival") else _MOST) for name in meaning_names]
    bounds = (np.array(limits) - centre[:, None]) * scale[:, None]
    shift = minimize(cost, np.zeros_like(centre), jac=True, method="L-BFGS-B", bounds=bounds).x
    fitted = iter((centre + shift / scale).round(3).tolist())
    return ConfidenceModel(
        *({name: next(fitted) for name in names} for names in (reading_names, meaning_names))
    )


def _table(rows: list[Mapping[str, float]], known: Iterable[str]) -> tuple[list[str], csr_array]:
    names = sorted({name for row in rows for name in row}.union(known))
    column = {name: index for index, name in enumerate(names)}
    values = [value for row in rows for value in row.values()]
    columns = [column[name] for row in rows for name in row]
    starts = np.cumsum([0, *map(len, rows)])
    return names, csr_array((values, columns, starts), (len(rows), len(names)), dtype=float)


def _typical_size(table: csr_array) -> np.ndarray:
    """The root mean square of each column where it is not 0, and at least 1."""
    mean_square = table.power(2).sum(axis=0) / np.maximum((table != 0).sum(axis=0), 1)
    return np.asarray(np.sqrt(np.maximum(mean_square, 1)))
