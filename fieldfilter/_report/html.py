"""A pool's report: one HTML page that needs no script, font or network."""

import math
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from fieldfilter._pool.manifest import Manifest
from fieldfilter._pool.pool import Pool
from fieldfilter._report.tables import context_rows, field_rows, member_rows
from fieldfilter._selection.evaluate import Evaluation
from fieldfilter._selection.roc import convex_hull

_STYLE = """
:root { color-scheme: light dark; --svm: #2f7ed8; --level: #e07b1a; --faint: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; text-align: right; border-bottom: 1px solid var(--faint); }
td { white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
tr.marked { font-weight: 600; background: #2f7ed822; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; margin: 0; }
dt { opacity: .7; } dd { margin: 0; overflow-wrap: anywhere; }
svg { width: 100%; max-width: 50rem; font-size: 13px; fill: currentColor; }
.grid { stroke: var(--faint); } .floor { stroke: #d33; stroke-dasharray: 6 4; }
.hull, .default { fill: none; stroke: currentColor; }
.nsga2 { fill: var(--svm); } .level-set { fill: var(--level); }
"""
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 770, 45, 385


def pool_report(
    pool: Pool, evaluation: Evaluation | None = None, chosen: str | None = None
) -> bytes:
    manifest = pool.manifest
    parts = [
        f"<h1>Pool {pool.fingerprint}</h1>",
        f"<p>{len(manifest.members)} members with TPR at least {manifest.min_tpr:.1%} on the "
        f"validation pages. The default is <b>{escape(manifest.default)}</b>.</p>",
        "<h2>The front</h2>",
        _plot(manifest),
    ]
    if evaluation:
        parts += [
            "<h2>In context</h2>",
            f"<p>The whole pipeline on {evaluation.pages} pages, with 95% intervals. "
            "Regions and time are per page.</p>",
            _table(context_rows(pool, evaluation, chosen), marks=True),
        ]
        if chosen:
            parts += [
                f"<h3>Fields of {escape(chosen)}</h3>",
                _table(field_rows(evaluation[chosen])),
            ]
    parts += [
        "<h2>Members</h2>",
        "<p>TPR is the share of digits accepted, FPR that of other ink, and whole the share of "
        "numbers with no digit rejected. Fresh writers took no part in training or in the search."
        "</p>",
        _table(member_rows(pool), marks=True),
        "<h2>Trained on</h2>",
        _facts(manifest.training),
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>fieldfilter pool {pool.fingerprint}</title><style>{_STYLE}</style>\n"
        + "\n".join(parts)
        + "</html>\n"
    ).encode(errors="replace")


def _table(rows: Sequence[Sequence[str]], marks: bool = False) -> str:
    header, *body = rows
    lines = ["<tr>" + "".join(f"<th>{escape(cell)}</th>" for cell in header) + "</tr>"]
    for row in body:
        cells = "".join(f"<td>{escape(cell)}</td>" for cell in row)
        lines.append(
            f'<tr class="marked">{cells}</tr>' if marks and row[-1] else f"<tr>{cells}</tr>"
        )
    return f'<div class="scroll"><table>{"".join(lines)}</table></div>'


def _facts(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_facts, value)) or "none"
    if not isinstance(value, dict):
        return "none" if value is None else escape(str(value))
    items = (
        f"<dt>{escape(k.replace('_', ' '))}</dt><dd>{_facts(v)}</dd>" for k, v in value.items()
    )
    return f"<dl>{''.join(items)}</dl>"


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values from just under `low` to just over `high`."""
    rough = max(high - low, 0.005) / 6
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * 0.999)
    last = math.ceil(high / step - 1e-9)
    return np.arange(min(math.floor(low / step + 1e-9), last - 1), last + 1) * step


def _marker(method: str, x: float, y: float, title: str = "") -> str:
    tip = f"<title>{escape(title)}</title>" if title else ""
    if method == "level-set":
        return f'<path class="level-set" d="M{x:.1f} {y - 6:.1f}l6 10h-12z">{tip}</path>'
    return f'<circle class="nsga2" cx="{x:.1f}" cy="{y:.1f}" r="4.5">{tip}</circle>'


def _plot(manifest: Manifest) -> str:
    rates = np.array([(member.tpr, member.fpr) for member in manifest.members])
    across = _ticks(0, max(rates[:, 1].max(), 0.005))
    up = _ticks(min(manifest.min_tpr, rates[:, 0].min()) - 0.001, 1)

    def x(fpr: float) -> float:
        return round(float(np.interp(fpr, across[[0, -1]], [_LEFT, _RIGHT])), 1)

    def y(tpr: float) -> float:
        return round(float(np.interp(tpr, up[[0, -1]], [_BOTTOM, _TOP])), 1)

    shapes = [
        f'<path class="grid" d="M{x(t)} {_TOP}V{_BOTTOM}"/>'
        f'<text x="{x(t)}" y="{_BOTTOM + 20}" text-anchor="middle">{100 * t:g}%</text>'
        for t in across
    ] + [
        f'<path class="grid" d="M{_LEFT} {y(t)}H{_RIGHT}"/>'
        f'<text x="{_LEFT - 10}" y="{y(t) + 4}" text-anchor="end">{100 * t:g}%</text>'
        for t in up
    ]
    hull = " ".join(f"{x(fpr)},{y(tpr)}" for tpr, fpr in rates[convex_hull(rates)])
    shapes += [
        f'<path class="floor" d="M{_LEFT} {y(manifest.min_tpr)}H{_RIGHT}"/>',
        f'<polyline class="hull" points="{hull}"/>',
    ]
    for member in manifest.members:
        at = x(member.fpr), y(member.tpr)
        tip = f"{member.id}: TPR {member.tpr:.2%}, FPR {member.fpr:.2%}"
        shapes.append(_marker(member.method, *at, tip))
        if member.id == manifest.default:
            shapes.append(f'<circle class="default" cx="{at[0]}" cy="{at[1]}" r="10"/>')
    shapes += [
        _marker("nsga2", 80, 15) + '<text x="92" y="20">SVM (NSGA-II)</text>',
        _marker("level-set", 225, 16) + '<text x="237" y="20">level set</text>',
        '<circle class="default" cx="335" cy="15" r="8"/><text x="350" y="20">default</text>',
        '<path class="hull" d="M430 15h24"/><text x="460" y="20">convex hull</text>',
        '<path class="floor" d="M570 15h24"/><text x="600" y="20">TPR floor</text>',
        '<text x="420" y="430" text-anchor="middle">FPR: other ink accepted</text>',
        '<text transform="translate(14 215) rotate(-90)" text-anchor="middle">'
        "TPR: digits accepted</text>",
    ]
    label = "Each member's TPR against its FPR on the validation pages"
    return f'<svg viewBox="0 0 800 440" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
