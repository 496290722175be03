"""Choose the member and each field's threshold that accept the most within an error rate.

Confidence is a probability, so one threshold should suit every field. Only that one is searched
for, on all the fields together; a field departs from it as far as its own errors show it must.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._documents.verdict import LIKELY, MIN_CONFIDENCE, Thresholds
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.metrics import NEAR_ENOUGH
from fieldfilter._evaluate.risk import Sample, expected_error, growth_for_bound
from fieldfilter._evaluate.statements import FAIR_BOUND, NO_SAMPLE, MoreDocuments, percent

_STEPS_PER_DECADE = 20
_DOUBTS = (1 - LIKELY) * 10 ** -np.arange(0, 6, 1 / _STEPS_PER_DECADE)
# The thresholds that are tried, rising. They have few digits, since people read them in a config.
LADDER = np.array([round(1 - float(f"{doubt:.2g}"), 9) for doubt in _DOUBTS] + [1.0])
_PRIOR_ERRORS = 4  # a field needs about as many errors of its own to weigh as much as the rest
_FOLDS = 10

# A value that a member found, or a zone that it read as empty: what a threshold decides on.
OUTCOME = np.dtype(
    {
        "names": ["member", "group", "weight", "field", "confidence", "right", "is_value"],
        "formats": [int, int, float, int, float, bool, bool],
    }
)


class ThresholdProblem(NamedTuple):
    outcomes: np.ndarray  # of `OUTCOME`
    names: Sequence[str]  # of the fields
    work: np.ndarray  # (members,) what each costs the rest of the pipeline
    documents: np.ndarray  # (groups,) the sum of the weights of each one's documents


class OperatingPoint(NamedTuple):
    member: int
    thresholds: Thresholds


class TooFewDocuments(FieldFilterError):
    """The target may well be within reach, but these documents cannot show it."""

    def __init__(self, message: str, more: MoreDocuments | None = None) -> None:
        super().__init__(f"{message}. {more}" if more else message)
        self.more = more


def choose_point(
    problem: ThresholdProblem, max_error: float, member: int | None = None
) -> OperatingPoint:
    """The point that gets the most right, with an expected error within `max_error`.

    Of members that come within `NEAR_ENOUGH` of it, the cheapest wins; or `member` is the only one
    tried. Raises, with the reason, if no point will do.
    """
    if not problem.documents.any():
        raise TooFewDocuments(NO_SAMPLE)
    outcomes = problem.outcomes[problem.outcomes["confidence"] >= LIKELY]
    if member is not None:
        outcomes = outcomes[outcomes["member"] == member]
    problem = problem._replace(outcomes=outcomes)
    steps, accepted, wrong, right = _sweep(problem)
    right = np.where(expected_error(wrong, accepted) <= max_error, right.round(9), 0)
    if not right.any():
        raise _out_of_reach(problem, steps, accepted, wrong, max_error)
    peaks = right.max(axis=1)
    best = int(np.lexsort((-peaks, problem.work, peaks < (1 - NEAR_ENOUGH) * peaks.max()))[0])
    strictest = np.flatnonzero(right[best] == peaks[best])[-1]
    thresholds = LADDER[steps[best, :, strictest]].tolist()
    return OperatingPoint(best, dict(zip(problem.names, thresholds, strict=True)))


def points_left_out(
    problem: ThresholdProblem, max_error: float, point: OperatingPoint
) -> list[OperatingPoint]:
    """For each group, the point that is chosen without it and the rest of its tenth."""
    groups, outcomes, points = len(problem.documents), problem.outcomes, []
    for fold in range(min(groups, _FOLDS)):
        rest = problem._replace(outcomes=outcomes[outcomes["group"] % _FOLDS != fold])
        try:
            points.append(choose_point(rest, max_error))
        except FieldFilterError:
            points.append(point)
    return [points[group % _FOLDS] for group in range(groups)]


def untested_threshold(max_error: float) -> float:
    """The one that holds the error without any sample, as long as confidence is a probability."""
    return max(MIN_CONFIDENCE, round(1 - max_error, 12))


def more_documents(
    sample: Sample, documents: float, max_error: float, for_thresholds: float = 1
) -> MoreDocuments:
    """What a fair bound needs, where thresholds need `for_thresholds` times the `documents`."""
    seen = expected_error(sample.weight @ sample.wrong, sample.weight @ sample.accepted)
    growth = growth_for_bound(sample, min(max_error, float(seen)), FAIR_BOUND * max_error)
    more = (documents * (times - 1) for times in (for_thresholds, max(growth, for_thresholds)))
    return MoreDocuments.about(*more)


def _step_reached(outcomes: np.ndarray) -> np.ndarray:
    return np.searchsorted(LADDER, outcomes["confidence"], side="right") - 1


def _sweep(problem: ThresholdProblem) -> tuple[np.ndarray, ...]:
    """At each level of strictness: the fields' steps on the ladder, and what they let through.

    The shapes are (members, fields, levels), then (members, levels) accepted, wrong and right.
    A zone that is rightly read as empty is worth accepting, but does not dilute the error.
    """
    outcomes = problem.outcomes
    shape = len(problem.work), len(problem.names), len(LADDER)
    cells = np.ravel_multi_index(
        (outcomes["member"], outcomes["field"], _step_reached(outcomes)), shape
    )
    is_right, doubts = outcomes["right"], (1 - outcomes["confidence"]).clip(_DOUBTS[-1])
    accepted, wrong, right, doubt = (
        np.bincount(cells, outcomes["weight"] * counted, math.prod(shape)).reshape(shape)
        for counted in (outcomes["is_value"] | ~is_right, ~is_right, is_right, doubts)
    )
    shifts = _shifts(wrong.sum(axis=2), doubt.sum(axis=2))
    levels = np.arange(-shifts.max(), len(LADDER) - shifts.min())
    steps = (levels + shifts[:, :, None]).clip(0, len(LADDER) - 1)
    at_or_above = (n[..., ::-1].cumsum(axis=2)[..., ::-1] for n in (accepted, wrong, right))
    return steps, *(np.take_along_axis(n, steps, axis=2).sum(axis=1) for n in at_or_above)


def _shifts(wrong: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """How many steps stricter each field is than the rest; all are (members, fields).

    A field that errs twice as often as its confidences foretell may have half the doubt. That
    ratio is its posterior mean, under a gamma prior centred on all the fields together.
    """
    share = doubt / np.maximum(doubt.sum(axis=1, keepdims=True), _DOUBTS[-1])
    foretold = share * wrong.sum(axis=1, keepdims=True)
    ratio = (wrong + _PRIOR_ERRORS) / (foretold + _PRIOR_ERRORS)
    return np.asarray(np.rint(_STEPS_PER_DECADE * np.log10(ratio)).astype(int))


def _out_of_reach(
    problem: ThresholdProblem,
    steps: np.ndarray,
    accepted: np.ndarray,
    wrong: np.ndarray,
    max_error: float,
) -> FieldFilterError:
    target, right = f"an error of {percent(max_error)}", accepted - wrong
    if not right.any():
        return TooFewDocuments(f"nothing holds {target}: no value was read rightly")
    # A few faultless values at the very top would make any target look a matter of more mail.
    members, levels = np.nonzero(right >= right.max() / 2)
    accepted, wrong = accepted[members, levels], wrong[members, levels]
    error = wrong / accepted
    if error.min() < max_error:
        # This solves `expected_error` for the number of values.
        growth = (1 - max_error) / (max_error * accepted - wrong).clip(1e-12)
        best, message = growth.argmin(), f"too few documents are checked to hold {target}"
    else:
        growth = (error + 1 / accepted) / max_error  # should all further values be right
        best = error.argmin()
        message = (
            f"no threshold holds {target}: at best {percent(error[best])} of the accepted values "
            "are wrong. Mistakes in the keyed values count too"
        )
        if accepted.max() * max_error >= 1:
            return FieldFilterError(message)
    found = problem.outcomes[problem.outcomes["member"] == members[best]]
    found = found[_step_reached(found) >= steps[members[best], found["field"], levels[best]]]
    is_wrong = ~found["right"]
    sample = Sample(found["group"], found["weight"], found["is_value"] | is_wrong, is_wrong)
    more = more_documents(sample, problem.documents.sum(), max_error, growth[best])
    return TooFewDocuments(message, more)
