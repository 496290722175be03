"""What the report's charts plot. The templates draw them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._evaluate.roc import convex_hull
from fieldfilter._evaluate.statements import Accepted
from fieldfilter._pool.manifest import Manifest

__all__ = ["Axes", "calibration_error", "confidence_bands", "error_plot", "front_plot", "ticks"]

_LEFT, _TOP, _RIGHT, _BOTTOM = 70, 45, 30, 55  # margins
_TICKS = 6
_MAX_POINTS = 400  # of a curve; about one a pixel
_BANDS = 0, 0.5, 0.7, 0.9, 0.97, 0.99, 0.999, 1  # finer towards 1, where thresholds fall


def ticks(low: float, high: float) -> np.ndarray:
    """Round values from just under `low` to just over `high`."""
    rough = max(high - low, 0.005) / _TICKS
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * 0.999)
    last = math.ceil(high / step - 1e-9)
    return np.arange(min(math.floor(low / step + 1e-9), last - 1), last + 1) * step


class Axes(NamedTuple):
    """From rates to pixels. What lies outside the ticks is drawn on the edge."""

    across: np.ndarray
    up: np.ndarray
    width: int = 480
    height: int = 340

    def x(self, rate: float) -> float:
        return round(float(np.interp(rate, self.across[[0, -1]], (_LEFT, self.width - _RIGHT))), 1)

    def y(self, rate: float) -> float:
        return round(float(np.interp(rate, self.up[[0, -1]], (self.height - _BOTTOM, _TOP))), 1)


def front_plot(manifest: Manifest) -> tuple[Axes, np.ndarray]:
    """The axes for the members, and their convex hull as (FPR, TPR)."""
    rates = np.array([(member.tpr, member.fpr) for member in manifest.members])
    across = ticks(0, max(rates[:, 1].max(), 0.005))
    up = ticks(min(manifest.min_tpr, rates[:, 0].min()) - 0.001, 1)
    return Axes(across, up, 800, 440), rates[convex_hull(rates), ::-1]


def error_plot(found: np.ndarray, point: Accepted, target: float | None) -> tuple[Axes, np.ndarray]:
    """The axes, and (recall, error) of the accepted values as the threshold falls."""
    found = found[np.argsort(-found["confidence"], kind="stable")]
    right, accepted = np.cumsum(found["weight"] * found["right"]), np.cumsum(found["weight"])
    ends = np.flatnonzero(np.diff(found["confidence"], append=-np.inf))  # ties go together
    ends = ends[::-1][:: 1 + len(ends) // _MAX_POINTS][::-1]
    curve = np.column_stack(
        [right[ends] / (point.true_weight or 1), 1 - right[ends] / accepted[ends]]
    )
    # The far end of the curve is of no use to anyone, and would flatten the rest.
    top = min(1, max(1.5 * point.error_bound, 2 * (target or 0.01)))
    axes = Axes(ticks(0, 1), ticks(0, top))
    inside = np.flatnonzero(curve[:, 1] <= axes.up[-1])
    return axes, curve[: inside[-1] + 2 if len(inside) else 0]


class Band(NamedTuple):
    """The values in one range of confidence."""

    name: str
    size: int
    foretold: float  # how many are wrong, by their confidence
    wrong: int

    @property
    def point(self) -> tuple[float, float]:
        return 1 - self.foretold / self.size, 1 - self.wrong / self.size


def confidence_bands(found: np.ndarray) -> list[Band]:
    places = np.searchsorted(_BANDS[1:-1], found["confidence"], side="right")
    bands = []
    for place in np.unique(places):
        doubt, right = 1 - found["confidence"][places == place], found["right"][places == place]
        name = f"{_BANDS[place]:g} to {_BANDS[place + 1]:g}"
        bands.append(Band(name, len(right), float(doubt.sum()), int(np.sum(~right))))
    return bands


def calibration_error(bands: Sequence[Band]) -> float:
    return sum(abs(band.foretold - band.wrong) for band in bands) / sum(band.size for band in bands)
