"""The work on one page that the members of a pool share, and each member's result from it."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Band
from fieldfilter._regions.crops import crop
from fieldfilter._regions.grouping import band_of, group
from fieldfilter._types import Box, Component, FilterResult, Ink, Page, Region, enclose

NO_FILTER = "no-filter"  # in place of a member: accepts everything

T = TypeVar("T")


class PageWork:
    def __init__(self, pool: Pool, page: Page) -> None:
        self.pool = pool
        self.features = pool.detector(page)
        self.done: dict[Hashable, Any] = {}
        layout = self.features.layout
        self._boxes = [Box(*box) for box in layout.page_boxes(layout.boxes).tolist()]
        ends = np.cumsum(layout.areas).tolist()
        self._inks = [
            Ink(
                index,
                page.image[y : y + height, x : x + width],
                layout.rows[start:end],
                layout.columns[start:end],
                layout.rotation,
            )
            for index, ((x, y, width, height), start, end) in enumerate(
                zip(self._boxes, [0, *ends], ends, strict=False)
            )
        ]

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
            for box, score, ink in zip(self._boxes, scores.tolist(), self._inks, strict=True)
        )
        regions = tuple(
            self.region(
                [components[part] for part in parts], band_of(self.features, parts, scores[parts])
            )
            for parts in group(self.features, scores > 0)
        )
        layout = self.features.layout
        return FilterResult(
            layout.page, member, self.pool.fingerprint, layout.rotation, components, regions, self
        )

    def region(self, components: Sequence[Component], band: Band) -> Region:
        image = self.once(("crop", band), lambda: crop(self.features.layout, band))
        return Region(enclose(one.box for one in components), tuple(components), image)


def work_of(result: FilterResult) -> PageWork:
    assert isinstance(result._work, PageWork)
    return result._work


def parts_of(region: Region) -> np.ndarray:
    """The places of its components among the page's."""
    return np.array([component._ink.place for component in region.components])
