"""A form, loaded and checked: its features, and its print round each zone."""

import logging
from collections.abc import Mapping
from contextlib import closing
from numbers import Real
from typing import NamedTuple, cast

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import each_page
from fieldfilter._locate.forms.features import Features, features_of, mapped
from fieldfilter._locate.forms.fit import Frame, frame_of
from fieldfilter._locate.forms.form import Form, boxes_of
from fieldfilter._locate.forms.labelling import Wording, wording_of
from fieldfilter._locate.forms.registration import landmarks_of
from fieldfilter._types import Box, Page, enclose

log = logging.getLogger("fieldfilter")

MAX_ZONES = 500
_MIN_SIDE = 8  # pixels of a zone
_MIN_LANDMARKS = 20


class Template(NamedTuple):
    form: Form
    image: Page
    features: Features
    landmarks: np.ndarray  # (n, 2) in the thumbnail, outside the zones
    anchors: np.ndarray  # those, and the corners of the zones' frames
    wording: Wording
    boxes: list[Box]  # with `frames`, one for each zone
    frames: list[Frame]


def image_of(form: Form) -> Page:
    """The page in whose pixels the zones are given."""
    with closing(each_page(form.image)) as pages:
        page = next(pages)
        if not isinstance(page, Page):
            raise FieldFilterError(f"form {form.name!r}: {page}")
        if next(pages, None):
            log.warning(
                "form %r: %s has several pages, and only the first is the form; save each other "
                "page to a file, as a form of its own",
                form.name,
                page.source or "its image",
            )
    return page


def load_template(form: Form) -> Template:
    if not isinstance(form, Form):
        raise FieldFilterError(f"a form must be a Form, not {type(form).__name__}")
    if not isinstance(form.name, str) or not form.name.strip():
        raise FieldFilterError(f"a form needs a name, not {form.name!r}")
    page = image_of(form)
    try:
        boxes = _checked_zones(form, page)
        features = features_of(page, reference=True)
        landmarks = outside(boxes, features, landmarks_of(features.thumbnail))
        if len(landmarks) < _MIN_LANDMARKS:
            raise FieldFilterError(
                "too little is printed outside the zones to know the form by; give an image of "
                "the whole page"
            )
    except FieldFilterError as error:
        source = page.source or "its image"
        raise FieldFilterError(f"form {form.name!r}: {source}: {error}") from error

    scale = np.tile(features.to_page.diagonal()[:2], 2)
    frames = [
        frame_of(features.thumbnail, box / scale, zone.option is not None)
        for zone, box in zip(boxes_of(form), boxes, strict=True)
    ]
    anchors = np.vstack([landmarks, *(frame.corners for frame in frames)]).astype(np.float32)
    return Template(
        form, page, features, landmarks, anchors, wording_of(page, boxes), boxes, frames
    )


def outside(boxes: list[Box], features: Features, points: np.ndarray) -> np.ndarray:
    """Those `points` of a form's thumbnail that lie in none of the `boxes` of its image."""
    edges = np.array(boxes)
    offsets = mapped(points, features.to_page)[:, None] - edges[:, :2]
    return np.asarray(points[~((offsets >= 0) & (offsets < edges[:, 2:])).all(axis=2).any(axis=1)])


def _checked_zones(form: Form, page: Page) -> list[Box]:
    if not isinstance(form.zones, Mapping) or not form.zones or {} in form.zones.values():
        raise FieldFilterError("it needs zones: for each field or option, x, y, width and height")
    zones = boxes_of(form)
    if len(zones) > MAX_ZONES:
        raise FieldFilterError(f"it has {len(zones):,} zones, and the limit is {MAX_ZONES}")
    for zone in zones:
        _check_box(zone.name, zone.box, page)
    starts, sizes = np.hsplit(np.array([zone.box for zone in zones], float), 2)
    ends, areas = starts + sizes, sizes.prod(axis=1)
    shared = (np.minimum(ends, ends[:, None]) - np.maximum(starts, starts[:, None])).clip(0)
    for a, b in np.argwhere(np.triu(shared.prod(axis=2) > np.minimum.outer(areas, areas) / 2, 1)):
        raise FieldFilterError(
            f"zones {zones[a].name!r} and {zones[b].name!r} cover the same place; a zone is x, y, "
            "width and height, and holds one field"
        )
    return [enclose([zone.box]) for zone in zones]


def _check_box(name: str, box: object, page: Page) -> None:
    if not (isinstance(box, tuple) and len(box) == 4 and all(map(_is_number, box))):
        raise FieldFilterError(f"zone {name!r} must be four numbers: x, y, width and height")
    x, y, width, height = box
    if min(width, height) < _MIN_SIDE:
        raise FieldFilterError(
            f"zone {name!r} is {width:g} × {height:g}; give x, y, width and height in pixels, "
            f"with at least {_MIN_SIDE} a side"
        )
    slack = min(width, height) / 4  # a zone at the edge is drawn roughly too
    if max(-x, -y, x + width - page.width, y + height - page.height) > slack:
        raise FieldFilterError(
            f"zone {name!r} reaches outside the image, which is {page.width} × {page.height} "
            "pixels; a zone is x, y, width and height, not two corners"
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(cast(int, value)) < 2**31
