import random

import numpy as np
import onnxruntime
import pytest
from scipy.stats import norm
from sklearn.preprocessing import StandardScaler

from fieldfilter._evaluate.roc import non_dominated
from fieldfilter_training import RocFrontSearch
from fieldfilter_training._front.estimator import _split
from fieldfilter_training._front.nsga2 import evolve
from fieldfilter_training._front.svm import FrontMember, Genome, fit_svm, margins
from fieldfilter_training._job.members import default_member, export_front
from fieldfilter_training._job.rows import Rows
from fieldfilter_training._onnx import export_member


def two_normals(count, seed, columns=1):
    y = np.arange(count) % 2
    return np.random.default_rng(seed).normal(2 * y[:, None], size=(count, columns)), y


def test_nsga2_finds_a_known_front_and_spreads_over_the_feasible_part():
    asked = []

    def rates(point):
        """The front is FPR = TPR², where the other two genes are 0.3 and 0.7."""
        return point[0], point[0] ** 2 + abs(point[1] - 0.3) + abs(point[2] - 0.7)

    def rate(points):
        asked.extend(points)
        return list(map(rates, points))

    state = random.getstate()
    last = np.array([rates(p) for p in evolve(rate, np.array([[0, 1]] * 3), 0.6, 40, 40, seed=0)])
    assert last[:, 0].min() == 0.6
    assert np.diff(np.sort([*last[:, 0], 1])).max() <= 0.05
    assert np.mean(last[:, 1] - last[:, 0] ** 2) < 0.01
    assert len(asked) == len(set(asked))
    assert random.getstate() == state


def test_the_search_reaches_the_known_roc_curve_of_two_normals():
    search = RocFrontSearch(0.9, 12, 3, random_state=0).fit(*two_normals(900, 0))
    rates = np.array([(member.tpr, member.fpr) for member in search.front_])
    assert rates[:, 0].min() >= 0.9
    assert len(non_dominated(rates)) == len(rates) >= 5
    X, y = two_normals(20_000, 1)
    for member in search.front_:
        accepted = member.predict(X)
        best_tpr = norm.sf(norm.isf(accepted[y == 0].mean()) - 2)
        assert accepted[y == 1].mean() > best_tpr - 0.03


def test_the_seed_decides_and_the_jobs_do_not():
    X, y = two_normals(200, 0, 3)
    fronts = [
        repr(RocFrontSearch(0.8, 6, 2, n_jobs=n, random_state=s).fit(X, y).front_)
        for n, s in ((1, 0), (2, 0), (1, 1))
    ]
    assert fronts[0] == fronts[1] != fronts[2]


def test_policies_pick_from_the_front():
    X, y = two_normals(400, 0)
    search = RocFrontSearch(0.5, 8, 2, policy={"min_tpr": 0.95}, random_state=0).fit(X, y)
    assert search.member_ is next(member for member in search.front_ if member.tpr >= 0.95)
    assert search.select(cost_miss=1000, cost_false_accept=1).member_.tpr == 1
    assert np.array_equal(search.predict(X), search.member_.predict(X))
    with pytest.raises(ValueError, match="nearest"):
        search.select(min_recall=1, min_precision=1)


def test_groups_and_copies_stay_on_one_side():
    X, y = two_normals(120, 0)
    groups = np.array([f"w{index // 10}" for index in range(120)])
    learn, rate = _split(X, y == 1, groups, 0)
    assert not set(groups[learn]) & set(groups[rate])
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    learn, rate = _split(X, y == 1, None, 0)
    assert not set(X[learn, 0]) & set(X[rate, 0])


@pytest.mark.parametrize("genome", [Genome(-1, 0, 1), Genome(0, -2, -2), Genome(-3, 3, 3.69)])
def test_matrix_products_and_onnx_give_scikit_learns_scores(genome):
    X, y = two_normals(600, 0, 2)
    X = X * [1, 100] + [0, 500]
    scaler = RocFrontSearch(0, 2, 0).fit(X, y).member_.scaler
    svm = fit_svm(genome, scaler.transform(X), y == 1)
    member = FrontMember(scaler, svm, 0.25, 1, 1)
    expected = member.decision_function(X)
    assert margins(svm, scaler.transform(X)) + 0.25 == pytest.approx(expected, abs=0.02)
    session = onnxruntime.InferenceSession(export_member(member, 2))
    assert session.run(None, {"features": X.astype("f4")})[0] == pytest.approx(expected, abs=0.003)


def test_one_stray_digit_does_not_make_the_default_far_laxer_than_was_asked():
    X, y = two_normals(1600, 0)
    X[y == 1] += 4
    X[1] = -0.2  # a digit amid the outliers
    scaler = StandardScaler().fit(X)
    svm = fit_svm(Genome(-2, 0, 0), scaler.transform(X), y)
    strict = FrontMember(scaler, svm, 0, 0, 0)
    lax = FrontMember(scaler, svm, 0.02 - strict.decision_function(X[1:2])[0], 0, 0)
    numbers = np.where(y, np.arange(len(y)), -1)
    rows = Rows(np.float32(X), numbers, 0 * y, np.zeros((1, 2), int))
    exported = export_front("nsga2", [strict, lax], rows, None, 0.97, min_fpr=0.1)
    assert exported[-1].member.fpr > 0.5
    assert 0.1 <= default_member(exported, y.sum(), 0.1).fpr < 0.13
