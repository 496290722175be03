"""Cut components and regions out of the page, at the page's own resolution."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fieldfilter._types import Box
from fieldfilter._vision.layout import Layout

_PAD_ALONG, _PAD_ACROSS = 0.2, 0.15  # of a region's height


@dataclass(frozen=True)
class PagePixels:
    layout: Layout
    logits: np.ndarray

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
        to_working, size = self._frame(parts)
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

    def region_ink(self, parts: tuple[int, ...]) -> np.ndarray:
        to_crop = np.linalg.inv(self._frame(parts)[0])[0]
        x, y, width, height = self.layout.boxes[list(parts)].T
        return np.column_stack([x, x + width]) * to_crop[0] + (
            (y + height / 2) * to_crop[1] + to_crop[2]
        ).reshape(-1, 1)

    def _frame(self, parts: tuple[int, ...]) -> tuple[np.ndarray, tuple[int, int]]:
        """The 3×3 map from a region's crop to the working image, and the crop's size."""
        layout = self.layout
        x, y, width, height = layout.boxes[list(parts)].T
        top = y - layout.slope * (x + width / 2)
        # Brackets and words that came along must not shrink the digits in the reader's eye.
        framed = self.logits[list(parts)] >= min(0, self.logits[list(parts)].max() - 2)
        top, height = top[framed], height[framed]
        tall = (top + height).max() - top.min()
        left = x.min() - _PAD_ALONG * tall
        step = 1 / np.abs(layout.to_page[:, :2]).max()
        size = (x + width).max() + _PAD_ALONG * tall - left, tall * (1 + 2 * _PAD_ACROSS)
        first_row = top.min() - _PAD_ACROSS * tall + layout.slope * left
        matrix = np.array([[step, 0, left], [step * layout.slope, step, first_row], [0, 0, 1]])
        return matrix, (max(1, round(size[0] / step)), max(1, round(size[1] / step)))
