"""Rate the members on documents, and choose one and its thresholds: all that `select` does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fieldfilter._config.policy import Policy
from fieldfilter._documents.verdict import Thresholds
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import (
    Acceptance,
    MoreDocuments,
    acceptance,
    more_documents_needed,
)
from fieldfilter._evaluate.evaluate import (
    Evaluation,
    candidates,
    for_rating,
    run_trials,
    summarise,
)
from fieldfilter._evaluate.policy import choose
from fieldfilter._evaluate.thresholds import untested_threshold
from fieldfilter._evaluate.trial import Tally, Trial
from fieldfilter._evaluate.truth import Item, Truth
from fieldfilter._types import Progress


@dataclass(frozen=True)
class Selection:
    """With a `failure`, the member is the best by F1, and the thresholds are the first ones."""

    member: str
    reason: str
    thresholds: Mapping[str, float]
    failure: FieldFilterError | None  # why the policy could not choose
    acceptance: Acceptance  # of that member, at those thresholds
    more_documents: MoreDocuments | None  # None without `max_error`, or where none would help
    evaluation: Evaluation  # of every member
    trial: Trial  # as it was run, which with `tallies` leads back to the errors
    tallies: Sequence[Tally]


def select(
    trial: Trial,
    truth: Truth,
    policy: Policy,
    thresholds: Thresholds | None = None,
    progress: Progress | None = None,
) -> Selection:
    """`evaluate.prepare` gives a trial and its truth.

    `thresholds`, by default those of the rules, stand wherever the policy chooses none.
    """
    rules, max_error, ids = [rule.rule for rule in trial.rules], policy.max_error, trial.pool.ids
    thresholds = dict(trial.pipeline.thresholds if thresholds is None else thresholds)
    if max_error is not None:
        thresholds = {rule.name: untested_threshold(max_error) for rule in rules} | thresholds
    trial = for_rating(trial, max_error, thresholds)
    items = _counted(truth.items, progress) if progress else truth.items
    tallies, errors = run_trials(trial, truth, items)

    figures, failure = candidates(trial.pool, tallies), None
    try:
        choice = choose(policy, figures)
    except FieldFilterError as error:
        choice, failure = choose(Policy(metric="f1"), figures), error
    thresholds |= choice.thresholds or {}
    return Selection(
        choice.id,
        choice.reason,
        thresholds,
        failure,
        acceptance(tallies, len(ids), ids.index(choice.id), thresholds, rules, max_error),
        None if max_error is None else more_documents_needed(tallies, len(ids), max_error),
        summarise(trial, truth, tallies, errors),
        trial,
        tallies,
    )


def _counted(items: Sequence[Item], progress: Progress) -> Iterator[Item]:
    advance = progress("Pages", len(items))
    for item in items:
        yield item
        advance(1)
