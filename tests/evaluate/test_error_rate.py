"""The thresholds and the bound, on synthetic outcomes whose true error is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import gamma

from fieldfilter import FieldFilterError
from fieldfilter._evaluate.risk import Outcomes, error_bound, growth_for_bound, least_error
from fieldfilter._evaluate.thresholds import (
    ThresholdProblem,
    TooFewPages,
    bound_after_choosing,
    choose_point,
)


def mail(random, count, members=1, overconfidence=(1,)):
    """Eight values a writer. A field errs `overconfidence` times as often as it says."""
    field, writer = np.arange(count) % len(overconfidence), np.arange(count) // 8
    ease, luck = random.normal(6, 2.5, count), random.random(count)
    parts = []
    for member in range(members):
        own = random.random(count) < 0.1  # members read most values alike
        confidence = 1 / (1 + np.exp(-ease - own * random.normal(0, 1, count)))
        risk = (1 - confidence) * np.array(overconfidence)[field]
        right = np.where(own, random.random(count), luck) > risk
        parts.append(
            Outcomes(np.full(count, member), field, writer, confidence, right, np.full(count, True))
        )
    names = list("abc"[: len(overconfidence)])
    return ThresholdProblem(Outcomes.joined(parts), names, np.arange(members), count // 2)


def plain(right, groups=None, confidence=0.999):
    groups = range(len(right)) if groups is None else groups
    return Outcomes.of([(0, 0, g, confidence, r, True) for g, r in zip(groups, right, strict=True)])


def test_the_error_is_held_on_other_mail_and_the_bound_is_seldom_passed():
    random, errors, passed = np.random.default_rng(0), [], []
    for _ in range(60):
        problem, other = mail(random, 800, members=4), mail(random, 800, members=4)
        point = choose_point(problem, 0.01)
        accepted = other.outcomes.accepted_by(*point)
        assert len(accepted.right) > 500
        errors.append(accepted.error)
        passed.append(accepted.error > bound_after_choosing(problem, 0.01, point))
    assert np.mean(errors) == pytest.approx(0.01, abs=0.002)
    assert np.mean(passed) <= 0.05


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([0.005, 0.02, 0.1, 0.6]))
def test_a_chosen_point_is_within_its_target_and_under_its_bound(seed, count, target):
    problem = mail(np.random.default_rng(seed), count + 1, 2, (1, 4))
    try:
        point = choose_point(problem, target)
    except FieldFilterError as error:
        assert f"{100 * target:g}%" in str(error)
        return
    accepted = problem.outcomes.accepted_by(*point)
    assert (np.sum(~accepted.right) + 1) / (len(accepted.right) + 1) <= target
    assert least_error(accepted) <= accepted.error < bound_after_choosing(problem, target, point)
    assert ((point.thresholds >= 0.5) & (point.thresholds <= 1)).all()


def test_fields_share_a_threshold_until_their_errors_tell_them_apart():
    def doubts(count, overconfidence):
        problem = mail(np.random.default_rng(1), count, 1, overconfidence)
        return 1 - choose_point(problem, 0.01).thresholds

    honest, boastful = doubts(6000, (1, 8))
    assert honest > 4 * boastful
    alike = doubts(300, (1, 1, 1))
    assert alike.max() < 2 * alike.min()


def test_the_cheapest_of_equal_members_wins_and_a_better_one_beats_it():
    one = plain([True] * 200)
    three = Outcomes.joined(one._replace(member=one.member + member) for member in range(3))
    assert choose_point(ThresholdProblem(three, ["a"], np.array([3, 1, 2]), 9), 0.01).member == 1
    fewer = three.where((three.member != 1) | (three.group < 150))
    assert choose_point(ThresholdProblem(fewer, ["a"], np.array([3, 1, 2]), 9), 0.01).member == 2


def test_too_few_pages_are_told_from_a_target_out_of_reach():
    def choose(right, pages):
        return choose_point(ThresholdProblem(plain(right), ["a"], np.ones(1), pages), 0.01)

    with pytest.raises(TooFewPages, match=r"8 pages are too few .* about 33 like them"):
        choose([True] * 24, 8)
    assert choose([True] * 99, 33).thresholds == [0.999]
    with pytest.raises(FieldFilterError, match="at best 5% of 1000") as caught:
        choose([True] * 950 + [False] * 50, 300)
    assert not isinstance(caught.value, TooFewPages)


@pytest.mark.parametrize("wrong", [0, 2, 10, 40])
def test_the_limits_are_the_gamma_quantiles(wrong):
    """A hundred writers of ten values, and each that errs does so twice."""
    right = [place % 10 > 1 or place >= 5 * wrong for place in range(1000)]
    accepted = plain(right, np.arange(1000) // 10)
    mean, variance = wrong + 10, 2 * (2 * wrong + 10**2)
    upper = gamma.ppf(0.95, mean**2 / variance, scale=variance / mean)
    lower = gamma.ppf(0.05, wrong / 2, scale=2) if wrong else 0
    assert error_bound(accepted) == pytest.approx(upper / 1000, 0.03)
    assert least_error(accepted) == pytest.approx(lower / 1000, abs=1e-4)


def clustered(random, sizes, bad_share, bad_error, other_error):
    group = np.repeat(np.arange(len(sizes)), sizes)
    risk = np.where(random.random(len(sizes)) < bad_share, bad_error, other_error)[group]
    right, zeros = random.random(len(group)) >= risk, np.zeros(len(group), int)
    return Outcomes(zeros, zeros, group, zeros + 0.999, right, zeros == 0)


@pytest.mark.parametrize(
    ("sizes", "bad_share", "bad_error", "other_error"),
    [
        ([10] * 40, 0.01, 1, 0),
        ([10] * 40, 0.06, 1, 0),
        ([50] * 20, 0.05, 0.3, 0),
        ([10] * 100, 0.02, 1, 0.01),
        ([2] * 45 + [40] * 5, 0.2, 1, 0),
        ([1] * 400, 0, 0, 0.01),
    ],
)
def test_the_bound_holds_where_errors_cluster(sizes, bad_share, bad_error, other_error):
    random, passed = np.random.default_rng(0), []
    for _ in range(600):
        seen, other = (clustered(random, sizes, bad_share, bad_error, other_error) for _ in "ab")
        passed.append(other.error > error_bound(seen))
    assert np.mean(passed) < 0.06


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=200))
def test_one_group_proves_nothing_and_the_error_lies_between_the_limits(values):
    groups, right = zip(*values, strict=True)
    assert error_bound(plain(right, [0] * len(right))) == 1
    accepted = plain(right, groups)
    assert least_error(accepted) <= accepted.error <= error_bound(accepted)


def test_the_growth_that_is_foretold_gives_the_bound():
    def letters(count):
        return plain([place % 100 > 0 for place in range(5 * count)], np.arange(5 * count) // 5)

    needed = round(40 * growth_for_bound(letters(40), 0.01, 0.02))
    assert error_bound(letters(needed)) == pytest.approx(0.02, 0.03)


def test_errors_of_one_writer_prove_less_than_scattered_ones():
    right = [False] * 50 + [True] * 950
    scattered, together = (plain(right, g) for g in (np.arange(1000) % 100, np.arange(1000) // 10))
    assert error_bound(together) > 1.3 * error_bound(scattered)
    assert error_bound(plain([])) == 1
