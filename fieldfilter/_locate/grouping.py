"""Join accepted components along the line. It goes by their boxes and a member's scores alone."""

from statistics import median

import cv2
import numpy as np

from fieldfilter._pool.detector import PageFeatures
from fieldfilter._pool.recognizer import Band

# Lengths are in heights of the component.
_REACH = 0.8  # to each side: a number's groups, and digits in boxes, are up to twice that apart
_HALF_STRIPE = 0.2  # two components are on one line if their middles are within twice this
_DIGIT_WIDTH = 0.75
_TALLEST_BETWEEN = 1.3  # of rejected ink inside a region
_DIGIT_HEIGHTS = 0.25, 20  # in writing heights; any other ink links nothing
_LEAST_SIZE = 0.5  # of the writing height
_CELLS_PER_HEIGHT = 10
_SUREST_SHARE = 0.6  # of a run's best score: these components set its band, and three at the least


def group(page: PageFeatures, accepted: np.ndarray) -> list[np.ndarray]:
    """Components, left to right, of runs that hold each accepted one once, from the top down."""
    if not accepted.any():
        return []
    # The components on a coarse grid, with the page's slope taken out.
    cell = max(page.layout.writing_height / _CELLS_PER_HEIGHT, 2)
    writing = page.layout.writing_height / cell
    left, top, width, height = page.bodies.T / cell
    centre = left + width / 2
    middle = top + height / 2 - page.layout.slope * centre
    middle += 3 * writing - middle.min()
    links = (
        accepted & (height >= _DIGIT_HEIGHTS[0] * writing) & (height <= _DIGIT_HEIGHTS[1] * writing)
    )

    # Painting a stripe for each, unlike comparing pairs, takes time linear in the components.
    canvas = np.zeros((int(middle.max() + 3 * writing) + 2, int((left + width).max()) + 2), "u1")
    size = np.maximum(height, _LEAST_SIZE * writing)
    half, reach = _HALF_STRIPE * np.minimum(size, 1.5 * writing), _REACH * size
    edges = np.column_stack([middle - half, middle + half + 1, left - reach, left + width + reach])
    for y0, y1, x0, x1 in edges[links].clip(0).astype(int).tolist():
        canvas[y0:y1, x0:x1] = 1
    count, labels = cv2.connectedComponents(canvas, connectivity=4)
    run = labels[middle.astype(int), centre.astype(int)]
    for offset in (-0.3, 0.3):  # dots and dashes lie off the middle
        beside = labels[(middle + offset * writing).astype(int), centre.astype(int)]
        run = np.where((run == 0) & (height < _LEAST_SIZE * writing), beside, run)

    # Other ink belongs to a run only between its links, and only if it is hardly taller.
    extents = np.full((3, count), -np.inf)
    for extent, values in zip(extents, (-left, left + width, height), strict=True):
        np.maximum.at(extent, run[links], values[links])
    first, last, tallest = extents[:, run]
    run = run * ((-first <= centre) & (centre <= last) & (height <= _TALLEST_BETWEEN * tallest))
    alone = accepted & (run == 0)
    run[alone] = count + np.arange(alone.sum())

    parts = np.flatnonzero(run)
    parts = parts[np.lexsort((centre[parts], run[parts]))]
    runs = np.split(parts, np.flatnonzero(np.diff(run[parts])) + 1)
    return sorted(runs, key=lambda own: middle[own[0]])


def expected_digits(page: PageFeatures, parts: np.ndarray, scores: np.ndarray) -> float:
    """How many digits the accepted ones of a run's components may hold, by their widths."""
    boxes = page.bodies[parts].tolist()  # too few to be worth arrays
    tallest = max(box[3] for box in boxes)
    if tallest < _DIGIT_HEIGHTS[0] * page.layout.writing_height:
        return 0.0  # a dash is as wide as many digits of its own height
    least, count = _LEAST_SIZE * tallest, 0.0
    for (_, _, width, height), score in zip(boxes, scores.tolist(), strict=True):
        size = max(height, least)
        count += (score > 0) * max(width / size / _DIGIT_WIDTH, 1) * height / size
    return count


def band_of(page: PageFeatures, parts: np.ndarray, scores: np.ndarray) -> Band:
    """The line of some components. Those that score best set its height, and not a bracket."""
    boxes, rated = page.bodies[parts].tolist(), scores.tolist()  # too few to be worth arrays
    least = min(max(rated) * _SUREST_SHARE, sorted(rated)[-3:][0])
    best = [box for box, score in zip(boxes, rated, strict=True) if score >= least]
    shortest = _LEAST_SIZE * median(height for *_, height in best)
    level = [(y - page.layout.slope * (x + w / 2), h) for x, y, w, h in best if h >= shortest]
    spared = len(level) // 4  # one tail or flourish in four does not count
    top = sorted(top for top, _ in level)[spared]
    bottom = sorted(top + height for top, height in level)[-1 - spared]
    left, right = min(box[0] for box in boxes), max(box[0] + box[2] for box in boxes)
    return Band(left, right, top, max(bottom - top, 1))


def components_under(boxes: np.ndarray, slope: float, band: Band) -> np.ndarray:
    """Those that lie mostly in a band, or else any that it touches; from left to right."""
    x, y, width, height = boxes.T
    centre = x + width / 2
    off = np.abs(y + height / 2 - slope * centre - band.top - band.height / 2)
    level = (off < 0.6 * band.height) & (height < 2 * band.height)
    # A digit that touches another line has its middle elsewhere, but still covers this one's.
    joined = (off < height / 2 - _HALF_STRIPE * band.height) & (height < 4 * band.height)
    shared = (level | joined) * (np.minimum(x + width, band.right) - np.maximum(x, band.left))
    mostly = shared >= 0.4 * np.minimum(width, band.height)
    parts = np.flatnonzero(mostly if mostly.any() else shared > 0)
    return parts[np.argsort(centre[parts], kind="stable")]
