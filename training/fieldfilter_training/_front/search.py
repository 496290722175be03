"""Search SVMs for a ROC front, and fill its gaps with shifted copies of the best rankers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fieldfilter._evaluate.roc import non_dominated
from fieldfilter_training._front.nsga2 import Point, evolve
from fieldfilter_training._front.svm import FrontMember, Genome, fit_svm, margins
from fieldfilter_training._workers import Workers

BOUNDS = np.array([[-3, 0], [-2, 3.69], [-2, 3.69]])  # the paper's γ ≤ 1 and C ≤ 5,000
_MOST_SHIFTS = 60
_LEAST_GAP = 2e-3  # between a shifted threshold and a positive, so that float32 keeps it

_RANKERS = 4


class Rating(NamedTuple):
    tpr: float  # at threshold 0, which is all that NSGA-II sees
    fpr: float
    swept_fpr: float  # the mean FPR as the threshold sweeps the TPR from the floor to 1


Ratings = dict[Point, Rating]


@dataclass(frozen=True)
class Problem:
    """Standardised rows to fit on and to rate on."""

    scaler: StandardScaler
    learning: np.ndarray
    learning_positive: np.ndarray
    validation: np.ndarray
    validation_positive: np.ndarray
    lost: int = 0  # positives that never became rows; they count as missed

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, X_rate: np.ndarray, y_rate: np.ndarray, lost: int = 0
    ) -> "Problem":
        scaler = StandardScaler().fit(X.astype(np.float64))
        learning, validation = (scaler.transform(rows.astype(np.float64)) for rows in (X, X_rate))
        return cls(scaler, learning, y, validation, y_rate, lost)

    def rates(self, scores: np.ndarray) -> tuple[float, float]:
        positive = self.validation_positive
        tpr = (scores[positive] > 0).sum() / (positive.sum() + self.lost)
        return float(tpr), float((scores[~positive] > 0).mean())


def fit_and_score(problem: Problem, point: Point) -> tuple[SVC, np.ndarray]:
    svm = fit_svm(Genome(*point), problem.learning, problem.learning_positive)
    return svm, margins(svm, problem.validation)


def rate_point(problem: Problem, point: Point, min_tpr: float) -> Rating:
    scores = fit_and_score(problem, point)[1]
    _, fprs = _sweep(problem, scores, min_tpr)
    return Rating(*problem.rates(scores), float(fprs.mean()) if len(fprs) else 1.0)


def search_front(
    problem: Problem,
    min_tpr: float,
    population: int,
    generations: int,
    seed: int,
    workers: Workers,
    ratings: Ratings | None = None,
    after_generation: Callable[[Ratings], None] = lambda ratings: None,
) -> list[FrontMember]:
    """The feasible front by rising TPR; empty if there is none.

    The search is a function of its seed and its ratings. So `ratings` from a broken run is a
    whole checkpoint: the generations that it covers replay at once.
    """
    ratings = {} if ratings is None else ratings
    with workers.holding(problem) as run:

        def rate(points: list[Point]) -> list[tuple[float, float]]:
            new = [point for point in points if point not in ratings]
            ratings.update(
                zip(new, list(run(partial(rate_point, min_tpr=min_tpr), new)), strict=True)
            )
            after_generation(ratings)
            return [ratings[point][:2] for point in points]

        evolve(rate, BOUNDS, min_tpr, population, generations, seed)
        feasible = sorted(point for point, rating in ratings.items() if rating.tpr >= min_tpr)
        best = [feasible[i] for i in non_dominated(np.array([ratings[p] for p in feasible]))]
        # The floor drives the survivors to lopsided penalties, which rank worse than even ones.
        rankers = sorted(ratings, key=lambda point: (ratings[point].swept_fpr, point))[:_RANKERS]
        fitted = list(run(fit_and_score, dict.fromkeys(best + rankers)))

    # Unshifted members come first, so that they win ties.
    copies = [(svm, scores, 0.0) for svm, scores in fitted] + [
        (svm, scores, shift)
        for svm, scores in fitted
        for shift in _sweep(problem, scores, min_tpr)[0].tolist()
    ]
    members = [
        FrontMember(problem.scaler, svm, shift, *problem.rates(scores + shift))
        for svm, scores, shift in copies
    ]
    members = [member for member in members if member.tpr >= min_tpr]
    return [members[i] for i in non_dominated(np.array([(m.tpr, m.fpr) for m in members]))]


def _sweep(problem: Problem, scores: np.ndarray, min_tpr: float) -> tuple[np.ndarray, np.ndarray]:
    """Shifts that miss none, one, two... of the positives down to the floor, and their FPRs."""
    positives = np.sort(scores[problem.validation_positive])
    negatives = np.sort(scores[~problem.validation_positive])
    spare = len(positives) - max(1, math.ceil(min_tpr * (len(positives) + problem.lost) - 1e-9))
    if spare < 0:
        return np.zeros(0), np.zeros(0)
    lowest = positives[np.unique(np.linspace(0, spare, _MOST_SHIFTS).round().astype(int))]
    # Halfway down to the next negative costs nothing here, and is safer on new rows.
    rejected = np.searchsorted(negatives, lowest)
    below = np.concatenate([[positives[0] - 1], negatives])[rejected]
    return np.maximum((lowest - below) / 2, _LEAST_GAP) - lowest, 1 - rejected / len(negatives)
