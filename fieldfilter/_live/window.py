"""A window of rated documents, and whether it justifies another member or other thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fieldfilter._config.policy import Policy
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import acceptance, value_sample
from fieldfilter._evaluate.choosing import candidates
from fieldfilter._evaluate.counting import counts_of, names_of, problem_of, sampled
from fieldfilter._evaluate.metrics import NEAR_ENOUGH, is_worse
from fieldfilter._evaluate.policy import choose, metric_of, shortfall
from fieldfilter._evaluate.rating import Rating
from fieldfilter._evaluate.risk import Sample, expected_error, least_error
from fieldfilter._evaluate.statements import Acceptance, percent
from fieldfilter._evaluate.thresholds import (
    OperatingPoint,
    ThresholdProblem,
    choose_point,
    untested_threshold,
)
from fieldfilter._live.active import Active

_MIN_DOCUMENTS = 5  # before the first swap, and between two
_LEVEL = 0.99  # strict, because the test is repeated after every document


class Proposal(NamedTuple):
    active: Active
    figures: dict[str, float]


@dataclass(frozen=True)
class Window:
    ratings: tuple[Rating, ...] = ()
    since_swap: int = 0

    def with_documents(self, ratings: Sequence[Rating], size: int) -> "Window":
        return Window((*self.ratings, *ratings)[-size:], self.since_swap + len(ratings))

    def proposal(self, policy: Policy, active: Active, member_held: bool) -> Proposal | None:
        if self.since_swap < _MIN_DOCUMENTS:
            return None
        if policy.max_error is None:
            return None if member_held else self._better_by_metric(policy, active)
        better = None if member_held else self._better_within(policy.max_error, active)
        return better or self.better_thresholds(policy.max_error, active)

    def _better_by_metric(self, policy: Policy, active: Active) -> Proposal | None:
        """The policy's choice on these documents, if it beats the active member beyond noise."""
        member, thresholds = self._point(active)
        try:
            choice = choose(policy, candidates(active.pool, self.ratings, thresholds))
        except FieldFilterError:
            return None  # no member meets the floors, so none is a cure
        rows = member, active.pool.ids.index(choice.id)
        before, after = (counts_of(self.ratings, row, thresholds) for row in rows)
        old, new = (float(metric_of(policy, counts.sum(axis=0))) for counts in (before, after))
        if shortfall(policy, before.sum(axis=0)):
            is_due = is_worse(before, after, lambda counts: -shortfall(policy, counts), _LEVEL)
        else:
            is_sure = is_worse(before, after, partial(metric_of, policy), _LEVEL)
            is_due = is_sure and new - old > NEAR_ENOUGH
        if not is_due:
            return None
        reason = f"feedback: {policy.metric} {new:.3f} against {old:.3f} on {self._pages} pages"
        figures = {"old": old, "new": new, "pages": self._pages}
        return Proposal(replace(active, member=choice.id, reason=reason), figures)

    def _better_within(self, max_error: float, active: Active) -> Proposal | None:
        """Another member, if it accepts more beyond noise than the active one does at its best."""
        now, best = self._point(active), self._best(max_error)
        if isinstance(best, FieldFilterError) or best.member == now.member:
            return None
        rival = self._best(max_error, now.member)
        if not isinstance(rival, FieldFilterError):
            old = self._right(rival)
        else:  # falling short by chance must not look like accepting nothing
            old = self._right(now) * (least_error(self._accepted(now)) <= max_error)
        new = self._right(best)
        if old.sum() >= (1 - NEAR_ENOUGH) * new.sum() or not is_worse(old, new, np.asarray, _LEVEL):
            return None
        return self._proposal(active, best, max_error)

    def better_thresholds(self, max_error: float, active: Active) -> Proposal | None:
        """For the active member: where those in force no longer hold, or others accept more."""
        if not self.ratings:
            return None
        now = self._point(active)
        best = self._best(max_error, now.member)
        if isinstance(best, FieldFilterError):
            # Nothing is shown to hold: go by the confidences alone, unless they are shown to lie.
            floor = untested_threshold(max_error)
            best = now._replace(thresholds={n: max(t, floor) for n, t in now.thresholds.items()})
            if least_error(self._accepted(best)) > max_error:
                best = now._replace(thresholds=dict.fromkeys(now.thresholds, 1.0))
        else:
            _, weights, accepted, wrong = self._accepted(now)
            holds = expected_error(weights @ wrong, weights @ accepted) <= max_error
            if holds and self._right(now).sum() >= (1 - NEAR_ENOUGH) * self._right(best).sum():
                return None
        return None if best == now else self._proposal(active, best, max_error)

    def obstacle(self, max_error: float, active: Active) -> FieldFilterError | None:
        """Why the window gives the active member no thresholds, if it does not."""
        best = self._best(max_error, self._point(active).member)
        return best if isinstance(best, FieldFilterError) else None

    def acceptance(self, max_error: float | None, active: Active) -> Acceptance | None:
        problem = self._problem if self.ratings and max_error else None
        return acceptance(self.ratings, *self._point(active), max_error, problem)

    @cached_property
    def _problem(self) -> ThresholdProblem:
        return problem_of(self.ratings, len(self.ratings[0].members))

    @property
    def _pages(self) -> int:
        return sum(len(rating.pages) for rating in self.ratings)

    def _point(self, active: Active) -> OperatingPoint:
        default, names = active.default_threshold, names_of(self.ratings)
        thresholds = {name: active.thresholds.get(name, default) for name in names}
        return OperatingPoint(active.pool.ids.index(active.member), thresholds)

    def _best(
        self, max_error: float, member: int | None = None
    ) -> OperatingPoint | FieldFilterError:
        try:
            return choose_point(self._problem, max_error, member)
        except FieldFilterError as error:
            return error

    def _accepted(self, point: OperatingPoint) -> Sample:
        sample, groups, weights = sampled(self.ratings)
        return value_sample(groups, weights, counts_of(sample, *point))

    def _right(self, point: OperatingPoint) -> np.ndarray:
        """How many values of each group are accepted, and right."""
        groups, weights, accepted, wrong = self._accepted(point)
        return np.bincount(groups, weights * (accepted - wrong))

    def _proposal(self, active: Active, point: OperatingPoint, max_error: float) -> Proposal:
        before, after = self._accepted(self._point(active)), self._accepted(point)
        old, new = int(before.accepted.sum()), int(after.accepted.sum())
        reason = (
            f"feedback: {new} values accepted with {percent(after.error)} wrong, against {old} "
            f"with {percent(before.error)}, on {self._pages} pages; "
            f"the target is {percent(max_error)}"
        )
        member, thresholds = (
            active.pool.ids[point.member],
            {**active.thresholds, **point.thresholds},
        )
        errors = {"old_error": before.error, "new_error": after.error}
        figures = {"old": old, "new": new, **errors, "pages": self._pages}
        return Proposal(
            replace(active, member=member, thresholds=thresholds, reason=reason), figures
        )
