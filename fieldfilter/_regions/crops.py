"""Cut components and regions out of the page, at the page's own resolution."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._pool.detector import LOGIT, Described, Network
from fieldfilter._pool.recognizer import Band, Sight, look, spell
from fieldfilter._segment.layout import Layout
from fieldfilter._types import Box, Spelling

_PAD_ALONG, _PAD_ACROSS = 0.2, 0.15  # of a region's height
_HALF_DIGIT = 0.15  # the least that a digit reaches to each side of its middle, in the same unit
_SLANTS = -0.2, 0, 0.2


class _Frame(NamedTuple):
    """Where a region's crop lies."""

    band: Band
    to_working: np.ndarray  # 3×3, from the crop
    size: tuple[int, int]


@dataclass(frozen=True)
class PagePixels:
    described: Described
    speller: Network
    _frames: dict[tuple[int, ...], _Frame] = field(default_factory=dict)
    _sights: dict[tuple[Band, float], Sight] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        return self.described.layout

    @property
    def logits(self) -> np.ndarray:
        return self.described.features[:, LOGIT]

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.layout.areas)])

    def component_image(self, box: Box) -> np.ndarray:
        return self.layout.page.image[box.y : box.y + box.height, box.x : box.x + box.width]

    def component_mask(self, index: int, box: Box) -> np.ndarray:
        layout = self.layout
        own = slice(*self._starts[index : index + 2])
        x, y, width, height = layout.boxes[index]
        mask = np.zeros((height, width), np.uint8)
        mask[layout.rows[own] - y, layout.columns[own] - x] = 255
        unturned = np.ascontiguousarray(np.rot90(mask, layout.rotation // 90))
        return cv2.resize(unturned, box[2:]) > 127

    def region_image(self, parts: tuple[int, ...]) -> np.ndarray:
        layout = self.layout
        _, to_working, size = self._frame(parts)
        to_page = layout.to_page @ to_working
        to_page[:, 2] += to_page[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV measures from pixel centres
        crop = cv2.warpAffine(
            layout.page.image, to_page, size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        if layout.inverted:
            crop = 255 - crop
        ink, paper = np.percentile(crop, [1, 70])
        gain = 255 / max(paper - ink, 24)
        return cv2.addWeighted(crop, gain, crop, 0, 255 - gain * paper)

    def region_size(self, parts: tuple[int, ...]) -> tuple[int, int]:
        return self._frame(parts).size

    def region_ink(self, parts: tuple[int, ...]) -> np.ndarray:
        step, _, left = self._frame(parts).to_working[0]
        x, _, width, _ = self.described.bodies[list(parts)].T
        return np.asarray((np.array([x, x + width]).T - left) / step)

    def region_spelling(self, parts: tuple[int, ...]) -> Spelling:
        spellings = self.described.spellings
        if parts not in spellings:
            spellings[parts] = self._spell(parts, (0,))
        return spellings[parts]

    def careful_spelling(self, parts: tuple[int, ...]) -> Spelling:
        return self._spell(parts, _SLANTS)

    def _spell(self, parts: tuple[int, ...], slants: tuple[float, ...]) -> Spelling:
        band, ((step, _, left), *_), _ = self._frame(parts)
        for slant in slants:
            if (band, slant) not in self._sights:
                self._sights[band, slant] = look(self.layout, band, self.speller, slant)
        found = spell([self._sights[band, slant] for slant in slants])
        return found._replace(
            columns=(found.columns - left) / step, frames=(found.frames - left) / step
        )

    def ink_beside(self, parts: tuple[int, ...], columns: np.ndarray) -> list[int]:
        """The line's components past a region's ends, out to digits at columns of its image."""
        if not len(columns):
            return []
        band, ((step, _, left), *_), _ = self._frame(parts)
        low, high = left + step * columns.min(), left + step * columns.max()
        x, y, width, height = self.described.bodies.T
        centre, reach = x + width / 2, _HALF_DIGIT * band.height
        below_top = y + height / 2 - self.layout.slope * centre - band.top
        wanted = (centre < band.left) & (x + width > low - reach)
        wanted |= (centre > band.right) & (x < high + reach)
        on_the_line = (below_top > 0) & (below_top < band.height) & (height < 2 * band.height)
        # A digit that touches another line has its middle elsewhere, but still covers this one's.
        joined = np.abs(below_top - band.height / 2) < height / 2 - 0.2 * band.height
        wanted &= on_the_line | joined & (width < 3 * band.height)
        return list(np.flatnonzero(wanted).tolist())

    def in_order(self, parts: Iterable[int]) -> list[int]:
        x, _, width, _ = self.described.bodies.T
        return sorted(parts, key=lambda part: (x[part] + width[part] / 2, part))

    def _band(self, parts: tuple[int, ...]) -> Band:
        x, y, width, height = self.described.bodies[list(parts)].T
        top = y - self.layout.slope * (x + width / 2)
        # Brackets and words that came along must not shrink the digits in the reader's eye.
        framed = self.logits[list(parts)] >= min(0, self.logits[list(parts)].max() - 2)
        top, height = top[framed], height[framed]
        return Band(
            *map(float, (x.min(), (x + width).max(), top.min(), np.ptp([top, top + height])))
        )

    def _frame(self, parts: tuple[int, ...]) -> _Frame:
        if parts in self._frames:
            return self._frames[parts]
        layout, band = self.layout, self._band(parts)
        left = band.left - _PAD_ALONG * band.height
        step = 1 / np.abs(layout.to_page[:, :2]).max()
        size = band.right + _PAD_ALONG * band.height - left, band.height * (1 + 2 * _PAD_ACROSS)
        first_row = band.top - _PAD_ACROSS * band.height + layout.slope * left
        matrix = np.array([[step, 0, left], [step * layout.slope, step, first_row], [0, 0, 1]])
        pixels = max(1, round(size[0] / step)), max(1, round(size[1] / step))
        return self._frames.setdefault(parts, _Frame(band, matrix, pixels))
