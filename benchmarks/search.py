"""NSGA-II on real components: against random search, with and without the floor, and its speed.

Writes docs/front.png.
"""

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from common import DATA, ROOT, component_rows, cpu_seconds, header, row
from fieldfilter._evaluate.roc import non_dominated
from fieldfilter_training._front.nsga2 import evolve
from fieldfilter_training._front.search import BOUNDS, Problem, rate_point
from fieldfilter_training._front.svm import Genome, fit_svm
from fieldfilter_training._job.members import learning_rows, search_rows

POPULATION, GENERATIONS, FLOOR, SEEDS = 20, 5, 0.97, 1


def search(problem, floor, seed):
    """The rates of all that was tried, and of the last population. No shifted copies."""
    tried = {}

    def rate(points):
        tried.update((point, rate_point(problem, point, FLOOR)[:2]) for point in points)
        return [tried[point] for point in points]

    last = evolve(rate, BOUNDS, floor, POPULATION, GENERATIONS, seed)
    return tried, np.array([tried[point] for point in last])


def at_random(problem, count, seed):
    points = np.random.default_rng(seed).uniform(*BOUNDS.T, (count, 3))
    return np.array([rate_point(problem, point, FLOOR)[:2] for point in points])


def judge(rates):
    """Feasible members of the front, and the mean FPR that it needs for TPRs from 97% to 99.5%."""
    needed = [rates[rates[:, 0] >= tpr, 1].min(initial=1) for tpr in np.linspace(FLOOR, 0.995, 26)]
    return len(non_dominated(rates[rates[:, 0] >= FLOOR])), np.mean(needed)


def plot(with_floor, without):
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*100 * without.T[::-1], "s", color="#e07b1a", fillstyle="none", label="No floor")
    axes.plot(*100 * with_floor.T[::-1], "o", color="#2f7ed8", markersize=4, label="TPR ≥ 97%")
    axes.axhline(100 * FLOOR, color="#d33", linestyle="--", linewidth=1)
    axes.set_xscale("symlog", linthresh=1)
    axes.set(
        xlabel="FPR, %", ylabel="TPR, %", title="The last population of NSGA-II", xlim=(-0.05, 110)
    )
    axes.set_xticks([0, 1, 3, 10, 30, 100], ["0", "1", "3", "10", "30", "100"])
    axes.legend(loc="lower right")
    figure.savefig(ROOT / "docs" / "front.png", dpi=100)


def main():
    learning = learning_rows(component_rows(DATA / "copiste" / "train"), 0)
    problem = Problem.of(*learning, *search_rows(component_rows(DATA / "copiste" / "val"), 0))
    header("Search", "Seed", "SVMs fitted", "Feasible members", "Mean FPR", "CPU seconds")
    for seed in range(SEEDS):
        seconds, (tried, with_floor) = cpu_seconds(search, problem, FLOOR, seed)
        row("NSGA-II", seed, len(tried), *judge(np.array(list(tried.values()))), round(seconds))
        seconds, rates = cpu_seconds(at_random, problem, len(tried), seed)
        row("Random", seed, len(rates), *judge(rates), round(seconds))
    seconds, (free, without) = cpu_seconds(search, problem, 0, 0)
    row("NSGA-II, no floor", 0, len(free), *judge(np.array(list(free.values()))), round(seconds))
    plot(with_floor, without)

    def plain(point):
        fit_svm(Genome(*point), problem.learning, problem.learning_positive).predict(
            problem.validation
        )

    some = list(tried)[::6]
    ours = sum(cpu_seconds(rate_point, problem, point, FLOOR)[0] for point in some)
    theirs = sum(cpu_seconds(plain, point)[0] for point in some)
    print(f"\nEvery sixth individual: {theirs / ours:.1f}× faster than SVC.fit and predict")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
