"""Fill a pool by either method, and export, verify and rate its members."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.roc import non_dominated
from fieldfilter._pool.detector import LOGIT
from fieldfilter._pool.manifest import Member
from fieldfilter._pool.pool import score_rows
from fieldfilter._pool.session import Session
from fieldfilter_training._front.svm import FrontMember
from fieldfilter_training._job.rating import loss, rate
from fieldfilter_training._job.rows import Rows
from fieldfilter_training._level_set.estimator import LevelSetClassifier
from fieldfilter_training._onnx import export_member

log = logging.getLogger("fieldfilter.training")

BETAS = np.geomspace(0.5, 256, 37).round(2).tolist()
_MAX_MEMBERS = {"nsga2": 20, "level-set": 10}
_PREFIXES = {"nsga2": "svm", "level-set": "ls"}
_LEARNING_ROWS = 1200, 2400  # digits and outliers; the time to fit grows with their square
_SEARCH_OUTLIERS = 20_000
_VERIFIED_ROWS = 2000
_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Exported:
    member: Member
    model: bytes


def learning_rows(rows: Rows, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A sample to fit on. An eighth of its outliers are those that look most like digits."""
    random = np.random.default_rng(seed)
    digits = random.permutation(np.flatnonzero(rows.positive))[: _LEARNING_ROWS[0]]
    outliers = np.flatnonzero(~rows.positive)
    ranked = outliers[np.argsort(-rows.features[outliers, LOGIT], kind="stable")]
    hard, rest = np.split(ranked, [_LEARNING_ROWS[1] // 8])
    chosen = np.concatenate(
        [digits, hard, random.permutation(rest)[: _LEARNING_ROWS[1] - len(hard)]]
    )
    return rows.features[chosen], rows.positive[chosen]


def search_rows(rows: Rows, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Every digit, so that the floor is exact, and a sample of the outliers."""
    outliers = np.random.default_rng(seed).permutation(np.flatnonzero(~rows.positive))
    chosen = np.concatenate([np.flatnonzero(rows.positive), outliers[:_SEARCH_OUTLIERS]])
    return rows.features[chosen], rows.positive[chosen]


def sweep_level_sets(
    X: np.ndarray, y: np.ndarray, seed: int, advance: Callable[[int], None]
) -> Iterator[LevelSetClassifier]:
    first = LevelSetClassifier(BETAS[0], random_state=seed).fit(X, y)
    for beta in BETAS:
        yield first._with_beta(beta)
        advance(1)


def export_front(
    method: str,
    estimators: Sequence[FrontMember | LevelSetClassifier],
    validation: Rows,
    fresh: Rows | None,
    min_tpr: float,
    min_fpr: float = 0,
) -> list[Exported]:
    """The feasible, undominated members of one method, rated as the runtime will run them.

    If it can, one of them passes just `min_fpr` of the outliers, even if that gains no digit.
    """
    if min_fpr and estimators and isinstance(last := estimators[-1], FrontMember):
        margins = last.decision_function(validation.features[~validation.positive])
        shift = last.shift - np.quantile(margins, 1 - min_fpr, method="lower") + _TOLERANCE
        estimators = [*estimators, FrontMember(last.scaler, last.svm, float(shift), 0, 0)]
    rated = []
    for estimator in estimators:
        session = Session(export_member(estimator, validation.features.shape[1]))
        scores = score_rows(session, validation.features)
        if not _agrees(estimator, validation.features, scores):
            log.warning("left out %r: its ONNX scores differ from scikit-learn's", estimator)
        elif (rates := rate(validation, scores)).tpr >= min_tpr:
            rated.append((estimator, session, rates))
    front = [rated[i] for i in non_dominated(np.array([(r.tpr, r.fpr) for *_, r in rated]))]
    # Thin a long front, most at its strict end: pipelines do best near the top.
    steps = np.linspace(1, 0, _MAX_MEMBERS[method]) ** 1.3
    if len(front) > len(steps):
        front = [front[i] for i in np.unique(np.round((1 - steps) * (len(front) - 1)).astype(int))]
    # The front may leap far past that share, for the sake of one last digit.
    lax = [entry for entry in rated if entry[2].fpr >= min_fpr > 0]
    if lax and (nearest := min(lax, key=lambda entry: entry[2].fpr)) not in front:
        front = sorted([*front, nearest], key=lambda entry: entry[2].fpr)

    exported = []
    for position, (estimator, session, rates) in enumerate(front):
        checksum = hashlib.sha256(session.model).hexdigest()
        name = f"{_PREFIXES[method]}-{position:02}-{checksum[:4]}"
        member = Member(
            id=name, method=method, file=f"{name}.onnx", sha256=checksum,
            tpr=rates.tpr, fpr=rates.fpr, numbers_whole=rates.numbers_whole,
            fresh=rate(fresh, score_rows(session, fresh.features)) if fresh else None,
            parameters=_parameters(estimator),
        )  # fmt: skip
        exported.append(Exported(member, session.model))
    return exported


def default_member(exported: Sequence[Exported], digits: int, min_fpr: float) -> Member:
    """By the validation pages alone: the fresh writers must rate it, and not have chosen it.

    A member may win by luck. So of those within a standard error of the best, the SVM with the
    mildest penalty is taken, which travels best to other mail; and of its shifts the laxest.
    """
    members = [entry.member for entry in exported]
    lax = [member for member in members if member.fpr >= min_fpr]
    if not lax:
        return max(members, key=lambda member: member.fpr)
    # The luckiest may have missed nothing, which would make its own error seem to be none.
    strictest, min_loss = min(member.tpr for member in lax), min(map(loss, lax))
    error = (strictest * (1 - strictest) / digits) ** 0.5
    tied = [member for member in lax if loss(member) <= min_loss + error]
    return min(tied, key=lambda member: (member.parameters.get("c_positive", np.inf), -member.tpr))


def _agrees(estimator: Any, features: np.ndarray, scores: np.ndarray) -> bool:
    step = len(features) // _VERIFIED_ROWS + 1
    expected = estimator.decision_function(features[::step])
    return bool(np.allclose(scores[::step], expected, rtol=_TOLERANCE, atol=_TOLERANCE))


def _parameters(estimator: FrontMember | LevelSetClassifier) -> dict[str, float]:
    if isinstance(estimator, LevelSetClassifier):
        values = estimator.beta, estimator.bandwidth_, estimator.smoothing_
        return dict(zip(("beta", "bandwidth", "smoothing"), values, strict=True))
    names = "gamma", "c_negative", "c_positive", "shift"
    vectors = {"support_vectors": len(estimator.svm.support_)}
    return {name: float(f"{getattr(estimator, name):.6g}") for name in names} | vectors


def infeasible(validation: Rows, min_tpr: float) -> FieldFilterError:
    found, lost = int(validation.positive.sum()), int(validation.lost[:, 0].sum())
    reachable = found / max(found + lost, 1)
    cause = (
        f"segmentation found no ink for {lost} of the validation digits, so the best possible TPR "
        f"is {reachable:.4f}; check the boxes, or lower --min-tpr"
        if reachable < min_tpr
        else "lower --min-tpr, add pages, or try the other --method"
    )
    return FieldFilterError(
        f"no feasible member reaches TPR {min_tpr:g}, so no pool was written: {cause}"
    )
