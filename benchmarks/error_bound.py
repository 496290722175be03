"""Does `max_error` hold on other writers, and how often is its bound passed?

First on synthetic outcomes whose errors cluster, wholly keyed and under an audit. Then on real
pages, whose writers are halved at random: one half chooses the member and the thresholds and
states a bound, and the other half is judged. The pages are read once. Give folders of DATA, or
take the default; with `--synthetic`, none are read.
"""

import sys

import numpy as np

from common import DATA, FOUR_DIGITS, header, row
from fieldfilter import FieldFilterError
from fieldfilter._evaluate.acceptance import acceptance
from fieldfilter._evaluate.checked import Review, sample_weights
from fieldfilter._evaluate.counting import problem_of
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.risk import LEVEL, Sample, error_bound
from fieldfilter._evaluate.thresholds import choose_point
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._pool.pool import Pool

HALVINGS = 200
TARGETS = 0.005, 0.01, 0.02, 0.05
TRIALS = 2000
# Each group's number of values; the share of groups that are bad; their error; the others' error.
CLUSTERED = {
    "40 pages of 10 values, 1% wholly wrong": ([10] * 40, 0.01, 1, 0),
    "The same, 6% wholly wrong": ([10] * 40, 0.06, 1, 0),
    "20 writers of 50 values, 5% of them 30% wrong": ([50] * 20, 0.05, 0.3, 0),
    "100 pages of 10 values, 2% wholly wrong, the rest 1%": ([10] * 100, 0.02, 1, 0.01),
    "45 writers of 2 values and 5 of 40, 20% wholly wrong": ([2] * 45 + [40] * 5, 0.2, 1, 0),
    "400 pages of one value, 1% wrong": ([1] * 400, 0, 0, 0.01),
}
# Of 1,000 documents of one value, all now accepted: the documents of each writer; the share that
# had passed; the audit's rate; the error of those that had passed, and of the flagged. An erring
# writer errs on all documents of the kind.
AUDITED = {
    "80% pass, 7% of them wrong; audit 2%": (1, 0.8, 0.02, 0.07, 0.07),
    "The same, audit 20%": (1, 0.8, 0.2, 0.07, 0.07),
    "80% pass, 1% of them wrong and 20% of the flagged; audit 10%": (1, 0.8, 0.1, 0.01, 0.2),
    "10% pass, 30% of them wrong and none of the flagged; audit 5%": (1, 0.1, 0.05, 0.3, 0),
    "Writers of 10 documents, 5% wholly wrong; 80% pass; audit 20%": (10, 0.8, 0.2, 0.05, 0.05),
}


def keyed_batch(random, sizes, bad_share, bad_error, other_error):
    """The sample, and the batch's true error."""
    risk = np.where(random.random(len(sizes)) < bad_share, bad_error, other_error)
    wrong = random.binomial(sizes, risk)
    sample = Sample(np.arange(len(sizes)), np.ones(len(sizes)), np.array(sizes), wrong)
    return sample, sample.error


def audited_batch(random, size, passed, audit, passed_error, flagged_error):
    group, has_passed = np.arange(1000) // size, random.random(1000) < passed
    wrong = random.random(1000)[group] < np.where(has_passed, passed_error, flagged_error)
    verdicts = np.where(random.random(1000) < audit, "audited", "passed")
    verdicts = np.where(has_passed, verdicts, "flagged").tolist()
    weights = sample_weights([Review(v, audit, v != "passed", False) for v in verdicts])
    return Sample(group, np.array(weights), np.ones(1000), wrong), wrong.mean()


def synthetic():
    print(f"Synthetic outcomes: {TRIALS} times, a batch states the bound for the next.\n")
    header("Mail", "True error", "Median bound", "Over the bound")
    for batch, kinds in ((keyed_batch, CLUSTERED), (audited_batch, AUDITED)):
        for name, mail in kinds.items():
            random = np.random.default_rng(0)
            samples, errors = zip(*(batch(random, *mail) for _ in range(TRIALS)), strict=True)
            bounds = np.array(list(map(error_bound, samples)))
            shares = np.mean(errors), np.median(bounds), np.mean(np.roll(errors, 1) > bounds)
            row(name, *(f"{share:.1%}" for share in shares))
    print()


def halvings(ratings, members):
    """The half that chooses, with its problem, and the half that is judged."""
    writers = np.array([str(rating.item.writer or rating.item.path) for rating in ratings])
    random = np.random.default_rng(0)
    for _ in range(HALVINGS):
        everyone = random.permutation(np.unique(writers))
        chooses = np.isin(writers, everyone[: len(everyone) // 2])
        first, second = ([ratings[i] for i in np.flatnonzero(half)] for half in (chooses, ~chooses))
        yield first, problem_of(first, members), second


def figures(halves, max_error):
    """For each halving that yields thresholds: error seen, bound, and the other half's figures."""
    for first, problem, second in halves:
        try:
            point = choose_point(problem, max_error)
        except FieldFilterError:
            continue
        said, true = acceptance(first, *point, max_error, problem), acceptance(second, *point)
        yield (
            *(said.error_seen, said.error_bound, true.error_seen, true.accepted_recall),
            *(true.error_seen > said.error_bound, true.unattended_error > said.unattended_bound),
        )


def real(folders):
    pipeline = as_pipeline(Pool.load(), None, [FOUR_DIGITS])
    truth = read_truth([DATA / folder for folder in folders], None, pipeline.rules)
    ratings, errors = rate_all(pipeline, pipeline.pool.ids, truth)
    assert not errors, errors
    halves = list(halvings(ratings, len(pipeline.pool.ids)))
    print(f"Means over {HALVINGS} halvings; a bound may be passed in {1 - LEVEL:.0%} of them.\n")
    header(
        "Target", "Halvings with thresholds", "Error seen", "Bound", "Other half's error",
        "Its accepted recall", "Over the bound", "Over the documents' bound",
    )  # fmt: skip
    for target in TARGETS:
        table = list(figures(halves, target))
        means = [f"{mean:.2%}" for mean in np.mean(table, axis=0)] if table else ["-"] * 6
        row(f"{target:.1%}", len(table), *means)


if __name__ == "__main__":
    synthetic()
    if sys.argv[1:] != ["--synthetic"]:
        real(sys.argv[1:] or ["copiste/train", "copiste/val"])
