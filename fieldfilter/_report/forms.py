"""A report's section on known forms: each one's image under a grid, with its zones."""

import base64
from collections.abc import Iterable
from html import escape

import cv2

from fieldfilter._locate.forms.form import Form, boxes_of
from fieldfilter._locate.forms.template import image_of
from fieldfilter._report.markup import table
from fieldfilter._segment.scaling import rescale
from fieldfilter._types import Page

_LONGEST_SIDE = 1600  # pixels of a picture
_GRID_STEPS = 10, 20, 50, 100, 200, 500, 1000, 2000
_MOST_GRID_LINES = 20
_ZONE, _GRID = "#c21807", "#2f7ed8"


def forms_section(forms: Iterable[Form]) -> list[str]:
    parts = []
    for form in forms:
        page = image_of(form)
        rows = [[zone.name, *(f"{value:g}" for value in zone.box)] for zone in boxes_of(form)]
        parts += [
            f"<h2>Form {escape(form.name)}</h2>",
            f"<p>{escape(page.source or 'Its image')} is {page.width} × {page.height} pixels. "
            "Zones are given in those, as the grid counts them.</p>",
            _picture(form, page),
            table([["Zone", "x", "y", "Width", "Height"], *rows]),
        ]
    return parts


def _picture(form: Form, page: Page) -> str:
    width, height, aspect = page.width, page.height * page.pixel_aspect, page.pixel_aspect
    zoom = min(1, _LONGEST_SIDE / max(width, height))
    jpeg = cv2.imencode(".jpg", rescale(page.image, zoom, zoom), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    size = width / 70  # of the type
    parts = [
        f'<image width="{width}" height="{height:g}" preserveAspectRatio="none" '
        f'href="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"/>'
    ]
    step = next((s for s in _GRID_STEPS if width / s <= _MOST_GRID_LINES), _GRID_STEPS[-1])
    grid = f'stroke="{_GRID}" stroke-opacity=".3" stroke-width="{size / 14:g}"'
    for x in range(0, page.width, step):
        parts.append(f'<path d="M{x} 0V{height:g}" {grid}/>')
        parts.append(f'<text x="{x}" y="{-size / 2:g}" text-anchor="middle">{x}</text>')
    for row in range(0, page.height, step):
        y = row * aspect
        parts.append(f'<path d="M0 {y:g}H{width}" {grid}/>')
        parts.append(f'<text x="{-size / 2:g}" y="{y + size / 3:g}" text-anchor="end">{row}</text>')
    for field, zone in ((given.name, given.box) for given in boxes_of(form)):
        left, top, across, down = zone[0], zone[1] * aspect, zone[2], zone[3] * aspect
        # Inside its zone and no wider, a name cannot run into another.
        own = min(1.2 * size, 0.6 * down, 1.5 * across / max(len(field), 1))
        parts += [
            f'<rect x="{left:g}" y="{top:g}" width="{across:g}" height="{down:g}" fill="{_ZONE}" '
            f'fill-opacity=".12" stroke="{_ZONE}" stroke-width="{size / 7:g}">'
            f"<title>{escape(field)}: {', '.join(f'{value:g}' for value in zone)}</title></rect>",
            f'<text x="{left + own / 4:g}" y="{top + own:g}" font-size="{own:g}" fill="{_ZONE}" '
            f'stroke="#fff" stroke-width="{own / 5:g}" paint-order="stroke" font-weight="600">'
            f"{escape(field)}</text>",
        ]
    view = f"{-4 * size:g} {-2 * size:g} {width + 5 * size:g} {height + 3 * size:g}"
    return (
        f'<svg viewBox="{view}" role="img" aria-label="{escape(form.name)}">'
        f'<g font-size="{size:g}">{"".join(parts)}</g></svg>'
    )
