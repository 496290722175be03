"""The rules that choose a member. They see only figures, so any pool or front can use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from fieldfilter._errors import FieldFilterError, UsageError, suggestion
from fieldfilter._evaluate.metrics import NEAR_ENOUGH, f_measure, precision, recall
from fieldfilter._evaluate.thresholds import ThresholdProblem, choose_point, percent

METRICS = "f1", "fbeta", "recall", "precision"
_KINDS = {
    "member": ["member"],
    "min_tpr": ["min_tpr"],
    "costs": ["cost_miss", "cost_false_accept", "digit_prior"],
    "metric": ["metric", "beta", "min_recall", "min_precision"],
    "max_error": ["max_error"],
}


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


@dataclass(frozen=True)
class Policy:
    member: str | None = None
    min_tpr: float | None = None
    cost_miss: float | None = None
    cost_false_accept: float | None = None
    digit_prior: float | None = None
    metric: str | None = None
    beta: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    max_error: float | None = None

    @property
    def needs_pages(self) -> bool:
        return self.metric is not None or self.max_error is not None

    @classmethod
    def parse(cls, options: Mapping[str, Any], default_metric: bool = False) -> "Policy":
        """A checked policy. With `default_metric`, options that name none mean F1."""
        given = {key: value for key, value in options.items() if value is not None}
        for key, value in given.items():
            _check_option(key, value)
        kinds = [kind for kind, keys in _KINDS.items() if given.keys() & keys]
        if default_metric and kinds in ([], ["metric"]):
            given.setdefault("metric", "fbeta" if "beta" in given else "f1")
        elif len(kinds) != 1:
            raise UsageError(
                "give exactly one policy: member, min_tpr, cost_miss with cost_false_accept, "
                f"metric, or max_error; found {', '.join(given) or 'none'}"
            )
        if kinds == ["costs"] and not given.keys() >= {"cost_miss", "cost_false_accept"}:
            raise UsageError("a cost policy needs both cost_miss and cost_false_accept")
        if kinds == ["metric"] and "metric" not in given:
            raise UsageError(f"{', '.join(given)} needs a metric: one of {', '.join(METRICS)}")
        if (given.get("metric") == "fbeta") != ("beta" in given):
            raise UsageError('beta and metric "fbeta" go together')
        return cls(**given)

    def choose(self, candidates: Candidates) -> Choice:
        ids = candidates.ids
        tpr, fpr = candidates.rates.T
        if self.member is not None:
            if self.member not in ids:
                raise UsageError(f"no member {self.member!r}{suggestion(self.member, ids)}")
            return Choice(self.member, "chosen by name")
        if self.min_tpr is not None:
            if not (tpr >= self.min_tpr).any():
                nearest = np.lexsort((fpr, -tpr))[0]
                raise FieldFilterError(
                    f"no member reaches TPR {self.min_tpr:g}; "
                    f"the nearest is {ids[nearest]}, with {tpr[nearest]:.4f}"
                )
            best = np.lexsort((-tpr, fpr, tpr < self.min_tpr))[0]
            rule = f"the lowest FPR with TPR at least {self.min_tpr:g}"
        elif self.cost_miss is not None and self.cost_false_accept is not None:
            prior = self.digit_prior or candidates.digit_share
            costs = prior * self.cost_miss * (1 - tpr) + (1 - prior) * self.cost_false_accept * fpr
            best = np.lexsort((-tpr, fpr, costs))[0]
            rule = f"the lowest expected cost, {costs[best]:.4g} a component, at {prior:.1%} digits"
        elif self.max_error is not None:
            return _choose_within(self.max_error, candidates)
        else:
            return self._choose_in_context(candidates)
        return Choice(ids[best], f"{rule} (TPR {tpr[best]:.4f}, FPR {fpr[best]:.4f})")

    def value(self, counts: np.ndarray) -> np.ndarray:
        """The metric, for counts of any shape."""
        if self.metric in ("recall", "precision"):
            return recall(counts) if self.metric == "recall" else precision(counts)
        return f_measure(counts, self.beta or 1)

    def shortfall(self, counts: np.ndarray) -> np.ndarray:
        """How far the counts fall below the floors; 0 where they meet them."""
        return np.asarray(
            np.maximum((self.min_recall or 0) - recall(counts), 0)
            + np.maximum((self.min_precision or 0) - precision(counts), 0)
        )

    def _choose_in_context(self, candidates: Candidates) -> Choice:
        ids, rates, _, counts, work, _ = candidates
        if counts is None or work is None:
            raise UsageError(f"choosing by {self.metric} needs labelled pages")
        value, shortfall = self.value(counts), self.shortfall(counts)
        if shortfall.all():
            nearest = np.lexsort((-value, shortfall))[0]
            raise FieldFilterError(
                f"no member meets the floors; the nearest is {ids[nearest]}, with recall "
                f"{recall(counts[nearest]):.3f} and precision {precision(counts[nearest]):.3f}"
            )
        top = value[shortfall == 0].max()
        near = (shortfall == 0) & (value >= top - NEAR_ENOUGH - 1e-12)
        best = np.lexsort((rates[:, 1], -value, work, ~near))[0]
        return Choice(
            ids[best],
            f"the cheapest member within {NEAR_ENOUGH} of the best {self.metric} "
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
        dict(zip(candidates.problem.names, thresholds.tolist(), strict=True)),
    )


POLICY_KEYS = [field.name for field in fields(Policy)]


def _check_option(key: str, value: Any) -> None:
    if key not in POLICY_KEYS:
        raise UsageError(f"unknown key {key!r}{suggestion(key, POLICY_KEYS)}")
    if key in ("member", "metric"):
        if not isinstance(value, str):
            raise UsageError(f"{key} must be text in quotes, not {value!r}")
        if key == "metric" and value not in METRICS:
            raise UsageError(f"unknown metric {value!r}{suggestion(value.lower(), METRICS)}")
    elif isinstance(value, bool) or not isinstance(value, int | float | np.number):
        raise UsageError(f"{key} must be a number, not {value!r}")
    elif key == "max_error":
        if not 0 < value < 1:
            raise UsageError(f"{key} must be above 0 and below 1 (0.01 for 1%), not {value}")
    elif key.startswith("min_"):
        if not 0 <= value <= 1:
            raise UsageError(f"{key} must be from 0 to 1 (0.99, not 99), not {value}")
    elif not 0 < value < (limit := 1 if key == "digit_prior" else 1e12):
        raise UsageError(f"{key} must be above 0 and below {limit:g}, not {value}")
