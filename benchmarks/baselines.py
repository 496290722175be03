"""Both methods against three baselines, by F1 on rows that none of them saw.

python benchmarks/baselines.py [TABLE...]
"""

import sys

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from common import DATA, component_rows, cpu_seconds, header, read_table, row
from fieldfilter_training import LevelSetClassifier, RocFrontSearch

FOLDS = 3
MOST_TRAINING_ROWS = 5000  # for every method alike: the SVMs' time is quadratic in them


def swept(estimator, X, y, folds):
    return TunedThresholdClassifierCV(estimator, scoring="f1", cv=folds).fit(X, y)


def tuned_svm(X, y, groups, folds):
    grid = {"svc__C": [0.3, 3, 30, 300], "svc__gamma": [0.003, 0.03, 0.3, 1]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()), grid, scoring="average_precision", cv=folds
    )
    return swept(search.fit(X, y).best_estimator_, X, y, folds)


METHODS = {
    "Level set": lambda X, y, groups, folds: LevelSetClassifier().fit(X, y),
    "ROC front": lambda X, y, groups, folds: RocFrontSearch(0, 40, 5, random_state=0).fit(
        X, y, groups
    ),
    "Tuned SVM, swept": tuned_svm,
    "Naive Bayes": lambda X, y, groups, folds: GaussianNB().fit(X, y),
    "Boosting, swept": lambda X, y, groups, folds: swept(
        HistGradientBoostingClassifier(random_state=0), X, y, folds
    ),
}


def load(name):
    """Rows, labels, and groups that no split may part: writers, or copies of one row."""
    if name == "components":
        rows = component_rows(DATA / "copiste" / "train")
        return rows.features.astype(float), rows.positive.astype(int), rows.writers
    X, y = read_table(name)
    return X, y, np.unique(X, axis=0, return_inverse=True)[1].ravel()


def main(names):
    header("F1 (CPU seconds to fit)", *METHODS)
    for name in names:
        X, y, groups = load(name)
        random = np.random.default_rng(0)
        fold_of = (random.permutation(groups.max() + 1) % FOLDS)[groups]
        results = []
        for fold in range(FOLDS):
            held = fold_of == fold
            learn = random.permutation(np.flatnonzero(~held))[:MOST_TRAINING_ROWS]
            given = X[learn], y[learn], groups[learn]
            inner = list(StratifiedGroupKFold(3).split(*given))
            fitted = [cpu_seconds(fit, *given, inner) for fit in METHODS.values()]
            results.append([(f1_score(y[held], model.predict(X[held])), t) for t, model in fitted])
        row(name, *(f"{f1:.3f} ({seconds:.1f})" for f1, seconds in np.mean(results, axis=0)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or ["skin", "mammography", "phoneme", "components"])
