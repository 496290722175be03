"""Does `max_error` hold on other writers, and how often is its bound passed?

The writers are halved at random. One half chooses the member and the thresholds and states a bound,
and the other half is judged. The pages are read once. Give folders of DATA, or take the default.
"""

import sys

import numpy as np

from common import DATA, FOUR_DIGITS, header, row
from fieldfilter import Extractor, FieldFilterError
from fieldfilter._pool.pool import Pool
from fieldfilter._selection.evaluate import (
    for_rating,
    keyed_counts,
    prepare,
    problem_of,
    run_trials,
)
from fieldfilter._selection.risk import LEVEL
from fieldfilter._selection.thresholds import bound_after_choosing, choose_point

HALVINGS = 200
TARGETS = 0.005, 0.01, 0.02, 0.05


def halvings(tallies, members):
    """The half that chooses, the half that is judged, and the latter's number of true values."""
    writers = np.array([str(tally.item.writer or tally.item.path) for tally in tallies])
    random = np.random.default_rng(0)
    for _ in range(HALVINGS):
        everyone = random.permutation(np.unique(writers))
        chooses = np.isin(writers, everyone[: len(everyone) // 2])
        first, second = ([tallies[i] for i in np.flatnonzero(own)] for own in (chooses, ~chooses))
        judged = problem_of(second, members)
        yield problem_of(first, members), judged.outcomes, keyed_counts(second, judged.names).sum()


def figures(halves, max_error):
    """For each halving that yields thresholds: error seen, bound, and the other half's figures."""
    for problem, other, true in halves:
        try:
            point = choose_point(problem, max_error)
        except FieldFilterError:
            continue
        accepted, bound = other.accepted_by(*point), bound_after_choosing(problem, max_error, point)
        seen = problem.outcomes.accepted_by(*point).error
        yield seen, bound, accepted.error, accepted.right.sum() / true, accepted.error > bound


def main(folders):
    pool = Pool.load()
    pipeline = for_rating(Extractor([FOUR_DIGITS]), TARGETS[0], {})
    trial, truth = prepare(pool, [DATA / folder for folder in folders], None, pipeline, None)
    tallies, errors = run_trials(trial, truth, truth.items)
    assert not errors, errors
    halves = list(halvings(tallies, len(pool.ids)))
    print(f"Means over {HALVINGS} halvings; the bound may be passed in {1 - LEVEL:.0%} of them.\n")
    header(
        "Target", "Halvings with thresholds", "Error seen", "Bound",
        "Other half's error", "Its accepted recall", "Over the bound",
    )  # fmt: skip
    for target in TARGETS:
        table = list(figures(halves, target))
        means = [f"{mean:.2%}" for mean in np.mean(table, axis=0)] if table else ["-"] * 5
        row(f"{target:.1%}", len(table), *means)


if __name__ == "__main__":
    main(sys.argv[1:] or ["copiste/train", "copiste/val"])
