"""Land a form's zones on a page, and check that the print round each one fits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import Features, corners_of, mapped
from fieldfilter._locate.forms.fit import CONTEXT, same_wording
from fieldfilter._locate.forms.form import boxes_of
from fieldfilter._locate.forms.labelling import with_label
from fieldfilter._locate.forms.registration import Registration, tighten, warp
from fieldfilter._locate.forms.template import Template
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._types import Page, Zone

_FAINT = 0.08 * INK_LEVEL


class Placement(NamedTuple):
    """A known form on a page."""

    form: str
    zones: tuple[Zone, ...]
    image: Page  # the form's
    inverted: bool  # whether the page is light on dark
    twice: bool = False  # whether the sheet has a second form beside this one


def place_zones(
    template: Template, page: Page, features: Features, rough: Registration
) -> Placement:
    found = tighten(rough, template.features, template.anchors, features)
    wording, from_form = template.wording, np.linalg.inv(template.features.to_page)

    def landed(boxes: Iterable[Sequence[float]]) -> np.ndarray:
        """The corners (n, 4, 2) on the page of `boxes` of the form's image."""
        corners = mapped(np.reshape([corners_of(*box) for box in boxes], (-1, 2)), from_form)
        return mapped(found.landed(corners), features.to_page).reshape(-1, 4, 2)

    def view(corners: np.ndarray, height: int, width: int) -> np.ndarray:
        inner = corners_of(CONTEXT, CONTEXT, width, height)
        matrix = cv2.getPerspectiveTransform(inner.astype("f4"), corners.astype("f4"))
        grey = warp(page.image, matrix, (width + 2 * CONTEXT, height + 2 * CONTEXT))
        return cv2.bitwise_not(grey) if features.inverted else grey

    words = {i: word for i, word in enumerate(landed(wording.boxes)) if _is_on(page, word)}
    worded = same_wording(wording, {i: view(words[i], *wording.inks[i].shape) for i in words})
    # What is off the page counts as inked, since a frame may be cut where its zone is not.
    inked = np.pad(
        cv2.dilate(features.thumbnail, None, iterations=2) > _FAINT, 1, constant_values=1
    )
    zones = []
    for i, (field, option, _) in enumerate(boxes_of(template.form)):
        box, frame = template.boxes[i], template.frames[i]
        core = np.add(box, min(box[2:]) / 3 * np.array([1, 1, -2, -2]))
        corners, core, shown = landed(
            [box, core, with_label(box, wording.boxes[wording.labels[i]])]
        )
        x, y = found.landed(frame.points).round().astype(int).T + 1
        has_frame = frame.is_kept(inked[y.clip(0, len(inked) - 1), x.clip(0, inked.shape[1] - 1)])
        fits = worded[i] and has_frame and _is_on(page, core)
        zones.append(Zone(field, corners + 0.5, fits, shown + 0.5, box, option))
    return Placement(template.form.name, tuple(zones), template.image, features.inverted)


def _is_on(page: Page, corners: np.ndarray) -> bool:
    return bool(((corners > -1) & (corners < (page.width, page.height))).all())
