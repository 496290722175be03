"""Put rated documents through the verdict: how many need nobody, and at what error."""

from collections.abc import Sequence

import numpy as np

from fieldfilter._documents.verdict import MIN_CONFIDENCE, Thresholds, verdict
from fieldfilter._evaluate.counting import counts_of, field_counts, names_of, sampled
from fieldfilter._evaluate.metrics import FOUND, RIGHT
from fieldfilter._evaluate.rating import Rating
from fieldfilter._evaluate.risk import Sample, error_bound, ratio
from fieldfilter._evaluate.statements import Acceptance, Accepted, FieldAccepted
from fieldfilter._evaluate.thresholds import OperatingPoint, ThresholdProblem, points_left_out


def acceptance(
    ratings: Sequence[Rating],
    member: int,
    thresholds: Thresholds,
    max_error: float | None = None,
    chosen_on: ThresholdProblem | None = None,
) -> Acceptance | None:
    """The figures of one member and its thresholds; None where the ratings hold no sample.

    `chosen_on` is given where they were chosen for `max_error` on these same ratings. They were
    then picked for looking good here, so each group is also judged at the point that is chosen
    without it, and the worse of the two bounds stands.
    """
    sample, groups, weights = sampled(ratings)
    if not sample:
        return None
    point = OperatingPoint(member, thresholds)
    trials = [[point] * len(sample)]
    if max_error and chosen_on:
        unseen = points_left_out(chosen_on, max_error, point)
        unseen = [again._replace(thresholds={**thresholds, **again.thresholds}) for again in unseen]
        trials.append([unseen[group] for group in groups])
    counts = [field_counts(sample, points) for points in trials]
    totals = [by_field.sum(axis=1) for by_field in counts]

    def accepted(counts: Sequence[np.ndarray]) -> Accepted:
        samples = [_values(groups, weights, rows) for rows in counts]
        (right, found, true, _), weighted = counts[0].sum(axis=0).tolist(), weights @ counts[0]
        shares = ratio(weighted[1], weighted[3]), ratio(weighted[0], weighted[2])
        bound = max(map(error_bound, samples))
        return Accepted(
            true, float(weighted[2]), found, found - right, *shares, samples[0].error, bound
        )

    documents = []
    for points, total in zip(trials, totals, strict=True):
        passed = np.array(list(map(_passes, sample, points)))
        is_faulty = np.ptp(total[:, :3], axis=1) > 0  # right, found and true are not all the same
        documents.append(Sample(groups, weights, passed, passed & is_faulty))
    pages = sum(len(rating.pages) for rating in sample)
    return Acceptance(
        **vars(accepted(totals)),
        max_error=max_error,
        fields={
            name: FieldAccepted(
                **vars(accepted([by_field[:, column] for by_field in counts])),
                min_confidence=thresholds.get(name, MIN_CONFIDENCE),
            )
            for column, name in enumerate(names_of(sample))
        },
        pages=pages,
        documents=len(sample),
        unattended=int(documents[0].accepted.sum()),
        unattended_faulty=int(documents[0].wrong.sum()),
        unattended_share=ratio(weights @ documents[0].accepted, weights.sum()),
        unattended_error=documents[0].error,
        unattended_bound=max(map(error_bound, documents)),
        groups=len(np.unique(groups[totals[0][:, FOUND] > 0])),
        copies=sum(len(rating.pages) for rating in ratings if rating.item.weight) - pages,
        unsampled=sum(not rating.item.weight for rating in ratings),
        is_weighted=bool(np.ptp(weights)),
    )


def value_sample(ratings: Sequence[Rating], point: OperatingPoint) -> Sample:
    """The values that are accepted at `point`."""
    sample, groups, weights = sampled(ratings)
    return _values(groups, weights, counts_of(sample, *point))


def _values(groups: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> Sample:
    return Sample(groups, weights, counts[:, FOUND], counts[:, FOUND] - counts[:, RIGHT])


def _passes(rating: Rating, point: OperatingPoint) -> bool:
    draft = rating.read_by(point.member).draft
    return not verdict(draft, point.thresholds, audit=False).needs_review
