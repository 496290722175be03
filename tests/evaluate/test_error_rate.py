"""The thresholds and the bound, on synthetic outcomes whose true error is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import gamma

from fieldfilter import FieldFilterError
from fieldfilter._evaluate.risk import Sample, error_bound, growth_for_bound, least_error
from fieldfilter._evaluate.thresholds import (
    OUTCOME,
    ThresholdProblem,
    TooFewDocuments,
    choose_point,
    points_left_out,
    untested_threshold,
)


def outcomes_of(right, **columns):
    table = np.zeros(len(right), OUTCOME)
    defaults = {"group": np.arange(len(right)), "weight": 1, "confidence": 0.999, "is_value": True}
    for name, column in (defaults | columns | {"right": right}).items():
        table[name] = column
    return table


def problem_of(*parts, names="a", work=(1,)):
    table = np.concatenate(parts)
    return ThresholdProblem(table, list(names), np.array(work), np.ones(table["group"].max() + 1))


def mail(random, count, members=1, overconfidence=(1,)):
    """Eight values a writer. A field errs `overconfidence` times as often as it says."""
    field, group = np.arange(count) % len(overconfidence), np.arange(count) // 8
    ease, luck = random.normal(6, 2.5, count), random.random(count)
    parts = []
    for member in range(members):
        differs = random.random(count) < 0.1  # members read most values alike
        confidence = 1 / (1 + np.exp(-ease - differs * random.normal(0, 1, count)))
        risk = (1 - confidence) * np.array(overconfidence)[field]
        right = np.where(differs, random.random(count), luck) > risk
        columns = {"member": member, "field": field, "group": group, "confidence": confidence}
        parts.append(outcomes_of(right, **columns))
    return problem_of(*parts, names="abc"[: len(overconfidence)], work=range(members))


def sample_of(right, groups=None, weight=1.0):
    right = np.array(right, bool)
    groups = np.arange(len(right)) if groups is None else np.array(groups, int)
    return Sample(groups, weight * np.ones(len(right)), np.ones(len(right)), ~right)


def accepted_by(problem, point):
    table, thresholds = problem.outcomes, np.array(list(point.thresholds.values()))
    is_sure = table["confidence"] >= thresholds[table["field"]]
    table = table[is_sure & (table["member"] == point.member)]
    return sample_of(table["right"], table["group"])


def test_the_error_is_held_on_other_mail_and_the_bound_is_seldom_passed():
    random, errors, passed = np.random.default_rng(0), [], []
    for _ in range(60):
        problem, other = mail(random, 800, members=4), mail(random, 800, members=4)
        point = choose_point(problem, 0.01)
        accepted = accepted_by(other, point)
        assert accepted.accepted.sum() > 500
        errors.append(accepted.error)
        passed.append(accepted.error > error_bound(accepted_by(problem, point)))
    assert np.mean(errors) == pytest.approx(0.01, abs=0.002)
    assert np.mean(passed) <= 0.05


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([0.005, 0.02, 0.1, 0.6]))
def test_a_chosen_point_is_within_its_target(seed, count, target):
    problem = mail(np.random.default_rng(seed), count + 1, 2, (1, 4))
    try:
        point = choose_point(problem, target)
    except FieldFilterError as error:
        assert f"{100 * target:g}%" in str(error)
        return
    sample = accepted_by(problem, point)
    assert (sample.wrong.sum() + 1) / (sample.accepted.sum() + 1) <= target
    assert all(0.5 <= threshold <= 1 for threshold in point.thresholds.values())


def test_a_group_has_no_say_in_the_point_that_judges_it():
    errs = outcomes_of([False] * 9, group=3, confidence=0.9)
    problem = problem_of(outcomes_of([True] * 200), outcomes_of([True] * 9, confidence=0.8), errs)
    point = choose_point(problem, 0.01)
    unseen = [again.thresholds["a"] for again in points_left_out(problem, 0.01, point)]
    assert point.thresholds == {"a": 0.999}
    assert [group for group in range(20) if unseen[group] == 0.8] == [3, 13]


def test_fields_share_a_threshold_until_their_errors_tell_them_apart():
    def doubts(count, overconfidence):
        problem = mail(np.random.default_rng(1), count, 1, overconfidence)
        return 1 - np.array(list(choose_point(problem, 0.01).thresholds.values()))

    honest, boastful = doubts(6000, (1, 8))
    assert honest > 4 * boastful
    alike = doubts(300, (1, 1, 1))
    assert alike.max() < 2 * alike.min()


def test_the_cheapest_of_equal_members_wins_and_a_better_one_beats_it():
    def best(*counts):
        parts = (outcomes_of([True] * count, member=n) for n, count in enumerate(counts))
        return choose_point(problem_of(*parts, work=(3, 1, 2)), 0.01).member

    assert (best(200, 200, 200), best(200, 150, 200)) == (1, 2)


def test_too_few_documents_are_told_from_a_target_out_of_reach():
    with pytest.raises(TooFewDocuments, match="too few") as few:
        choose_point(problem_of(outcomes_of([True] * 24)), 0.01)
    assert few.value.more.for_thresholds == 75
    assert choose_point(problem_of(outcomes_of([True] * 99)), 0.01).thresholds == {"a": 0.999}
    with pytest.raises(FieldFilterError, match="at best 5% of") as caught:
        choose_point(problem_of(outcomes_of([True] * 950 + [False] * 50)), 0.01)
    assert not isinstance(caught.value, TooFewDocuments)


def test_flagged_values_count_for_their_share_of_the_mail():
    def threshold(weight):
        flagged = outcomes_of([True] * 80 + [False] * 20, confidence=0.8, weight=weight)
        problem = problem_of(outcomes_of([True] * 60), flagged)
        return choose_point(problem, 0.05).thresholds["a"]

    assert (threshold(1), threshold(0.1)) == (0.999, 0.8)


@pytest.mark.parametrize(("wrong", "threshold"), [(0, 0.8), (3, 0.999)])
def test_an_empty_zone_is_worth_accepting_but_does_not_dilute_the_error(wrong, threshold):
    empty = outcomes_of([False] * wrong + [True] * 900, confidence=0.8, is_value=False)
    point = choose_point(problem_of(outcomes_of([True] * 150), empty), 0.01)
    assert point.thresholds == {"a": threshold}


def test_a_lax_target_lowers_no_threshold_untested():
    assert (untested_threshold(0.2), untested_threshold(0.01)) == (0.9, 0.99)


@pytest.mark.parametrize("wrong", [0, 2, 10, 40])
def test_the_limits_are_the_gamma_quantiles(wrong):
    """A hundred writers of ten values, and each that errs does so twice."""
    right = [place % 10 > 1 or place >= 5 * wrong for place in range(1000)]
    sample = sample_of(right, np.arange(1000) // 10)
    mean, variance = wrong + 10, 2 * (2 * wrong + 10**2)
    upper = gamma.ppf(0.95, mean**2 / variance, scale=variance / mean)
    lower = gamma.ppf(0.05, wrong / 2, scale=2) if wrong else 0
    assert error_bound(sample) == pytest.approx(upper / 1000, 0.03)
    assert least_error(sample) == pytest.approx(lower / 1000, abs=1e-4)


def clustered(random, sizes, bad_share, bad_error, other_error):
    group = np.repeat(np.arange(len(sizes)), sizes)
    risk = np.where(random.random(len(sizes)) < bad_share, bad_error, other_error)[group]
    return sample_of(random.random(len(group)) >= risk, group)


@pytest.mark.parametrize(
    "kind",
    [
        ([10] * 40, 0.01, 1, 0),
        ([10] * 40, 0.06, 1, 0),
        ([50] * 20, 0.05, 0.3, 0),
        ([10] * 100, 0.02, 1, 0.01),
        ([2] * 45 + [40] * 5, 0.2, 1, 0),
        ([1] * 400, 0, 0, 0.01),
    ],
)
def test_the_bound_holds_where_errors_cluster(kind):
    random = np.random.default_rng(0)
    pairs = ((clustered(random, *kind), clustered(random, *kind)) for _ in range(600))
    assert np.mean([other.error > error_bound(seen) for seen, other in pairs]) < 0.06


@pytest.mark.parametrize(
    ("passed", "audit", "passed_error", "flagged_error"),
    [(0.8, 0.02, 0.07, 0), (0.8, 0.1, 0.01, 0.2), (0.1, 0.02, 0.3, 0)],
)
def test_the_bound_holds_under_an_audit(passed, audit, passed_error, flagged_error):
    def batch():
        has_passed = random.random(1000) < passed
        return has_passed, random.random(1000) >= np.where(has_passed, passed_error, flagged_error)

    random, over = np.random.default_rng(0), []
    for _ in range(400):
        has_passed, right = batch()
        is_checked = ~has_passed | (random.random(1000) < audit)
        seen = sample_of(right[is_checked], weight=np.where(has_passed, 1, audit)[is_checked])
        over.append(np.mean(~batch()[1]) > error_bound(seen))
    assert np.mean(over) < 0.05


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.floats(0.01, 1)), min_size=1))
def test_one_group_proves_nothing_and_the_error_lies_between_the_limits(values):
    groups, right, weights = zip(*values, strict=True)
    assert error_bound(sample_of(right, [0] * len(right))) == 1
    sample = sample_of(right, groups, np.array(weights))
    assert least_error(sample) <= sample.error <= error_bound(sample) + 1e-12


def test_the_growth_that_is_foretold_gives_the_bound():
    def letters(count):
        return sample_of([n % 100 > 0 for n in range(5 * count)], np.arange(5 * count) // 5)

    needed = round(40 * growth_for_bound(letters(40), 0.01, 0.02))
    assert error_bound(letters(needed)) == pytest.approx(0.02, 0.03)


def test_errors_of_one_writer_prove_less_than_scattered_ones():
    right, places = [False] * 50 + [True] * 950, np.arange(1000)
    scattered, together = sample_of(right, places % 100), sample_of(right, places // 10)
    assert error_bound(together) > 1.3 * error_bound(scattered)
    assert error_bound(sample_of([])) == 1
