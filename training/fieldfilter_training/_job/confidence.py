"""Fit the confidence model on candidates that are known to be right or wrong."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from fieldfilter._decode.letter import Searches, evidence_on
from fieldfilter._decode.lines import RatedLine
from fieldfilter._decode.page import PageReader
from fieldfilter._decode.zones import zone_evidence
from fieldfilter._evaluate.truth import TrueField, judge
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._locate.cut_outs import is_cut_out, whole_page_zone
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.confidence import ConfidenceModel, Evidence, Features, Weights
from fieldfilter._read.lines import SECOND_OPINION
from fieldfilter._read.zones import ZoneLine
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._segment.layout import Layout
from fieldfilter._types import Box, Field

# How far a user's pages may be expected to move a weight's effect. Few pages move it little.
_SPREAD = 0.25
# A list is often worth thousands to one, but a recognizer's probabilities of one in a thousand are
# noise. Capped, neither a check nor a list can turn a clearly written code into its neighbour.
_MAX_WEIGHT = 30.0
_READING_BOUNDS = {
    "checked": (0, 1.5), "fails_check": (-2, 0), "listed": (0, 3.5), "checked_and_listed": (0, 4.2),
}  # fmt: skip
_WRONG_LABELS = 1e-3  # so that one of them cannot outweigh all the rest


class Example(NamedTuple):
    """The candidates at one position of a letter; or a zone's, and then "empty"."""

    evidence: list[Evidence]
    right: int | None  # None if none of them is
    weight: float = 1.0
    in_zone: bool = False


def examples_on_page(
    reader: PageReader,
    work: PageWork,
    placement: Placement | None,
    true: Sequence[TrueField],
    names: Collection[str],
    numbers: Sequence[Number] = (),
) -> list[Example]:
    """What the default member reads on a page. `names` are the fields that were keyed."""
    if placement:
        zones = [zone for zone in placement.zones if zone.field in names and zone.fits]
    elif is_cut_out(work.page) and len(true) == 1 and true[0].box is None:
        zones = [whole_page_zone(work.page, true[0].name)]
    else:
        _, rated = reader.lines_of_letter(work, work.result(work.pool.manifest.default))
        layout = work.features.layout
        return [e for line in rated for e in examples_on_line(line, true, numbers, layout)]
    examples: list[Example] = []
    zones = [zone for zone in zones if zone.field in reader.named]
    for line in reader.lines_of_zones(work, zones, placement)[1]:
        rule = reader.named[line.zone.field]
        keys = {rule.normalise(field.value) for field in true if field.name == rule.name}
        read = line if line.zone.option else reader.rate_zone(work.pool, line, rule)[0]
        examples += examples_in_zone(read, rule, keys)
    return examples


def examples_in_zone(
    line: ZoneLine, rule: CompiledRule, keys: Collection[str | None], zero_is_empty: bool = True
) -> Iterator[Example]:
    """`keys` are of its true values: none if it is empty, and None for writing that is no value."""
    first = {name: lattice for name, lattice in line.lattices.items() if name != SECOND_OPINION}
    for lattices in [first, line.lattices][: 1 + (SECOND_OPINION in line.lattices)]:
        candidates, outcomes = zone_evidence(line._replace(lattices=lattices), rule)
        right = [candidate.key in keys for candidate in candidates] + [not keys]
        if line.zone.option:
            is_marked = rule.normalise(line.zone.option) in keys
            right = [is_marked, not is_marked]
        elif zero_is_empty and not keys and candidates and not candidates[0].key.strip("0"):
            continue  # clerks key a written 0 as nothing
        evidence = [Evidence(features, {}) for features in outcomes]
        yield Example(evidence, right.index(True) if True in right else None, in_zone=True)


def examples_on_line(
    rated: RatedLine,
    true: Sequence[TrueField],
    numbers: Sequence[Number] = (),
    layout: Layout | None = None,
) -> Iterator[Example]:
    """After each pass, since the model also says whether to take the next.

    Without the page's `layout`, values are compared wherever they stand.
    """
    searches: Searches = {}
    passes = list(rated.line.lattices.items())
    for count in range(1, len(passes) + 1):
        line = replace(rated.line, lattices=dict(passes[:count]))
        for (rule, candidates), evidence in evidence_on(line, rated.rules, searches):
            box, span = None, candidates[0].span
            if layout:
                working = np.array(line.box(span.left, span.right))
                box = Box(*layout.page_boxes(working)[0].tolist())
            fields = [Field(rule.name, candidate.span.match.value, box) for candidate in candidates]
            right = judge(fields, true, [rule], numbers).right
            if True in right or right[0] is not None:
                yield Example(evidence, right.index(True) if True in right else None)


def fit_confidence(
    examples: Sequence[Example], start: ConfidenceModel, spread: float = _SPREAD
) -> ConfidenceModel:
    """The likeliest weights for the features of `start`, under a Gaussian prior round its own."""
    on_letters = [example for example in examples if not example.in_zone]
    reading, meaning = _fit(on_letters, start.reading, start.meaning, spread)
    zone, _ = _fit([example for example in examples if example.in_zone], start.zone, {}, spread)
    return ConfidenceModel(reading, meaning, zone, start.checks)


def _fit(
    examples: Sequence[Example], reading_start: Weights, meaning_start: Weights, spread: float
) -> tuple[Weights, Weights]:
    """A softmax over each example's candidates; times a logistic, if that has any features."""
    if not examples:
        return reading_start, meaning_start
    rows = [evidence for example in examples for evidence in example.evidence]
    reading = _table([row.reading for row in rows], reading_start)
    meaning = _table([row.meaning for row in rows], meaning_start)
    sizes = [len(example.evidence) for example in examples]
    firsts, position = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    right = np.concatenate([np.arange(len(e.evidence)) == e.right for e in examples])
    has_right = np.add.reduceat(right, firsts) > 0
    counts = np.array([example.weight for example in examples])

    centre = np.array([*reading_start.values(), *meaning_start.values()])
    # A feature with large values needs only a small change of weight.
    scale = np.concatenate([_typical_size(reading), _typical_size(meaning)])

    def cost(shift: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.split(centre + shift / scale, [len(reading_start)])
        scores = reading @ weights[0]
        best = np.maximum(np.maximum.reduceat(scores, firsts), 0)
        read = np.exp(scores - best[position])
        read /= (np.add.reduceat(read, firsts) + np.exp(-best))[position]
        meant = expit(meaning @ weights[1]) if meaning_start else np.ones_like(read)
        # What came true: the right candidate, or else the complement of them all.
        signed = np.where(has_right[position], right, -1.0) * read * meant
        total = np.add.reduceat(signed, firsts)
        likelihood = ~has_right + total + _WRONG_LABELS
        pull = (counts / likelihood)[position]
        by_score, by_meaning = (signed - read * total[position]) * pull, signed * (1 - meant) * pull
        gradient = -np.concatenate([reading.T @ by_score, meaning.T @ by_meaning]) / scale
        prior = (shift**2).sum() / spread**2 / 2
        return float(prior - counts @ np.log(likelihood)), gradient + shift / spread**2

    limits = [_READING_BOUNDS.get(name, (-_MAX_WEIGHT, _MAX_WEIGHT)) for name in reading_start]
    # That a number may be something else never speaks for it.
    limits += [
        (-_MAX_WEIGHT, 0 if name.endswith("rival") else _MAX_WEIGHT) for name in meaning_start
    ]
    bounds = (np.array(limits) - centre[:, None]) * scale[:, None]
    shift = minimize(cost, np.zeros_like(centre), jac=True, method="L-BFGS-B", bounds=bounds).x
    fitted = iter((centre + shift / scale).round(3).tolist())
    return {n: next(fitted) for n in reading_start}, {n: next(fitted) for n in meaning_start}


def _table(rows: Sequence[Features], names: Collection[str]) -> csr_array:
    column = {name: index for index, name in enumerate(names)}
    known = [[(column[n], value) for n, value in row.items() if n in column] for row in rows]
    cells = np.array([cell for row in known for cell in row], float).reshape(-1, 2)
    starts = np.cumsum([0, *map(len, known)])
    return csr_array((cells[:, 1], cells[:, 0].astype(int), starts), (len(rows), len(column)))


def _typical_size(table: csr_array) -> np.ndarray:
    """The root mean square of each column where it is not 0, and at least 1."""
    mean_square = table.power(2).sum(axis=0) / np.maximum((table != 0).sum(axis=0), 1)
    return np.asarray(np.sqrt(np.maximum(mean_square, 1)))
