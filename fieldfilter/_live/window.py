"""A window of rated documents, and whether it justifies another member or other thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fieldfilter._config.policy import Policy
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import point_of
from fieldfilter._evaluate.evaluate import candidates, problem_of
from fieldfilter._evaluate.metrics import NEAR_ENOUGH, resampled_sums
from fieldfilter._evaluate.policy import choose, metric_of, shortfall
from fieldfilter._evaluate.risk import expected_error, least_error
from fieldfilter._evaluate.thresholds import (
    OperatingPoint,
    ThresholdProblem,
    choose_point,
    percent,
    untested_threshold,
)
from fieldfilter._evaluate.trial import Tally
from fieldfilter._live.active import Active

_FEWEST_DOCUMENTS = 5  # before the first swap, and between two
_CONFIDENCE = 0.99  # strict, because the test is repeated after every document


class Proposal(NamedTuple):
    active: Active
    figures: dict[str, float]


@dataclass(frozen=True)
class Window:
    tallies: tuple[Tally, ...] = ()
    since_swap: int = 0

    def with_document(self, tally: Tally, size: int) -> "Window":
        return Window((*self.tallies, tally)[-size:], self.since_swap + 1)

    def after_swap(self) -> "Window":
        return replace(self, since_swap=0)

    def proposal(self, policy: Policy, active: Active, member_held: bool) -> Proposal | None:
        if self.since_swap < _FEWEST_DOCUMENTS:
            return None
        if policy.max_error is None:
            return None if member_held else self._better_by_metric(policy, active)
        better = None if member_held else self._better_within(policy.max_error, active)
        return better or self.better_thresholds(policy.max_error, active)

    def _better_by_metric(self, policy: Policy, active: Active) -> Proposal | None:
        """The policy's choice on these pages, if it beats the active member beyond noise."""
        pool = active.pool
        try:
            choice = choose(policy, candidates(pool, self.tallies))
        except FieldFilterError:
            return None  # no member meets the floors, so none is a cure
        pair = [pool.ids.index(active.member), pool.ids.index(choice.id)]
        counts = np.array([tally.counts[pair].sum(axis=1) for tally in self.tallies])
        old, new = metric_of(policy, counts.sum(axis=0))
        resampled = resampled_sums(counts)
        if shortfall(policy, counts.sum(axis=0))[0]:
            gains = -np.diff(shortfall(policy, resampled))
        elif new - old > NEAR_ENOUGH:
            gains = np.diff(metric_of(policy, resampled))
        else:
            return None
        if not _beyond_noise(gains):
            return None
        pages = sum(tally.pages for tally in self.tallies)
        reason = f"feedback: {policy.metric} {new:.3f} against {old:.3f} on {pages} pages"
        figures = {"old": float(old), "new": float(new), "pages": pages}
        return Proposal(replace(active, member=choice.id, reason=reason), figures)

    def _better_within(self, max_error: float, active: Active) -> Proposal | None:
        """Another member, if it accepts more beyond noise than the active one does at its best."""
        problem, now = self._problem(active)
        try:
            best = choose_point(problem, max_error)
        except FieldFilterError:
            return None
        if best.member == now.member:
            return None
        try:
            rival = choose_point(problem, max_error, now.member)
        except FieldFilterError:
            # Falling short by chance must not look like accepting nothing.
            within = least_error(problem.outcomes.accepted_by(*now)) <= max_error
            rival = now if within else now._replace(thresholds=now.thresholds + np.inf)
        right = np.column_stack([_right_by_group(problem, point) for point in (rival, best)])
        old, new = right.sum(axis=0)
        if old >= (1 - NEAR_ENOUGH) * new or not _beyond_noise(np.diff(resampled_sums(right))):
            return None
        return _proposal(problem, active, now, best, max_error)

    def better_thresholds(self, max_error: float, active: Active) -> Proposal | None:
        """For the active member: where its own no longer hold, or others accept clearly more."""
        if not self.tallies:
            return None
        problem, now = self._problem(active)
        try:
            best = choose_point(problem, max_error, now.member)
        except FieldFilterError:
            # Nothing is shown to hold: go by the confidences alone, unless they are shown to lie.
            best = now._replace(thresholds=now.thresholds.clip(untested_threshold(max_error)))
            if least_error(problem.outcomes.accepted_by(*best)) > max_error:
                best = now._replace(thresholds=np.ones_like(now.thresholds))
        else:
            kept = problem.outcomes.accepted_by(*now).right
            holds = expected_error(np.sum(~kept), len(kept)) <= max_error
            if holds and kept.sum() >= (1 - NEAR_ENOUGH) * _right_by_group(problem, best).sum():
                return None
        if np.array_equal(best.thresholds, now.thresholds):
            return None
        return _proposal(problem, active, now, best, max_error)

    def obstacle(self, max_error: float, active: Active) -> FieldFilterError | None:
        """Why the window gives the active member no thresholds, if it does not."""
        problem, now = self._problem(active)
        try:
            choose_point(problem, max_error, now.member)
        except FieldFilterError as error:
            return error
        return None

    def _problem(self, active: Active) -> tuple[ThresholdProblem, OperatingPoint]:
        ids = active.pool.ids
        problem = problem_of(self.tallies, len(ids))
        thresholds = thresholds_in_force(active, problem.names)
        return problem, point_of(ids.index(active.member), thresholds, problem.names)


def thresholds_in_force(active: Active, names: Sequence[str]) -> dict[str, float]:
    return dict.fromkeys(names, active.default_threshold) | dict(active.thresholds)


def _beyond_noise(gains: np.ndarray) -> bool:
    """Both members are rated on the same draws of documents, so the mail's own spread cancels."""
    return bool(np.quantile(gains, 1 - _CONFIDENCE) > 0)


def _right_by_group(problem: ThresholdProblem, point: OperatingPoint) -> np.ndarray:
    accepted = problem.outcomes.accepted_by(*point)
    return np.bincount(accepted.group, accepted.right, problem.outcomes.group.max() + 1)


def _proposal(
    problem: ThresholdProblem,
    active: Active,
    old: OperatingPoint,
    new: OperatingPoint,
    max_error: float,
) -> Proposal:
    before, after = (problem.outcomes.accepted_by(*point) for point in (old, new))
    reason = (
        f"feedback: {len(after.right)} values accepted with {percent(after.error)} wrong, against "
        f"{len(before.right)} with {percent(before.error)}, on {problem.pages} pages; "
        f"the target is {percent(max_error)}"
    )
    moved = dict(zip(problem.names, new.thresholds.tolist(), strict=True))
    member, thresholds = active.pool.ids[new.member], dict(active.thresholds) | moved
    figures = {
        "old": len(before.right),
        "new": len(after.right),
        "old_error": before.error,
        "new_error": after.error,
        "pages": problem.pages,
    }
    return Proposal(replace(active, member=member, thresholds=thresholds, reason=reason), figures)
