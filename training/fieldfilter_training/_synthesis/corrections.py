"""How writers take something back: a value struck out, or a digit scribbled over.

Lengths are in digit heights, from the start of the baseline.
"""

import math
from random import Random

import numpy as np

from fieldfilter._pool.zone_reader import STRUCK
from fieldfilter_training._synthesis.runs import Run


def strike_out(random: Random, run: Run, overshoot: float = 0) -> None:
    """Strike `run` out in place. A lone digit is buried: a line would make it another digit."""
    left, right = run.placed[0].left, run.placed[-1].right
    run.placed = [one._replace(glyph=one.glyph._replace(text=STRUCK)) for one in run.placed]
    run.text, run.numbers = STRUCK * len(run.placed), []
    if right - left < 1.1:
        run.strikes += scribble(random, left, right)
    else:
        run.strikes += strikes(random, left - overshoot, right + overshoot)


def strikes(random: Random, left: float, right: float) -> list[np.ndarray]:
    """Paths of a pen that end near the value's ends, as no rule of a form does."""
    kind = random.choices(["lines", "diagonal", "cross", "zigzag", "loops"], [9, 2, 2, 2, 1])[0]

    def line(first: float, last: float) -> np.ndarray:
        x = np.linspace(left - random.uniform(-0.1, 0.5), right + random.uniform(-0.1, 0.5), 24)
        wave = np.sin(x * random.uniform(0.4, 2) + random.uniform(0, math.tau))
        return np.column_stack([x, np.linspace(first, last, 24) + 0.07 * random.random() * wave])

    if kind == "lines":
        count = random.choice([1, 1, 1, 2, 2, 3])
        levels = -0.5 + random.uniform(0.12, 0.3) * (np.arange(count) - (count - 1) / 2)
        return [line(y + random.gauss(0, 0.1), y + random.gauss(0, 0.1)) for y in levels]
    if kind in ("diagonal", "cross"):
        ends = [(-random.uniform(-0.15, 0.3), -random.uniform(0.7, 1.15)) for _ in range(2)]
        return [line(*ends[0]), line(*ends[1][::-1])][: 1 + (kind == "cross")]
    return [_scrawl(random, left, right, (right - left) / random.uniform(0.25, 0.7), kind)]


def scribble(random: Random, left: float, right: float) -> list[np.ndarray]:
    """Dense enough to bury one digit."""
    middle, half = (left + right) / 2, max((right - left) / 2, 0.22)
    paths = []
    for _ in range(random.choice([1, 2])):
        kind, turns = random.choice(["zigzag", "zigzag", "loops"]), random.uniform(3.5, 9)
        path = _scrawl(random, middle - half, middle + half, turns, kind)
        if random.random() < 0.5:  # from the top down, and not from left to right
            x, y = path.T
            path = np.column_stack([middle + 2 * half * (y + 0.5), (x - middle) / half / 2 - 0.5])
        paths.append(path)
    return paths


def cross(random: Random, left: float, right: float) -> list[np.ndarray]:
    """Fills a box that is not used: from corner to corner, which a written X does not reach."""
    over = random.uniform(0.05, 0.3)
    corners = [[(left, over), (right, -1 - over)], [(left, -1 - over), (right, over)]]
    return [np.array([[v + random.gauss(0, 0.06) for v in end] for end in own]) for own in corners]


def _scrawl(random: Random, left: float, right: float, turns: float, kind: str) -> np.ndarray:
    per_turn = 2 if kind == "zigzag" else 10
    count = int(max(turns, 2) * per_turn) + 1
    phase = np.arange(count) * math.tau / per_turn
    unevenness = np.array([random.uniform(0.75, 1.15) for _ in range(count)])
    y = np.cos(phase) * random.uniform(0.38, 0.6) * unevenness
    x = np.linspace(left, right, count) - random.uniform(-0.1, 0.35) * y
    return np.column_stack([x + (kind == "loops") * 0.17 * np.sin(phase), y - 0.5])
