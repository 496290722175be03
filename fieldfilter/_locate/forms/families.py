"""Forms that differ little. Where they differ is found once, so a page is compared only there."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import Features, mapped
from fieldfilter._locate.forms.index import FeatureIndex
from fieldfilter._locate.forms.printing import BOLD
from fieldfilter._locate.forms.registration import (
    Registration,
    correlation,
    landmarks_of,
    register,
    warp,
    windows,
)
from fieldfilter._locate.forms.template import Template, outside

_AKIN = 0.5  # of one form's landmarks are on the other
_APART = 7  # pixels of a thumbnail, between the places that are compared
_MAX_WINDOWS = 12_000  # over all members
_IDENTICAL, _NOISE = 0.93, 0.03  # in correlation
_PLAINLY_THERE = 0.8  # two hands are seldom so alike
_EQUAL = 1.3  # a ratio of what two members lack


class Family(NamedTuple):
    """Windows are level with the first member's thumbnail, which is `size`."""

    members: tuple[int, ...]  # places among the templates
    size: tuple[int, ...]
    homographies: np.ndarray  # (members, 3, 3) from the first's thumbnail to each one's
    points: np.ndarray  # (members, n, 2) where they differ, in each one's thumbnail
    windows: np.ndarray  # (members, n, side, side) what each has there

    def likest(self, member: int, found: Registration, page: Features) -> tuple[int, np.ndarray]:
        """Given how one member lies on a page: the member that it is, and that one's homography."""
        position = self.members.index(member)
        homography = found.homography @ self.homographies[position]
        best = position
        if self.points.size:
            seen = _level(page.thumbnail, homography, self.size)
            where = mapped(found.landed(self.points[position]), np.linalg.inv(homography))
            likeness = correlation(self.windows, windows(seen, where))
            highest = likeness.max(axis=0)
            lacking = ((highest > _PLAINLY_THERE) * (highest - likeness - _NOISE).clip(0) ** 2).sum(
                1
            )
            # A filled copy has ink that no page has, so that counts only between equals.
            surplus = (self.windows.max(axis=(2, 3)) > BOLD) * (1 - likeness)
            equals = np.flatnonzero(lacking <= _EQUAL * lacking.min() + _NOISE**2)
            best = equals[surplus[equals].sum(axis=1).argmin()]
        return self.members[best], homography @ np.linalg.inv(self.homographies[best])


def families_of(templates: Sequence[Template], index: FeatureIndex) -> list[Family]:
    """Those of two members or more."""
    kin: dict[int, dict[int, Registration]] = {}
    for place, template in enumerate(templates):
        features = template.features
        ranked = index.search(features, len(templates)) if kin else []
        for matches in [matches for matches in ranked if matches.reference in kin][:3]:
            first = templates[matches.reference]
            found = register(first.features, first.landmarks, features, matches)
            if found and found.found >= _AKIN:
                kin[matches.reference][place] = found
                break
        else:
            itself = Registration(np.eye(3), template.landmarks, 0 * template.landmarks, 1)
            kin[place] = {place: itself}
    return [_family(templates, members) for members in kin.values() if len(members) > 1]


def _family(templates: Sequence[Template], members: dict[int, Registration]) -> Family:
    thumbnails = [templates[member].features.thumbnail for member in members]
    size = thumbnails[0].shape[::-1]
    homographies = np.array([found.homography for found in members.values()])
    images = [_level(t, h, size) for t, h in zip(thumbnails, homographies, strict=True)]

    def windows_of(image: np.ndarray, found: Registration, points: np.ndarray) -> np.ndarray:
        return windows(image, mapped(found.landed(points), np.linalg.inv(found.homography)))

    first = templates[next(iter(members))]
    firsts = landmarks_of(images[0], 2000, _APART)
    places: dict[tuple[int, ...], tuple[int, np.ndarray]] = {}
    for image, found in list(zip(images, members.values(), strict=True))[1:]:
        points = np.vstack([firsts, landmarks_of(image, 2000, _APART)])
        points = outside(first.boxes, first.features, points)
        likeness = correlation(windows(images[0], points), windows_of(image, found, points))
        order = np.argsort(likeness, kind="stable")[: np.count_nonzero(likeness < _IDENTICAL)]
        for rank, point in enumerate(points[order]):
            cell = tuple((point // _APART).astype(int).tolist())
            if cell not in places or rank < places[cell][0]:
                places[cell] = rank, point
    # Each member's plainest differences first, so that one with few keeps them all.
    ranked = sorted(places.values(), key=lambda place: place[0])[: _MAX_WINDOWS // len(members)]
    points = np.array([point for _, point in ranked]).reshape(-1, 2)
    return Family(
        tuple(members),
        size,
        homographies,
        np.array([found.landed(points) for found in members.values()]),
        np.array([windows_of(i, f, points) for i, f in zip(images, members.values(), strict=True)]),
    )


def _level(thumbnail: np.ndarray, homography: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return np.asarray(cv2.GaussianBlur(warp(thumbnail, homography, size), (5, 5), 1))
