"""The report's plots, as SVG that needs no script."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from fieldfilter._evaluate.acceptance import Accepted
from fieldfilter._evaluate.risk import Outcomes
from fieldfilter._evaluate.roc import convex_hull
from fieldfilter._evaluate.thresholds import percent
from fieldfilter._pool.manifest import Manifest

_LEFT, _TOP, _RIGHT_MARGIN, _BOTTOM_MARGIN = 70, 45, 30, 55
_TICKS = 6
_MOST_POINTS = 400  # of a curve; about one a pixel


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values from just under `low` to just over `high`."""
    rough = max(high - low, 0.005) / _TICKS
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * 0.999)
    last = math.ceil(high / step - 1e-9)
    return np.arange(min(math.floor(low / step + 1e-9), last - 1), last + 1) * step


@dataclass(frozen=True)
class _Axes:
    """Both are in percent. What lies outside is drawn on the edge."""

    across: np.ndarray
    up: np.ndarray
    width: int = 480
    height: int = 340

    def x(self, share: float) -> float:
        ends = _LEFT, self.width - _RIGHT_MARGIN
        return round(float(np.interp(share, self.across[[0, -1]], ends)), 1)

    def y(self, share: float) -> float:
        ends = self.height - _BOTTOM_MARGIN, _TOP
        return round(float(np.interp(share, self.up[[0, -1]], ends)), 1)

    def line(self, kind: str, points: Iterable[Sequence[float]]) -> str:
        places = " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)
        return f'<polyline class="{kind}" points="{places}"/>'

    def level(self, kind: str, share: float) -> str:
        return self.line(kind, [(self.across[0], share), (self.across[-1], share)])

    def svg(self, shapes: Iterable[str], across: str, up: str) -> str:
        left, right = (self.x(end) for end in self.across[[0, -1]])
        bottom, top = (self.y(end) for end in self.up[[0, -1]])
        grid = [
            f'<path class="grid" d="M{self.x(t)} {top}V{bottom}"/>'
            f'<text x="{self.x(t)}" y="{bottom + 20}" text-anchor="middle">{100 * t:g}%</text>'
            for t in self.across
        ] + [
            self.level("grid", t)
            + f'<text x="{left - 10}" y="{self.y(t) + 4}" text-anchor="end">{100 * t:g}%</text>'
            for t in self.up
        ]
        titles = (
            f'<text x="{(left + right) / 2}" y="{bottom + 45}" text-anchor="middle">{across}</text>'
            f'<text transform="translate(14 {(top + bottom) / 2}) rotate(-90)" '
            f'text-anchor="middle">{up}</text>'
        )
        return (
            f'<svg viewBox="0 0 {self.width} {self.height}" style="max-width:{self.width}px" '
            f'role="img" aria-label="{up}, against {across}">'
            f"{''.join([*grid, *shapes])}{titles}</svg>"
        )


def _dot(x: float, y: float, title: str = "", kind: str = "nsga2") -> str:
    tip = f"<title>{escape(title)}</title>" if title else ""
    if kind == "level-set":
        return f'<path class="level-set" d="M{x:.1f} {y - 6:.1f}l6 10h-12z">{tip}</path>'
    return f'<circle class="nsga2" cx="{x:.1f}" cy="{y:.1f}" r="4.5">{tip}</circle>'


def _key(x: int, kind: str, text: str) -> str:
    return f'<path class="{kind}" d="M{x} 15h24"/><text x="{x + 30}" y="20">{text}</text>'


def front_chart(manifest: Manifest) -> str:
    rates = np.array([(member.tpr, member.fpr) for member in manifest.members])
    across = _ticks(0, max(rates[:, 1].max(), 0.005))
    axes = _Axes(across, _ticks(min(manifest.min_tpr, rates[:, 0].min()) - 0.001, 1), 800, 440)
    shapes = [
        axes.level("floor", manifest.min_tpr),
        axes.line("hull", rates[convex_hull(rates), ::-1]),
    ]
    for member in manifest.members:
        x, y = axes.x(member.fpr), axes.y(member.tpr)
        tip = f"{member.id}: TPR {member.tpr:.2%}, FPR {member.fpr:.2%}"
        shapes.append(_dot(x, y, tip, member.method))
        if member.id == manifest.default:
            shapes.append(f'<circle class="default" cx="{x}" cy="{y}" r="10"/>')
    shapes += [
        _dot(80, 15) + '<text x="92" y="20">SVM (NSGA-II)</text>',
        _dot(225, 16, kind="level-set") + '<text x="237" y="20">level set</text>',
        '<circle class="default" cx="335" cy="15" r="8"/><text x="350" y="20">default</text>',
        _key(430, "hull", "convex hull"),
        _key(570, "floor", "TPR floor"),
    ]
    return axes.svg(shapes, "FPR: other ink accepted", "TPR: digits accepted")


def error_chart(found: Outcomes, point: Accepted, max_error: float | None) -> str:
    """The error among accepted values as the threshold falls, and the point that is in use."""
    order = np.argsort(-found.confidence, kind="stable")
    right = np.cumsum(found.right[order])
    ends = np.flatnonzero(np.diff(found.confidence[order], append=-np.inf))  # ties go together
    ends = ends[::-1][:: 1 + len(ends) // _MOST_POINTS][::-1]
    curve = np.column_stack([right[ends] / max(point.true, 1), 1 - right[ends] / (ends + 1)])
    # The far end of the curve is of no use to anyone, and would flatten the rest.
    top = min(1, max(1.5 * point.error_bound, 2 * (max_error or 0)))
    axes = _Axes(_ticks(0, 1), _ticks(0, top))
    beyond = np.flatnonzero(curve[:, 1] <= axes.up[-1])
    shapes = [axes.line("curve", curve[: beyond[-1] + 2 if len(beyond) else 0])]
    if max_error is not None:
        shapes += [axes.level("floor", max_error), _key(350, "floor", "target")]
    share, seen, bound = point.accepted_recall, point.error_seen, point.error_bound
    tip = f"{share:.1%} accepted, with an error of {percent(seen)}; at most {percent(bound)}"
    x = axes.x(share)
    shapes += [
        f'<path class="bound" d="M{x} {axes.y(seen)}V{axes.y(bound)}m-5 0h10"/>',
        _dot(x, axes.y(seen), tip),
        _dot(76, 15) + '<text x="88" y="20">this threshold</text>',
        _key(205, "bound", "upper bound"),
    ]
    return axes.svg(shapes, "Keyed values accepted, and right", "Wrong among the accepted")


def reliability_chart(bands: Sequence[Outcomes]) -> str:
    points = [(float(band.confidence.mean()), 1 - band.error) for band in bands]
    axes = _Axes(_ticks(0, 1), _ticks(0, 1))
    shapes = [axes.line("floor", [(0, 0), (1, 1)]), axes.line("curve", points)]
    for band, (said, right) in zip(bands, points, strict=True):
        tip = f"{len(band.right)} values, of confidence {said:.4f}: {right:.1%} are right"
        shapes.append(_dot(axes.x(said), axes.y(right), tip))
    return axes.svg([*shapes, _key(70, "floor", "a true probability")], "Confidence", "Right")
