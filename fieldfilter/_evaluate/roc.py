"""The geometry of ROC space. Rates are rows of (TPR, FPR)."""

import numpy as np


def non_dominated(rates: np.ndarray) -> list[int]:
    """The rows that no other beats, by rising TPR. Of equal rows, the first stays."""
    front, lowest = [], np.inf
    for index in np.lexsort((rates[:, 1], -rates[:, 0])).tolist() if len(rates) else ():
        if rates[index, 1] < lowest:
            front.append(index)
            lowest = rates[index, 1]
    return front[::-1]


def convex_hull(rates: np.ndarray) -> list[int]:
    """The rows that are the best for some costs and priors, by rising TPR."""
    hull: list[int] = []
    for index in non_dominated(rates):
        while len(hull) >= 2:
            (rise, run), (next_rise, next_run) = np.diff(rates[[*hull[-2:], index]], axis=0)
            if rise * next_run > next_rise * run:
                break
            hull.pop()
        hull.append(index)
    return hull
