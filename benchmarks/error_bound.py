"""Does `max_error` hold on other writers, and how often is its bound passed?

First on synthetic outcomes whose errors cluster. Then on real pages, whose writers are halved at
random: one half chooses the member and the thresholds and states a bound, and the other half is
judged. The pages are read once. Give folders of DATA, or take the default.
"""

import sys

import numpy as np

from common import DATA, FOUR_DIGITS, header, row
from fieldfilter import Extractor, FieldFilterError
from fieldfilter._evaluate.evaluate import (
    for_rating,
    keyed_counts,
    prepare,
    problem_of,
    run_trials,
)
from fieldfilter._evaluate.risk import LEVEL, Outcomes, error_bound
from fieldfilter._evaluate.thresholds import bound_after_choosing, choose_point
from fieldfilter._pool.pool import Pool

HALVINGS = 200
TARGETS = 0.005, 0.01, 0.02, 0.05
TRIALS = 4000
# Each group's number of values; the share of groups that are bad; their error; the others' error.
CLUSTERED = {
    "40 pages of 10 values, 1% wholly wrong": ([10] * 40, 0.01, 1, 0),
    "The same, 6% wholly wrong": ([10] * 40, 0.06, 1, 0),
    "20 writers of 50 values, 5% of them 30% wrong": ([50] * 20, 0.05, 0.3, 0),
    "100 pages of 10 values, 2% wholly wrong, the rest 1%": ([10] * 100, 0.02, 1, 0.01),
    "45 writers of 2 values and 5 of 40, 20% wholly wrong": ([2] * 45 + [40] * 5, 0.2, 1, 0),
    "400 pages of one value, 1% wrong": ([1] * 400, 0, 0, 0.01),
}


def batch(random, sizes, bad_share, bad_error, other_error):
    group = np.repeat(np.arange(len(sizes)), sizes)
    risk = np.where(random.random(len(sizes)) < bad_share, bad_error, other_error)[group]
    right, zeros = random.random(len(group)) >= risk, np.zeros(len(group), int)
    return Outcomes(zeros, zeros, group, zeros + 1.0, right, zeros == 0)


def synthetic():
    print(f"Synthetic outcomes: {TRIALS} times, a batch states the bound for the next.\n")
    header("Mail", "True error", "Median bound", "Over the bound")
    for name, mail in CLUSTERED.items():
        random = np.random.default_rng(0)
        bounds = np.array([error_bound(batch(random, *mail)) for _ in range(TRIALS)])
        errors = np.array([batch(random, *mail).error for _ in range(TRIALS)])
        shares = errors.mean(), np.median(bounds), np.mean(errors > bounds)
        row(name, *(f"{share:.1%}" for share in shares))
    print()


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


def real(folders):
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
    synthetic()
    real(sys.argv[1:] or ["copiste/train", "copiste/val"])
