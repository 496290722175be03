"""Choose the member and each field's threshold that accept the most within an error rate.

Confidence is a probability, so one threshold should suit every field. Only that one is searched
for, on all the fields together; a field departs from it as far as its own errors show it must.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.metrics import NEAR_ENOUGH
from fieldfilter._evaluate.risk import Outcomes, error_bound, expected_error, growth_for_bound

LOWEST = 0.5  # a value that is more likely wrong than right is never accepted
_STEPS_PER_DECADE = 20
_DOUBTS = (1 - LOWEST) * 10 ** -np.arange(0, 6, 1 / _STEPS_PER_DECADE)
# The thresholds that are tried, rising. They have few digits, since people read them in a config.
LADDER = np.array([round(1 - float(f"{doubt:.2g}"), 9) for doubt in _DOUBTS] + [1.0])
_PRIOR_ERRORS = 4  # a field needs about as many errors of its own to weigh as much as the rest
_FOLDS = 10
# The thresholds aim the error at the target, so no number of pages brings the bound down to it.
FAIR_BOUND = 2  # times the target


class ThresholdProblem(NamedTuple):
    outcomes: Outcomes
    names: Sequence[str]  # of the fields
    work: np.ndarray  # (members,) what each costs the rest of the pipeline
    pages: int


class OperatingPoint(NamedTuple):
    member: int
    thresholds: np.ndarray  # (fields,)


class Growth(NamedTuple):
    """How many times as much mail of the same kind a target needs; 1 where there is enough."""

    for_thresholds: float  # at the least
    for_bound: float  # of `FAIR_BOUND` times the target


class TooFewPages(FieldFilterError):
    """The target may well be within reach, but these pages cannot show it."""

    def __init__(self, message: str, growth: Growth | None = None) -> None:
        super().__init__(message)
        self.growth = growth


def choose_point(
    problem: ThresholdProblem, max_error: float, member: int | None = None
) -> OperatingPoint:
    """The point that accepts the most right values, with an expected error within `max_error`.

    Of members that come within `NEAR_ENOUGH` of it, the cheapest wins; or `member` is the only one
    tried. Raises, with the reason, if no point will do.
    """
    steps, accepted, wrong = _sweep(problem)
    if member is not None:
        others = np.arange(len(problem.work)) != member
        accepted[others] = wrong[others] = 0
    right = np.where(expected_error(wrong, accepted) <= max_error, accepted - wrong, 0)
    if not right.any():
        raise _out_of_reach(problem, steps, accepted, wrong, max_error)
    most = right.max(axis=1)
    best = int(np.lexsort((-most, problem.work, most < (1 - NEAR_ENOUGH) * most.max()))[0])
    strictest = np.flatnonzero(right[best] == most[best])[-1]
    return OperatingPoint(best, LADDER[steps[best, :, strictest]])


def bound_after_choosing(
    problem: ThresholdProblem, max_error: float, point: OperatingPoint
) -> float:
    """The one-sided bound of a point that `choose_point` found on these same outcomes.

    The point was picked for looking good here. So the choice is made again with each tenth of the
    groups left out, and judged on that tenth; the worse of the two bounds stands.
    """
    outcomes = problem.outcomes
    fold = np.unique(outcomes.group, return_inverse=True)[1] % _FOLDS
    unseen = []
    for left_out in np.unique(fold):
        try:
            again = choose_point(
                problem._replace(outcomes=outcomes.where(fold != left_out)), max_error
            )
        except FieldFilterError:
            again = point
        unseen.append(outcomes.where(fold == left_out).accepted_by(*again))
    return max(error_bound(outcomes.accepted_by(*point)), error_bound(Outcomes.joined(unseen)))


def untested_threshold(max_error: float) -> float:
    """The one that holds the error without any pages, as long as confidence is a probability."""
    return max(LOWEST, round(1 - max_error, 12))


def growth_for_a_fair_bound(accepted: Outcomes, max_error: float) -> float:
    error = min(max_error, float(expected_error(int(np.sum(~accepted.right)), len(accepted.right))))
    return growth_for_bound(accepted, error, FAIR_BOUND * max_error)


def _sweep(problem: ThresholdProblem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each level of strictness: the fields' steps on the ladder, and what they let through.

    The shapes are (members, fields, levels), then (members, levels) accepted and wrong.
    """
    outcomes = problem.outcomes
    outcomes = outcomes.where(outcomes.eligible & (outcomes.confidence >= LOWEST))
    shape = len(problem.work), len(problem.names), len(LADDER)
    reached = np.searchsorted(LADDER, outcomes.confidence, side="right") - 1
    cells = np.ravel_multi_index((outcomes.member, outcomes.field, reached), shape)
    found, wrong, doubt = (
        np.bincount(cells, weights, math.prod(shape)).reshape(shape)
        for weights in (None, ~outcomes.right, (1 - outcomes.confidence).clip(_DOUBTS[-1]))
    )
    shifts = _shifts(wrong.sum(axis=2), doubt.sum(axis=2))
    levels = np.arange(-shifts.max(), len(LADDER) - shifts.min())
    steps = (levels + shifts[:, :, None]).clip(0, len(LADDER) - 1)

    def let_through(counts: np.ndarray) -> np.ndarray:
        at_or_above = counts[..., ::-1].cumsum(axis=2)[..., ::-1]
        return np.asarray(np.take_along_axis(at_or_above, steps, axis=2).sum(axis=1))

    return steps, let_through(found), let_through(wrong)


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
    target, pages = f"an error of {percent(max_error)}", problem.pages
    right = accepted - wrong
    if not right.any():
        return TooFewPages(f"nothing holds {target}: no value on {pages} pages was read rightly")
    # A few faultless values at the very top would make any target look a matter of more pages.
    members, levels = np.nonzero(right >= right.max() / 2)
    accepted, error = accepted[members, levels], (wrong / accepted.clip(1))[members, levels]

    def growth(point: int, least: float) -> Growth:
        thresholds = LADDER[steps[members[point], :, levels[point]]]
        own = problem.outcomes.accepted_by(members[point], thresholds)
        return Growth(float(least), max(float(least), growth_for_a_fair_bound(own, max_error)))

    if len(within := np.flatnonzero(error < max_error)):
        # This solves `expected_error` for the number of values.
        factors = (1 - max_error) / (max_error - error[within]) / accepted[within]
        needed = growth(within[factors.argmin()], factors.min())
        return TooFewPages(
            f"{pages} {'page is' if pages == 1 else 'pages are'} too few to hold {target}: about "
            f"{about(pages * needed.for_thresholds)} like them are needed at the least, and "
            f"{about(pages * needed.for_bound)} for a bound near twice that error",
            needed,
        )
    best = int(error.argmin())
    message = (
        f"no threshold holds {target} on {pages} pages: at best {percent(error[best])} of "
        f"{accepted[best]:.0f} accepted values are wrong. Mistakes in the keyed values count too"
    )
    if accepted.max() * max_error >= 1:
        return FieldFilterError(message)
    # The errors seen must be outweighed, should all further values be right.
    needed = growth(best, (error[best] + 1 / accepted[best]) / max_error)
    return TooFewPages(
        f"{message}, and the pages are too few: about {about(pages * needed.for_bound)} are needed",
        needed,
    )


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def about(count: float) -> int:
    """Rounded up to two significant digits."""
    unit = 10 ** math.floor(math.log10(max(count, 10)) - 1)
    return int(math.ceil(count / unit - 1e-9) * unit)
