"""The rules that choose a member. They see only figures, so any pool or front can use them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._config.policy import Policy
from fieldfilter._errors import FieldFilterError, UsageError, suggestion
from fieldfilter._evaluate.metrics import NEAR_ENOUGH, f_measure, precision, recall
from fieldfilter._evaluate.statements import percent
from fieldfilter._evaluate.thresholds import ThresholdProblem, choose_point


class Candidates(NamedTuple):
    ids: Sequence[str]
    rates: np.ndarray  # (members, 2) TPR and FPR
    digit_share: float
    counts: np.ndarray | None = None  # (members, 3) right, found and true fields, in context
    work: np.ndarray | None = None  # (members,) what each costs the rest of the pipeline
    problem: ThresholdProblem | None = None  # each value found in context, with its confidence


class Choice(NamedTuple):
    id: str
    reason: str
    thresholds: Mapping[str, float] | None = None  # for the rated fields, under `max_error`


def choose(policy: Policy, candidates: Candidates) -> Choice:
    ids = candidates.ids
    tpr, fpr = candidates.rates.T
    if policy.member is not None:
        if policy.member not in ids:
            raise UsageError(f"no member {policy.member!r}{suggestion(policy.member, ids)}")
        return Choice(policy.member, "chosen by name")
    if policy.min_tpr is not None:
        if not (tpr >= policy.min_tpr).any():
            nearest = np.lexsort((fpr, -tpr))[0]
            raise FieldFilterError(
                f"no member reaches TPR {policy.min_tpr:g}; "
                f"the nearest is {ids[nearest]}, with {tpr[nearest]:.4f}"
            )
        best = np.lexsort((-tpr, fpr, tpr < policy.min_tpr))[0]
        rule = f"the lowest FPR with TPR at least {policy.min_tpr:g}"
    elif policy.cost_miss is not None and policy.cost_false_accept is not None:
        prior = policy.digit_prior or candidates.digit_share
        costs = prior * policy.cost_miss * (1 - tpr) + (1 - prior) * policy.cost_false_accept * fpr
        best = np.lexsort((-tpr, fpr, costs))[0]
        rule = f"the lowest expected cost, {costs[best]:.4g} a component, at {prior:.1%} digits"
    elif policy.max_error is not None:
        return _choose_within(policy.max_error, candidates)
    else:
        return _choose_in_context(policy, candidates)
    return Choice(ids[best], f"{rule} (TPR {tpr[best]:.4f}, FPR {fpr[best]:.4f})")


def metric_of(policy: Policy, counts: np.ndarray) -> np.ndarray:
    """The metric, for counts of any shape."""
    if policy.metric in ("recall", "precision"):
        return recall(counts) if policy.metric == "recall" else precision(counts)
    return f_measure(counts, policy.beta or 1)


def shortfall(policy: Policy, counts: np.ndarray) -> np.ndarray:
    """How far the counts fall below the floors; 0 where they meet them."""
    return np.asarray(
        np.maximum((policy.min_recall or 0) - recall(counts), 0)
        + np.maximum((policy.min_precision or 0) - precision(counts), 0)
    )


def _choose_in_context(policy: Policy, candidates: Candidates) -> Choice:
    ids, rates, _, counts, work, _ = candidates
    if counts is None or work is None:
        raise UsageError(f"choosing by {policy.metric} needs labelled pages")
    value, missed = metric_of(policy, counts), shortfall(policy, counts)
    if missed.all():
        nearest = np.lexsort((-value, missed))[0]
        raise FieldFilterError(
            f"no member meets the floors; the nearest is {ids[nearest]}, with recall "
            f"{recall(counts[nearest]):.3f} and precision {precision(counts[nearest]):.3f}"
        )
    top = value[missed == 0].max()
    near = (missed == 0) & (value >= top - NEAR_ENOUGH - 1e-12)
    best = np.lexsort((rates[:, 1], -value, work, ~near))[0]
    return Choice(
        ids[best],
        f"the cheapest member within {NEAR_ENOUGH} of the best {policy.metric} "
        f"({value[best]:.3f} against {top:.3f})",
    )


def _choose_within(max_error: float, candidates: Candidates) -> Choice:
    if candidates.problem is None:
        raise UsageError("choosing by max_error needs labelled pages")
    member, thresholds = choose_point(candidates.problem, max_error)
    return Choice(
        candidates.ids[member],
        f"the cheapest member within {NEAR_ENOUGH:.0%} of the most values accepted at an error of "
        f"{percent(max_error)}",
        thresholds,
    )
