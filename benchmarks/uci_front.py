"""Table 2 of Chatelain et al.: the area under the ROC front on six tables, over 5 folds."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from common import header, read_table, row
from fieldfilter_training import RocFrontSearch
from fieldfilter_training._front.search import Problem, search_front
from fieldfilter_training._workers import LocalWorkers

PAPER = {
    "australian": "96.22 ± 1.7",
    "wdbc": "99.59 ± 0.4",
    "breast_cancer_wisconsin": "99.78 ± 0.2",
    "ionosphere": "99.00 ± 1.4",
    "heart": "94.74 ± 1.9",
    "pima": "87.42 ± 1.2",
}
GENERATIONS = 12


def area(front, X, y):
    """Under the line through the members in the front's own order, so that X chooses nothing."""
    accepted = np.array([member.predict(X) for member in front])
    tpr, fpr = ([0, *accepted[:, y == label].mean(axis=1), 1] for label in (1, 0))
    return np.trapezoid(tpr, fpr)


def main():
    header(
        "Table",
        "Paper",
        "Ours, paper's protocol",
        "Ours, on folds that chose nothing",
        "AUC of one default SVM",
    )
    for name, paper in PAPER.items():
        X, y = read_table(name)
        areas = []
        for learn, held in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            problem = Problem.of(X[learn], y[learn] == 1, X[held], y[held] == 1)
            chosen_there = search_front(problem, 0, 40, GENERATIONS, 0, LocalWorkers())
            blind = (
                RocFrontSearch(0, 40, GENERATIONS, random_state=0).fit(X[learn], y[learn]).front_
            )
            single = make_pipeline(StandardScaler(), SVC()).fit(X[learn], y[learn])
            areas.append(
                [area(front, X[held], y[held]) for front in (chosen_there, blind)]
                + [roc_auc_score(y[held], single.decision_function(X[held]))]
            )
        row(
            name, paper, *(f"{100 * a.mean():.2f} ± {100 * a.std():.1f}" for a in np.array(areas).T)
        )


if __name__ == "__main__":
    main()
