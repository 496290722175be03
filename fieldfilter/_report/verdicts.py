"""The report's first part: how much needs no person, at what error, and the worst errors."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import Acceptance, MoreDocuments
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.evaluate import problem_of
from fieldfilter._evaluate.risk import Outcomes
from fieldfilter._evaluate.thresholds import percent
from fieldfilter._report.charts import error_chart, reliability_chart
from fieldfilter._report.markup import paragraph, table
from fieldfilter._report.tables import acceptance_lines, acceptance_rows

_BANDS = 0.5, 0.7, 0.9, 0.97, 0.99, 0.999  # finer towards 1, where thresholds fall


class WorstError(NamedTuple):
    place: str
    name: str
    read: str
    keyed: str
    confidence: float
    accepted: bool
    crop: bytes | None  # a PNG


class ReviewSummary(NamedTuple):
    remarks: Sequence[str]  # why that member, or why none was chosen
    acceptance: Acceptance
    more_documents: MoreDocuments | None
    found: Outcomes  # by that member; its fields are those of `acceptance`, in order
    worst: Sequence[WorstError]


def review_summary(
    selection: Selection, worst: Sequence[WorstError], failure: FieldFilterError | None = None
) -> ReviewSummary:
    """`failure` is why the selection does not take effect, if it does not."""
    member, ids = selection.member, selection.trial.pool.ids
    remarks = [f"Nothing was chosen: {failure}."] if failure else []
    remarks.append(f"This is {member}: {selection.reason}.")
    outcomes = problem_of(selection.tallies, len(ids)).outcomes
    found = outcomes.where(outcomes.member == ids.index(member))
    return ReviewSummary(remarks, selection.acceptance, selection.more_documents, found, worst)


def review_section(summary: ReviewSummary) -> list[str]:
    seen, found = summary.acceptance, summary.found
    headlines = {
        "of the keyed values accepted, and right": f"{seen.accepted_recall:.1%}",
        f"of the accepted wrong; at most {percent(seen.error_bound)}": percent(seen.error_seen),
        "of the documents need no person": f"{seen.unattended / max(seen.documents, 1):.1%}",
    }
    charts = (
        f"<figure><figcaption><b>{escape(name)}</b></figcaption>"
        f"{error_chart(found.where(found.field == column), point, seen.max_error)}</figure>"
        for column, (name, point) in enumerate(seen.fields.items())
    )
    lines = acceptance_lines(seen, summary.more_documents)
    warning = [] if seen.has_a_fair_bound else [f"<p><b>{escape(lines.pop(0))}</b></p>"]
    return [
        "<h2>Accepted, or for review</h2>",
        *warning,
        '<div class="row">',
        *(f'<p class="headline"><b>{figure}</b>{of}</p>' for of, figure in headlines.items()),
        "</div>",
        *map(paragraph, (*summary.remarks, " ".join(lines))),
        table(acceptance_rows(seen)),
        "<h3>Error against the accepted share</h3>",
        f'<div class="row">{"".join(charts)}</div>',
        *_reliability(found),
        *_worst(summary.worst),
    ]


def _reliability(found: Outcomes) -> list[str]:
    band = np.searchsorted(_BANDS, found.confidence, side="right")
    edges = 0, *_BANDS, 1
    bands = {f"{edges[i]:g} to {edges[i + 1]:g}": found.where(band == i) for i in np.unique(band)}
    if not bands:
        return []
    rows = [["confidence", "values", "wrong, as foretold", "wrong"]] + [
        [name, str(len(own.right)), f"{np.sum(1 - own.confidence):.1f}", str(np.sum(~own.right))]
        for name, own in bands.items()
    ]
    gap = sum(abs(np.sum(own.confidence - own.right)) for own in bands.values()) / len(found.right)
    return [
        "<h3>Is confidence a probability here?</h3>",
        paragraph(f"Over these bands, the expected calibration error is {gap:.3f}."),
        f'<div class="row"><figure>{reliability_chart(list(bands.values()))}</figure>'
        f"{table(rows)}</div>",
    ]


def _worst(errors: Sequence[WorstError]) -> list[str]:
    if not errors:
        return []
    return [
        "<h3>The worst errors</h3>",
        paragraph(
            "The wrong values of highest confidence. Some may be mistakes in the keying. Where "
            "keyed values have no boxes, the one shown is the most alike of those that were missed."
        ),
        f'<div class="errors">{"".join(map(_card, errors))}</div>',
    ]


def _card(error: WorstError) -> str:
    picture = ""
    if error.crop:
        source = f"data:image/png;base64,{base64.b64encode(error.crop).decode()}"
        picture = f'<img src="{source}" alt="The ink that was read as {escape(error.read)}">'
    keyed = f"keyed <b>{escape(error.keyed)}</b>" if error.keyed else "nothing keyed"
    verdict = "accepted" if error.accepted else "for review"
    return (
        f"<figure>{picture}<figcaption>Read <b>{escape(error.read)}</b>, {keyed}<br>"
        f"<small>{escape(error.name)}, confidence {error.confidence:.4f}, {verdict}<br>"
        f"{escape(error.place)}</small></figcaption></figure>"
    )
