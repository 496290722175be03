"""The forms that are known, and which of them a page is."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._locate.forms.families import families_of
from fieldfilter._locate.forms.features import Features, features_of, mapped
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.index import FeatureIndex
from fieldfilter._locate.forms.placement import Placement, place_zones
from fieldfilter._locate.forms.registration import Registration, refine, register
from fieldfilter._locate.forms.template import Template, load_template
from fieldfilter._types import Page

_MAX_CANDIDATES = 4
_NEGATIVE = 80  # a page whose ground is darker may be light print on dark
_RIVAL_VOTES = 0.7  # of the best form's
# Shares of a form's landmarks. A letter on the same letterhead has a few of them.
_SURELY_THE_FORM, _PERHAPS_THE_FORM = 0.45, 0.25


class KnownForms:
    """Loads and checks forms. It never changes afterwards, so threads may share it."""

    def __init__(self, forms: Iterable[Form], spares: Iterable[Template] = ()) -> None:
        """A form that one of `spares` was loaded from is not loaded again."""
        loaded = list(spares)
        self.templates = tuple(
            next((spare for spare in loaded if spare.form == form), None) or load_template(form)
            for form in forms
        )
        _refuse_doubles(self.templates)
        references = [template.features for template in self.templates]
        self._index = FeatureIndex(references) if references else None
        families = families_of(self.templates, self._index) if self._index else []
        self._families = {member: family for family in families for member in family.members}

    def __iter__(self) -> Iterator[Form]:
        return (template.form for template in self.templates)

    def __len__(self) -> int:
        return len(self.templates)

    def place(self, page: Page) -> Placement | None:
        """The form that `page` is, with its zones as they landed; None for any other page."""
        if self._index is None:
            return None
        features = features_of(page)
        candidates = list(self._candidates(self._index, features))
        if not candidates and np.median(page.image[::16, ::16]) < _NEGATIVE:
            features = features_of(page, inverted=True)
            candidates = list(self._candidates(self._index, features))
        if not candidates:
            return None
        # Of forms that share a part, the one with most print on the page.
        template, registration = max(candidates, key=lambda c: c[1].found * len(c[1].landmarks))
        placement = place_zones(template, page, features, registration)
        sure = registration.found >= _SURELY_THE_FORM
        if not sure and not any(zone.fits for zone in placement.zones):
            return None
        rest = _beyond(features, mapped(template.features.points, registration.homography))
        second = self._candidates(self._index, rest)
        return placement._replace(twice=any(r.found >= _SURELY_THE_FORM for _, r in second))

    def _candidates(
        self, index: FeatureIndex, page: Features
    ) -> Iterator[tuple[Template, Registration]]:
        settled: set[int] = set()
        ranked = index.search(page, _MAX_CANDIDATES)
        for matches in ranked:
            if matches.reference in settled or matches.votes < _RIVAL_VOTES * ranked[0].votes:
                continue
            template = self.templates[matches.reference]
            found = register(template.features, template.landmarks, page, matches)
            if found and (family := self._families.get(matches.reference)):
                settled.update(family.members)
                likest, homography = family.likest(matches.reference, found, page)
                if likest != matches.reference:
                    template = self.templates[likest]
                    found = refine(template.features, template.landmarks, page, homography)
            if found and found.found >= _PERHAPS_THE_FORM:
                yield template, found


def _beyond(page: Features, taken: np.ndarray) -> Features:
    """The page without all that lies within the hull of the points `taken`."""
    free = np.ones_like(page.thumbnail)
    cv2.fillConvexPoly(free, cv2.convexHull(taken.astype(np.int32)), 0)
    columns, rows = np.minimum(page.points, np.subtract(free.shape[::-1], 1)).astype(int).T
    return page._replace(thumbnail=page.thumbnail * free).only(free[rows, columns] > 0)


def _refuse_doubles(templates: tuple[Template, ...]) -> None:
    names: set[str] = set()
    images: dict[bytes, str] = {}
    for template in templates:
        name = template.form.name
        if name in names:
            raise FieldFilterError(f"two forms are named {name!r}")
        names.add(name)
        first = images.setdefault(template.features.thumbnail.tobytes(), name)
        if first != name:
            raise FieldFilterError(
                f"forms {first!r} and {name!r} have the same image, so no page could be told to "
                "be one of them; put their zones in one form"
            )
