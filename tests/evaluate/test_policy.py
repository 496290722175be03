import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldFilterError
from fieldfilter._config.policy import Policy
from fieldfilter._evaluate.policy import Candidates, choose
from fieldfilter._evaluate.roc import convex_hull, non_dominated

POOL = Candidates(
    ids=["a", "b", "c", "d"],
    rates=np.array([[0.97, 0.02], [0.98, 0.10], [0.99, 0.12], [0.995, 0.5]]),
    digit_share=0.05,
    counts=np.array([[700, 720, 1000], [895, 1000, 1000], [900, 1000, 1000], [950, 1400, 1000]]),
    work=np.array([1, 2, 3, 4]),
)


@pytest.mark.parametrize(
    ("options", "member"),
    [
        ({}, "b"),  # within 0.01 of c, and cheaper
        ({"metric": "recall"}, "d"),
        ({"metric": "precision"}, "a"),
        ({"beta": 5}, "d"),
        ({"metric": "recall", "min_precision": 0.9}, "c"),
        ({"metric": "precision", "min_recall": 0.8}, "b"),
        ({"min_tpr": 0.98}, "b"),
        ({"cost_miss": 1, "cost_false_accept": 1}, "a"),
        ({"cost_miss": 200, "cost_false_accept": 1}, "c"),
        ({"cost_miss": 200, "cost_false_accept": 1, "digit_prior": 0.5}, "d"),
    ],
)
def test_choices(options, member):
    assert choose(Policy.parse(options, default_metric=True), POOL).id == member


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_tpr": 0.999}, "nearest is d"),
        ({"metric": "f1", "min_precision": 0.99}, "nearest is a"),
        ({"min_tpr": 99}, "from 0 to 1"),
        ({"min_tpr": float("nan")}, "from 0 to 1"),
        ({"min_tpr": True}, "a number"),
        ({"min_tpr": 0.9, "metric": "f1"}, "exactly one"),
        ({}, "exactly one"),
        ({"cost_miss": 1}, "both"),
        ({"metric": "F1"}, "did you mean 'f1'"),
        ({"metric": "fbeta"}, "go together"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(FieldFilterError, match=message):
        choose(Policy.parse(options), POOL)


rates = st.lists(st.tuples(st.integers(0, 64), st.integers(0, 64)), min_size=1, max_size=12).map(
    lambda points: np.array(points) / 64
)


@given(rates)
def test_the_front_is_exactly_what_nothing_beats(rates):
    def beaten(tpr, fpr):
        return any(t >= tpr and f <= fpr and (t, f) != (tpr, fpr) for t, f in rates)

    expected = sorted({tuple(point) for point in rates if not beaten(*point)})
    assert [tuple(point) for point in rates[non_dominated(rates)]] == expected


@given(rates, st.integers(1, 50), st.integers(1, 50))
def test_costs_pick_a_corner_of_the_hull(rates, miss, false_accept):
    policy = Policy.parse({"cost_miss": miss, "cost_false_accept": false_accept})
    choice = choose(policy, Candidates([str(i) for i in range(len(rates))], rates, 0.5))
    assert int(choice.id) in convex_hull(rates)
