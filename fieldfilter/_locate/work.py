"""The work on one page that the members of a pool share, and each member's result from it."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fieldfilter._locate.crops import crop
from fieldfilter._locate.grouping import band_of, group
from fieldfilter._pool.detector import PageFeatures
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Band
from fieldfilter._segment.layout import Layout
from fieldfilter._types import Box, Component, FilterResult, Ink, Page, Region, enclose

NO_FILTER = "no-filter"  # in place of a member: accepts everything

T = TypeVar("T")


class PageWork:
    """Nothing is computed until it is asked for: a known form needs no detector."""

    def __init__(self, pool: Pool, page: Page) -> None:
        self.pool = pool
        self.page = page
        self.done: dict[Hashable, Any] = {}
        self._features: PageFeatures | None = None

    @property
    def features(self) -> PageFeatures:
        # No cached_property: before Python 3.12, its one lock would let one thread work at a time.
        if self._features is None:
            self._features = self.pool.detector(self.page)
        return self._features

    def _inks(self) -> list[tuple[Box, Ink]]:
        layout, inks = self.features.layout, []
        ends = np.cumsum(layout.areas).tolist()
        for index, (x, y, width, height) in enumerate(layout.page_boxes(layout.boxes).tolist()):
            own = slice(ends[index - 1] if index else 0, ends[index])
            image = self.page.image[y : y + height, x : x + width]
            ink = Ink(index, image, layout.rows[own], layout.columns[own], layout.rotation)
            inks.append((Box(x, y, width, height), ink))
        return inks

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"done": {}}  # it may hold a user's reader

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self.done:
            self.done[key] = compute()
        return self.done[key]  # type: ignore[no-any-return]

    def result(self, member: str) -> FilterResult:
        rows = self.features.features
        everything = member == NO_FILTER
        return self.result_of(
            member, np.ones(len(rows)) if everything else self.pool.scores(member, rows)
        )

    def result_of(self, member: str, scores: np.ndarray) -> FilterResult:
        components = tuple(
            Component(box, score, score > 0, ink)
            for (box, ink), score in zip(
                self.once("inks", self._inks), scores.tolist(), strict=True
            )
        )
        page = self.features
        regions = tuple(
            region_of(
                [components[part] for part in parts.tolist()],
                page.layout,
                partial(band_of, page, parts, scores[parts]),
            )
            for parts in group(page, scores > 0)
        )
        fingerprint, rotation = self.pool.fingerprint, page.layout.rotation
        return FilterResult(self.page, member, fingerprint, rotation, components, regions, self)


def region_of(components: Sequence[Component], layout: Layout, band: Callable[[], Band]) -> Region:
    box = enclose([one.box for one in components])
    return Region.cropped_later(box, tuple(components), lambda: crop(layout, band()))


def work_of(result: FilterResult) -> PageWork:
    assert isinstance(result._work, PageWork)
    return result._work


def parts_of(region: Region) -> np.ndarray:
    """The places of its components among the page's."""
    return np.array([component._ink.place for component in region.components])
