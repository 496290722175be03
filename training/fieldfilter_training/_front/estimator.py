"""The ROC front as a scikit-learn classifier."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from fieldfilter._config.policy import Policy
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.policy import Candidates, choose
from fieldfilter_training._binary import BinaryClassifier
from fieldfilter_training._front.search import Problem, search_front
from fieldfilter_training._front.svm import FrontMember, margins
from fieldfilter_training._workers import LocalWorkers


class RocFrontSearch(BinaryClassifier):
    """Finds RBF SVMs that trade TPR against FPR, and predicts with the one that a policy picks.

    A third of the rows rate the SVMs, which are fitted on the rest. The front's rates are those
    rows' and so are optimistic: the floor is not promised on new data.

    Parameters
    ----------
    min_tpr : the floor that every member meets on the validation rows.
    population, generations : of NSGA-II.
    policy : a dict with the keys of a config's `[select]` table; by default the best F1.
    pos_label : the positive class. By default 1 for labels 0/1 or -1/1, and else the rarer.
    n_jobs : threads that fit SVMs.

    Attributes
    ----------
    front_ : the members by rising TPR, each with `tpr`, `fpr`, `gamma`, `c_negative`,
        `c_positive`, `shift`, `decision_function` and `predict`.
    member_ : the one that predicts.

    >>> search = RocFrontSearch(random_state=0).fit(X, y)  # doctest: +SKIP
    >>> search.select(cost_miss=20, cost_false_accept=1).predict(X_new)  # doctest: +SKIP
    """

    def __init__(
        self,
        min_tpr: float = 0.97,
        population: int = 40,
        generations: int = 25,
        *,
        policy: Mapping[str, Any] | None = None,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.min_tpr = min_tpr
        self.population = population
        self.generations = generations
        self.policy = policy
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search the front. Rows of one group, or equal rows, stay on one side of the split."""
        check_scalar(self.min_tpr, "min_tpr", Real, min_val=0, max_val=1)
        check_scalar(self.population, "population", Integral, min_val=2)
        check_scalar(self.generations, "generations", Integral, min_val=0)
        _parse(self.policy or {})
        X, positive = self._read_training_data(X, y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        learn, rate = _split(X, positive, groups, seed)
        problem = Problem.of(X[learn], positive[learn], X[rate], positive[rate])
        self.front_ = search_front(
            problem,
            self.min_tpr,
            self.population,
            self.generations,
            seed,
            LocalWorkers(self.n_jobs),
        )
        self._validation_sizes = positive[rate].sum(), (~positive[rate]).sum()
        return self.select(**(self.policy or {}))

    def select(self, **policy: Any) -> Self:
        """Predict with another member from now on, without a new search.

        Takes `min_tpr`; or `cost_miss` and `cost_false_accept`, with `digit_prior` as the share
        of positives; or `metric`, with `beta`, `min_recall` and `min_precision`.
        """
        check_is_fitted(self, "front_")
        rates = np.array([(member.tpr, member.fpr) for member in self.front_])
        positives, negatives = self._validation_sizes
        right, wrong = (rates * [positives, negatives]).T
        counts = np.column_stack([right, right + wrong, np.full(len(rates), positives)])
        ids = [str(index) for index in range(len(rates))]
        share = positives / (positives + negatives)
        try:
            choice = choose(_parse(policy), Candidates(ids, rates, share, counts, work=wrong))
        except FieldFilterError as error:
            raise ValueError(str(error)) from None
        self.member_: FrontMember = self.front_[int(choice.id)]
        return self

    def _positive_score(self, X: np.ndarray) -> np.ndarray:
        member = self.member_
        return margins(member.svm, member.scaler.transform(X), exact=True) + member.shift


def _parse(policy: Mapping[str, Any]) -> Policy:
    try:
        return Policy.parse(policy, default_metric=True)
    except FieldFilterError as error:
        raise ValueError(str(error)) from None


def _split(X: np.ndarray, positive: np.ndarray, groups: Any, seed: int) -> tuple[np.ndarray, ...]:
    """Rows to fit on and to rate on. It counts groups, not rows: one huge group, such as a
    default row that repeats, must not be all that the front is rated on."""
    check_consistent_length(X, groups)
    keys = X if groups is None else np.asarray(groups).astype(str)
    group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    kinds = np.sign(np.bincount(group, positive)) - np.sign(np.bincount(group, ~positive))
    random = np.random.default_rng(seed)
    alike = [random.permutation(np.flatnonzero(kinds == kind)) for kind in (-1, 0, 1)]
    rate = np.isin(group, np.concatenate([own[1::3] for own in alike]))
    if all(len(set(positive[side])) == 2 for side in (rate, ~rate)):
        return np.flatnonzero(~rate), np.flatnonzero(rate)
    if groups is None:
        return np.arange(len(X)), np.arange(len(X))  # a class has one row: none can be held out
    raise ValueError("The groups cannot be split so that both sides have both classes.")
