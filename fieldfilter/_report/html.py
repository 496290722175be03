"""A pool's report: one HTML page that needs no script, font or network."""

from collections.abc import Sequence
from html import escape

from fieldfilter._evaluate.evaluate import Evaluation
from fieldfilter._pool.pool import Pool
from fieldfilter._report.charts import front_chart
from fieldfilter._report.markup import facts, table
from fieldfilter._report.tables import context_rows, field_rows, member_rows
from fieldfilter._report.verdicts import ReviewSummary, review_section

_HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>fieldfilter pool '
)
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
svg { width: 100%; font-size: 13px; fill: currentColor; }
.grid, .floor { fill: none; }
.grid { stroke: var(--faint); } .floor { stroke: #d33; stroke-dasharray: 6 4; }
.hull, .default { fill: none; stroke: currentColor; }
.nsga2 { fill: var(--svm); } .level-set { fill: var(--level); }
.curve { fill: none; stroke: var(--svm); stroke-width: 1.5; }
.bound { fill: none; stroke: var(--level); stroke-width: 2; }
.row { display: flex; flex-wrap: wrap; gap: 0 2rem; align-items: center; }
figure { margin: .5rem 0; } .row figure { flex: 0 1 480px; }
.headline { margin: .5rem 0; } .headline b { display: block; font-size: 2.2rem; line-height: 1.2; }
.errors { display: grid; grid-template-columns: repeat(auto-fill, minmax(14rem, 1fr)); gap: 1rem; }
.errors figure { overflow-wrap: anywhere; }
.errors img { width: 100%; height: 5.5rem; object-fit: contain; object-position: left; }
"""


def pool_report(
    pool: Pool,
    evaluation: Evaluation | None = None,
    chosen: str | None = None,
    summary: ReviewSummary | None = None,
    sections: Sequence[str] = (),
) -> bytes:
    """`sections` are ready HTML."""
    manifest = pool.manifest
    parts = [
        f"<h1>Pool {pool.fingerprint}</h1>",
        f"<p>{len(manifest.members)} members with TPR at least {manifest.min_tpr:.1%} on the "
        f"validation pages. The default is <b>{escape(manifest.default)}</b>.</p>",
        *sections,
        *(review_section(summary) if summary else ()),
    ]
    if evaluation:
        parts += [
            "<h2>In context</h2>",
            f"<p>The whole pipeline on {evaluation.pages} pages, with 95% intervals. "
            "Regions and time are per page.</p>",
            table(context_rows(pool, evaluation, chosen), marks=True),
        ]
        if chosen:
            parts += [
                f"<h3>Fields of {escape(chosen)}</h3>",
                table(field_rows(evaluation[chosen])),
            ]
    parts += [
        "<h2>The front</h2>",
        front_chart(manifest),
        "<h2>Members</h2>",
        "<p>TPR is the share of digits accepted, FPR that of other ink, and whole the share of "
        "numbers with no digit rejected. Fresh writers took no part in training or in the search."
        "</p>",
        table(member_rows(pool), marks=True),
        "<h2>Trained on</h2>",
        facts(manifest.training),
    ]
    page = f"{_HEAD}{pool.fingerprint}</title><style>{_STYLE}</style>\n" + "\n".join(parts)
    return f"{page}</html>\n".encode(errors="replace")


def is_report(content: bytes) -> bool:
    return content.startswith(_HEAD.encode())
