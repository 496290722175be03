"""A pool's report: one HTML page that needs no script, font or network."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Any

import cv2

from fieldfilter._evaluate.evaluate import Evaluation
from fieldfilter._evaluate.statements import percent
from fieldfilter._locate.forms.form import Form, boxes_of
from fieldfilter._locate.forms.template import image_of
from fieldfilter._pool.pool import Pool
from fieldfilter._report import charts, tables
from fieldfilter._report.verdicts import ReviewSummary
from fieldfilter._segment.scaling import rescale

_MAX_SIDE = 1600  # pixels of a form's picture
_GRID_STEPS = 10, 20, 50, 100, 200, 500, 1000, 2000
_MAX_GRID_LINES = 20


def pool_report(
    pool: Pool,
    evaluation: Evaluation | None = None,
    chosen: str | None = None,
    summary: ReviewSummary | None = None,
    forms: Iterable[Form] = (),
    learnt: Sequence[str | tables.Rows] = (),
    uses_members: bool = True,
) -> bytes:
    """`learnt` holds paragraphs and tables. Without `uses_members`, the members are left out."""
    import jinja2  # slow to load

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"percent": percent, "base64": lambda data: b64encode(data).decode()}
    templates.globals |= {name: getattr(charts, name) for name in charts.__all__}
    page = templates.get_template("report.html").render(
        pool=pool,
        evaluation=evaluation,
        chosen=chosen,
        summary=summary,
        forms=map(_picture, forms),
        learnt=learnt,
        uses_members=uses_members,
        tables=tables,
    )
    return page.encode(errors="replace")


def _picture(form: Form) -> dict[str, Any]:
    page, zones = image_of(form), boxes_of(form)
    zoom = min(1, _MAX_SIDE / max(page.width, page.height * page.pixel_aspect))
    jpeg = cv2.imencode(".jpg", rescale(page.image, zoom, zoom), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    step = next(step for step in _GRID_STEPS if page.width / step <= _MAX_GRID_LINES)
    rows = [["Zone", "x", "y", "Width", "Height"]]
    rows += ([zone.name, *(f"{value:g}" for value in zone.box)] for zone in zones)
    return dict(name=form.name, page=page, zones=zones, jpeg=jpeg, grid_step=step, rows=rows)  # noqa: C408
