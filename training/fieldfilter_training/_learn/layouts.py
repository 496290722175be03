"""Find the printed layouts that recur among pages, and lay each one's pages on each other."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._io.pages.read import page_at
from fieldfilter._locate.forms.features import Features, corners_of, features_of, mapped, scaling
from fieldfilter._locate.forms.index import FeatureIndex, Matches
from fieldfilter._locate.forms.registration import Registration, landmarks_of, register, warp
from fieldfilter._pool.detector import Detector
from fieldfilter._segment.paper import measure_darkness
from fieldfilter._types import Page
from fieldfilter_training._job.job import Job
from fieldfilter_training._learn.blank import blank_of

MIN_PAGES = 5
_MIN_FOR_A_DRAFT, _MAX_FOR_A_DRAFT = 3, 9
_MIN_VOTES = 25  # unrelated pages seldom have as many matches that agree on a pose
# Shares of a reference's landmarks. Those of a filled copy include its own writing.
_LIKE_A_COPY, _LIKE_A_BLANK = 0.25, 0.55
_AS_LIKE = 0.1
_INDEXED_AT_ONCE = 64
_MAX_PIXELS = 4_000_000  # of a form's image: a letter at 200 dpi
_MESH = 14  # cells along a sheet's longer side, over which paper is taken to be flat


class PageId(NamedTuple):
    path: str
    number: int
    document: str

    def read(self) -> Page:
        return page_at(self.path, self.number)


class LayoutImage:
    """An upright image of a layout, on which its pages are laid."""

    def __init__(self, grey: np.ndarray) -> None:
        self.grey = grey
        self.features = features_of(Page(grey), reference=True)
        self._landmarks = landmarks_of(self.features.thumbnail)

    @cached_property
    def _index(self) -> FeatureIndex:
        return FeatureIndex([self.features])

    def matches(self, page: Features) -> Matches:
        return self._index.search(page, 1)[0]

    def register(self, page: Features) -> Registration | None:
        return register(self.features, self._landmarks, page, self.matches(page))

    def lay(self, page: Page) -> np.ndarray | None:
        """The page's darkness in the sheet's pixels, with its curl taken out."""
        features = features_of(page)
        if not (found := self.register(features)):
            return None
        size, to_thumbnail = self.grey.shape[::-1], np.linalg.inv(self.features.to_page)
        flat = warp(page.image, features.to_page @ found.homography @ to_thumbnail, size)
        across, down = (max(2, round(_MESH * side / max(size))) for side in size)
        nodes = np.mgrid[:across, :down].T.reshape(-1, 2)
        nodes = mapped(nodes, scaling(size[0] / across, size[1] / down))
        back = self.features.to_page @ np.linalg.inv(found.homography)
        shifts = mapped(found.landed(mapped(nodes, to_thumbnail)), back) - nodes
        moved = cv2.resize(np.reshape(shifts, (down, across, 2)).astype(np.float32), size)
        moved[..., 0] += np.arange(size[0])
        moved[..., 1] += np.arange(size[1])[:, None]
        grey = cv2.remap(flat, moved, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return measure_darkness(cv2.bitwise_not(grey) if features.inverted else grey).image


def recurring_layouts(
    job: Job, pages: Sequence[PageId], detector: Detector
) -> Iterator[tuple[LayoutImage, list[PageId]]]:
    """Each layout's draft of a blank, and its pages. No page is in two."""
    corners = dict(zip(pages, job.each("Looking for forms", _corners, None, pages), strict=True))
    free = dict.fromkeys(pages)
    start = 0
    while start < len(pages):
        # Few at first: the common forms then take their pages out of all later searches.
        some = pages[start : start + min(start // 2 + 1, _INDEXED_AT_ONCE)]
        start += len(some)
        alike = _alike([page for page in some if page in free], list(free), corners)
        for leader in sorted(alike, key=lambda page: -len(alike[page])):
            # A document's pages may share a letterhead, so only its likest one counts.
            likest = {leader.document: leader}
            for page in filter(free.__contains__, alike[leader]):
                likest.setdefault(page.document, page)
            if leader not in free or len(likest) < _MIN_FOR_A_DRAFT:
                continue
            if not (sheet := _draft(list(likest.values())[:_MAX_FOR_A_DRAFT], detector)):
                continue
            likely = [page for page in free if sheet.matches(corners[page]).votes >= _MIN_VOTES]
            fits = dict(zip(likely, job.each("Matching pages", _fit, sheet, likely), strict=True))
            best = {page.document: fits[page] for page in sorted(fits, key=fits.__getitem__)}
            members = [
                p for p in fits if fits[p] >= max(_LIKE_A_BLANK, best[p.document] - _AS_LIKE)
            ]
            free = dict.fromkeys(page for page in free if page not in members)
            if len(members) >= MIN_PAGES:
                yield sheet, members


def _corners(_: None, page: PageId) -> Features:
    """Without the thumbnail, which would take most of the memory."""
    return features_of(page.read())._replace(thumbnail=np.zeros((0, 0), np.uint8))


def _alike(
    leaders: Sequence[PageId], pages: Sequence[PageId], corners: dict[PageId, Features]
) -> dict[PageId, list[PageId]]:
    """For each leader, the other pages that may share its print, the likest first."""
    leaders = [page for page in leaders if len(corners[page].points)]
    votes: dict[PageId, dict[PageId, int]] = {leader: {} for leader in leaders}
    if leaders:
        index = FeatureIndex([features_of(leader.read(), reference=True) for leader in leaders])
        for page in pages:
            for matches in index.search(corners[page], len(leaders)):
                if matches.votes >= _MIN_VOTES and leaders[matches.reference] != page:
                    votes[leaders[matches.reference]][page] = -matches.votes
    return {leader: sorted(cast, key=cast.__getitem__) for leader, cast in votes.items()}


def _fit(sheet: LayoutImage, page: PageId) -> float:
    found = sheet.register(features_of(page.read()))
    return found.found if found else 0


def _draft(ids: Sequence[PageId], detector: Detector) -> LayoutImage | None:
    """The print that a few pages share with the first, as the most typical of them shows it."""
    first = LayoutImage(_upright(ids[0].read(), None))
    pages, shapes = [], []
    for page in map(PageId.read, ids):
        features = features_of(page)
        if (found := first.register(features)) and found.found >= _LIKE_A_COPY:
            pages.append(page)
            corners = mapped(corners_of(0, 0, *first.features.thumbnail.shape[::-1]), found[0])
            lengths = np.hypot(*(corners[:, None] - corners).T).ravel()
            shapes.append(lengths / lengths.sum())
    if len(pages) < _MIN_FOR_A_DRAFT:
        return None
    # A photo's perspective, or a feeder's slip, makes a page unlike the rest.
    typical = np.abs(shapes - np.median(shapes, axis=0)).sum(axis=1).argmin()
    sheet = LayoutImage(_upright(pages[typical], detector))
    laid = [darkness for page in pages if (darkness := sheet.lay(page)) is not None]
    return LayoutImage(255 - blank_of(laid)) if len(laid) >= _MIN_FOR_A_DRAFT else None


def _upright(page: Page, detector: Detector | None) -> np.ndarray:
    """With square pixels; and turned as the detector would read it, if one is given."""
    aspect, turn = page.pixel_aspect, 0.0
    if detector:
        layout = detector(page).layout
        across, down = layout.to_page[:, :2] @ [1, layout.slope]
        turn = np.arctan2(down * aspect, across)
    zoom = min(1.0, (_MAX_PIXELS / (page.image.size * aspect)) ** 0.5)
    sides = page.width * zoom, page.height * aspect * zoom
    size = tuple(max(1, round(side)) for side in sides[:: -1 if abs(np.sin(turn)) > 0.7 else 1])
    cosine, sine = np.cos(turn) / zoom, np.sin(turn) / zoom
    linear = np.array([[cosine, -sine], [sine / aspect, cosine / aspect]])
    offset = np.subtract(page.image.shape[::-1], 1) / 2 - linear @ (np.subtract(size, 1) / 2)
    return warp(page.image, np.vstack([np.c_[linear, offset], [0, 0, 1]]), size)
