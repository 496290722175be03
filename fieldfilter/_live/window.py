"""Whether the latest rated documents justify another member, or other thresholds."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import acceptance, value_sample
from fieldfilter._evaluate.choosing import candidates
from fieldfilter._evaluate.counting import counts_of, names_of, problem_of
from fieldfilter._evaluate.metrics import NEAR_ENOUGH, is_worse
from fieldfilter._evaluate.policy import choose, metric_of, shortfall
from fieldfilter._evaluate.risk import expected_error, least_error
from fieldfilter._evaluate.statements import Acceptance, percent
from fieldfilter._evaluate.thresholds import OperatingPoint, ThresholdProblem, choose_point
from fieldfilter._live.active import Active

_LEVEL = 0.99  # strict, because the test is repeated after every document


def with_fitting_thresholds(active: Active) -> Active:
    """Each member errs in its own way, so thresholds do not pass from one to the next."""
    better = Window(active).better_thresholds()
    return replace(active, thresholds=better.thresholds) if better else active


class Window:
    """What the window of `active` shows. Each `better_` gives its successor, or None."""

    def __init__(self, active: Active) -> None:
        self._active, self._ratings, self._policy = active, active.window, active.config.policy
        self._max_error = (self._policy.max_error or 0) if active.window else 0
        self._pages = sum(len(rating.pages) for rating in active.window)
        default, names = active.default_threshold, names_of(active.window)
        thresholds = {name: active.thresholds.get(name, default) for name in names}
        self._now = OperatingPoint(active.pool.ids.index(active.member), thresholds)

    def better_member(self) -> Active | None:
        return self._better_within_error() if self._max_error else self._better_by_metric()

    def _better_by_metric(self) -> Active | None:
        """The policy's choice on these documents, if it beats the active member beyond noise."""
        policy, pool, (member, thresholds) = self._policy, self._active.pool, self._now
        try:
            choice = choose(policy, candidates(pool, self._ratings, thresholds))
        except FieldFilterError:
            return None  # no member meets the floors, so none is a cure
        rows = member, pool.ids.index(choice.id)
        before, after = (counts_of(self._ratings, row, thresholds) for row in rows)
        old, new = (float(metric_of(policy, counts.sum(axis=0))) for counts in (before, after))
        if shortfall(policy, before.sum(axis=0)):
            is_due = is_worse(before, after, lambda counts: -shortfall(policy, counts), _LEVEL)
        else:
            is_sure = is_worse(before, after, partial(metric_of, policy), _LEVEL)
            is_due = is_sure and new - old > NEAR_ENOUGH
        reason = f"feedback: {policy.metric} {new:.3f} against {old:.3f} on {self._pages} pages"
        figures = {"old": old, "new": new, "pages": self._pages}
        better = replace(self._active, member=choice.id, reason=reason, figures=figures)
        return better if is_due else None

    def _better_within_error(self) -> Active | None:
        """Another member, if it accepts more beyond noise than the active one does at its best."""
        now, best = self._now, self._best(None)
        if isinstance(best, FieldFilterError) or best.member == now.member:
            return None
        if not isinstance(rival := self._best(now.member), FieldFilterError):
            old = self._right(rival)
        else:  # falling short by chance must not look like accepting nothing
            old = self._right(now) * self._may_hold(now)
        new = self._right(best)
        if old.sum() >= (1 - NEAR_ENOUGH) * new.sum() or not is_worse(old, new, np.asarray, _LEVEL):
            return None
        return self._moved_to(best)

    def better_thresholds(self) -> Active | None:
        """For the active member: where those in force no longer hold, or others accept more."""
        if not self._max_error:
            return None
        now, best = self._now, self._best(self._now.member)
        if isinstance(best, FieldFilterError):
            # Nothing is shown to hold: go by the confidences alone, unless they are shown to lie.
            floor = self._active.default_threshold
            best = now._replace(thresholds={n: max(t, floor) for n, t in now.thresholds.items()})
            if not self._may_hold(best):
                best = now._replace(thresholds=dict.fromkeys(now.thresholds, 1.0))
        else:
            _, weights, accepted, wrong = value_sample(self._ratings, now)
            holds = expected_error(weights @ wrong, weights @ accepted) <= self._max_error
            if holds and self._right(now).sum() >= (1 - NEAR_ENOUGH) * self._right(best).sum():
                return None
        return None if best == now else self._moved_to(best)

    def obstacle(self) -> FieldFilterError | None:
        """Why no thresholds of the active member hold `max_error`, if none do."""
        best = self._best(self._now.member) if self._max_error else None
        return best if isinstance(best, FieldFilterError) else None

    def acceptance(self) -> Acceptance | None:
        problem = self._problem if self._max_error else None
        return acceptance(self._ratings, *self._now, self._policy.max_error, problem)

    @cached_property
    def _problem(self) -> ThresholdProblem:
        return problem_of(self._ratings, len(self._active.pool.ids))

    def _best(self, member: int | None) -> OperatingPoint | FieldFilterError:
        try:
            return choose_point(self._problem, self._max_error, member)
        except FieldFilterError as error:
            return error

    def _may_hold(self, point: OperatingPoint) -> bool:
        return least_error(value_sample(self._ratings, point)) <= self._max_error

    def _right(self, point: OperatingPoint) -> np.ndarray:
        """How many values of each group are accepted, and right."""
        groups, weights, accepted, wrong = value_sample(self._ratings, point)
        return np.bincount(groups, weights * (accepted - wrong))

    def _moved_to(self, point: OperatingPoint) -> Active:
        before, after = (value_sample(self._ratings, at) for at in (self._now, point))
        old, new, active = int(before.accepted.sum()), int(after.accepted.sum()), self._active
        errors = {"old_error": before.error, "new_error": after.error}
        return replace(
            active,
            member=active.pool.ids[point.member],
            thresholds={**active.thresholds, **point.thresholds},
            reason=f"feedback: {new} values accepted with {percent(after.error)} wrong, against "
            f"{old} with {percent(before.error)}, on {self._pages} pages; "
            f"the target is {percent(self._max_error)}",
            figures={"old": old, "new": new, **errors, "pages": self._pages},
        )
