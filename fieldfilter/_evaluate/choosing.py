"""Choose a member and its thresholds from rated documents: what `select` and `learn` both do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldfilter._config.policy import Policy
from fieldfilter._documents.verdict import Thresholds
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import acceptance, value_sample
from fieldfilter._evaluate.counting import counts_of, names_of, problem_of, uses_members
from fieldfilter._evaluate.evaluate import Evaluation, summarise
from fieldfilter._evaluate.policy import Candidates, Choice, choose
from fieldfilter._evaluate.rating import Rating
from fieldfilter._evaluate.statements import Acceptance, MoreDocuments
from fieldfilter._evaluate.thresholds import (
    OperatingPoint,
    TooFewDocuments,
    more_documents,
    untested_threshold,
)
from fieldfilter._evaluate.truth import Truth
from fieldfilter._pool.pool import Pool


@dataclass(frozen=True)
class Selection:
    """With a `failure`, the member is the best by F1, and no threshold is lowered."""

    member: str
    reason: str
    thresholds: Thresholds
    failure: FieldFilterError | None  # why the policy could not choose
    acceptance: Acceptance | None  # of that member, at those thresholds; None without a sample
    more_documents: MoreDocuments | None  # None without `max_error`, or where none would help
    evaluation: Evaluation  # of every member, at those thresholds
    uses_members: bool
    ratings: Sequence[Rating]


def select(
    ratings: Sequence[Rating],
    pool: Pool,
    policy: Policy,
    thresholds: Thresholds,
    errors: Sequence[str] = (),
) -> Selection:
    """The ratings' members begin with the pool's. `errors` are about what could not be rated.

    `thresholds` are those in force, and stand wherever the policy chooses none. Under
    `max_error`, a field that has none gets the untested one.
    """
    max_error, failure, more = policy.max_error, None, None
    if max_error:
        untested = dict.fromkeys(names_of(ratings), untested_threshold(max_error))
        thresholds = {**untested, **thresholds}
    figures = candidates(pool, ratings if policy.needs_pages else (), thresholds)
    try:
        choice = choose(policy, figures)
    except FieldFilterError as error:
        choice, failure = choose(Policy(metric="f1"), candidates(pool, ratings, thresholds)), error
        more = error.more if isinstance(error, TooFewDocuments) else None
    if len(figures.ids) < len(pool.ids):
        choice = Choice(choice.id, "no member takes part in reading these pages", choice.thresholds)
    member, thresholds = pool.ids.index(choice.id), {**thresholds, **(choice.thresholds or {})}
    seen = acceptance(ratings, member, thresholds, max_error, None if failure else figures.problem)
    if seen and max_error and not failure:
        accepted = value_sample(ratings, OperatingPoint(member, thresholds))
        more = more_documents(accepted, accepted.weight.sum(), max_error)
        more = MoreDocuments(0, 0) if seen.has_a_fair_bound else more
    evaluation, matters = summarise(ratings, thresholds, errors), uses_members(ratings)
    return Selection(*choice[:2], thresholds, failure, seen, more, evaluation, matters, ratings)


def candidates(
    pool: Pool, ratings: Sequence[Rating] = (), thresholds: Thresholds | None = None
) -> Candidates:
    """The members' figures. Where the ratings do not tell them apart, only the default's."""
    is_all = not ratings or uses_members(ratings)
    members = [m for m in pool.manifest.members if is_all or m.id == pool.manifest.default]
    rates = np.array([member.expected for member in members])
    known = Candidates([member.id for member in members], rates, pool.manifest.digit_share)
    if not ratings:
        return known
    counts = [counts_of(ratings, row, thresholds or {}).sum(axis=0) for row in range(len(rates))]
    problem = problem_of(ratings, len(rates))
    return known._replace(counts=np.array(counts), work=problem.work, problem=problem)


def check_grounds(truth: Truth, ratings: Sequence[Rating]) -> None:
    """Refuse to let a choice take effect that says more of a broken reader than of the members."""
    rated = {(i.path, i.index, i.pages): len(i.fields) for r in ratings for i in r.items}
    true, lost = sum(len(item.fields) for item in truth.items), len(truth.items) - len(rated)
    if lost > len(rated) or 2 * sum(rated.values()) < true:
        raise FieldFilterError(
            f"no member is set: {lost} of {len(truth.items)} pages or files failed, "
            f"with {true - sum(rated.values())} of the {true} true values"
        )
    if not any(any(judged.right) for rating in ratings for judged in rating.readings):
        raise FieldFilterError("no member is set: none read any value rightly; check the reader")
