"""Fit the weights of the checks across fields, on simulated sheets of zones that were read."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from fieldfilter._documents.checks import EMPTY, UNREAD, Belief, Sum, posteriors

# What is assumed of writers, since no set that may fit shipped weights has sums.
WRONG_SHARE = 0.05  # of them add up wrongly, or put two dates in the wrong order
NO_TOTAL_SHARE = 0.05  # leave the total empty
_MAX_TERMS = 8
_SUM_WEIGHTS = "sum_fails", "sum_unread", "total_empty"
_FLOOR = 1e-4  # of a probability, so that one hopeless sheet cannot outweigh the rest


class RatedZone(NamedTuple):
    """A zone for a whole number, as the fitted confidence rates it."""

    candidates: Mapping[str, float]  # each value's confidence
    empty: float
    true: str  # "" where nothing is written


def fit_check_weights(zones: Sequence[RatedZone], sheets: int = 600) -> dict[str, float]:
    """The log-weights under which the true values of simulated sheets are likeliest.

    `zones` need both written and empty ones, in about the shares that forms have.
    """
    random = Random(0)
    written = [zone for zone in zones if zone.true]
    empty = [zone for zone in zones if not zone.true]
    simulated = [_sheet(zones, written, empty, random) for _ in range(sheets)]

    def loss(weights: np.ndarray) -> float:
        named = dict(zip(_SUM_WEIGHTS, weights.tolist(), strict=True))
        return -sum(_log_likelihood(sheet, named) for sheet in simulated) / sheets

    bounds = [(-12, 0)] * len(_SUM_WEIGHTS)
    fitted = minimize(loss, np.full(len(bounds), -4.0), bounds=bounds, tol=1e-5).x.round(2)
    # A misread date is as likely on one side of its limit as on the other: only the share is left.
    limit_fails = round(math.log(WRONG_SHARE / (1 - WRONG_SHARE)), 2)
    return dict(zip(_SUM_WEIGHTS, fitted.tolist(), strict=True)) | {"limit_fails": limit_fails}


def _sheet(
    zones: Sequence[RatedZone],
    written: Sequence[RatedZone],
    empty: Sequence[RatedZone],
    random: Random,
) -> list[RatedZone]:
    """A total and its terms. The total is a real reading, with all its values moved alike."""
    terms = random.choices(zones, k=random.randint(2, _MAX_TERMS))
    if random.random() < NO_TOTAL_SHARE:
        return [random.choice(empty), *terms]
    total = sum(int(term.true or 0) for term in terms)
    if random.random() < WRONG_SHARE:  # a slip in one column
        total += random.choice([-1, 1]) * random.randint(1, 9) * 10 ** random.randrange(3)
    model = random.choice(written)
    shift = total - int(model.true)
    candidates = {str(int(value) + shift): p for value, p in model.candidates.items()}
    return [RatedZone(candidates, model.empty, str(total)), *terms]


def _log_likelihood(sheet: Sequence[RatedZone], weights: Mapping[str, float]) -> float:
    beliefs: dict[str, Belief] = {}
    for index, (candidates, empty, _) in enumerate(sheet):
        unread = max(1 - empty - sum(candidates.values()), 0)
        beliefs[str(index)] = {**candidates, EMPTY: empty, UNREAD: unread}
    joint = posteriors(beliefs, [Sum(tuple(beliefs))], weights).values()
    return sum(
        math.log(belief.get(zone.true, belief[UNREAD]) + _FLOOR)
        for zone, belief in zip(sheet, joint, strict=True)
    )
