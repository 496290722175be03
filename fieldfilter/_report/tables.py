"""The tables that the terminal and the HTML report share. Headers come first."""

from fieldfilter._evaluate.evaluate import Evaluation, MemberScores, Scores
from fieldfilter._evaluate.statements import Acceptance, Accepted
from fieldfilter._pool.pool import Pool

Rows = list[list[str]]


def member_rows(pool: Pool) -> Rows:
    fresh_titles = "fresh TPR", "at least", "fresh FPR", "fresh whole"
    rows = [["member", "method", "TPR", "FPR", "whole", *fresh_titles, ""]]
    for member in pool.manifest.members:
        fresh = member.fresh
        rates = [member.tpr, member.fpr, member.numbers_whole]
        rates += [fresh.tpr, fresh.tpr_lower, fresh.fpr, fresh.numbers_whole] if fresh else []
        cells = [f"{rate:.2%}" for rate in rates] + ["-"] * (7 - len(rates))
        mark = "default" if member.id == pool.manifest.default else ""
        rows.append([member.id, member.method, *cells, mark])
    return rows


def context_rows(pool: Pool, evaluation: Evaluation, chosen: str | None) -> Rows:
    tprs = {member.id: f"{member.tpr:.2%}" for member in pool.manifest.members}
    rows = [["member", "TPR", "recall", "precision", "F1", "regions", "reader ms", ""]]
    for row in evaluation:
        costs = f"{row.regions_per_page:.1f}", f"{1000 * row.reader_seconds_per_page:.0f}"
        mark = "chosen" if row.member == chosen else ""
        rows.append([row.member, tprs.get(row.member, "-"), *_measures(row), *costs, mark])
    return rows


def field_rows(member: MemberScores) -> Rows:
    return [
        ["field", "true", "found", "recall", "precision", "F1"],
        *([name, str(s.true), str(s.found), *_measures(s)] for name, s in member.fields.items()),
    ]


def acceptance_rows(seen: Acceptance) -> Rows:
    def row(name: str, threshold: float | None, counted: Accepted) -> list[str]:
        counts = map(str, (counted.true, counted.accepted, counted.wrong))
        errors = (f"{error:.2%}" for error in (counted.error_seen, counted.error_bound))
        shown = "-" if threshold is None else f"{threshold:.9g}"
        return [name, shown, *counts, f"{counted.accepted_recall:.1%}", *errors]

    header = "field,min_confidence,true,accepted,wrong,accepted recall,error seen,at most"
    rows = [row(name, counted.min_confidence, counted) for name, counted in seen.fields.items()]
    return [header.split(","), *rows, *[row("all", None, seen)] * (len(rows) > 1)]


def _measures(scores: Scores) -> list[str]:
    return [
        f"{getattr(scores, name):.3f} ({low:.2f}-{high:.2f})"
        for name, (low, high) in scores.intervals.items()
    ]
