"""Whether a page has a form's frames and wording round each zone, or is another edition."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.labelling import Wording
from fieldfilter._locate.forms.printing import BOLD, blurred, ink_of, runs, unruled_ink, words_in
from fieldfilter._locate.forms.registration import correlation
from fieldfilter._segment.paper import measure_darkness

CONTEXT, _SLACK = 24, 6  # pixels at 150 dpi: round a word's view, and how far off it may lie
_MAX_FLAW = 0.25  # over twice the page's usual one
_CURLS = 0.9, 1.1  # how a bend in the paper may stretch a word
_MIN_KEPT = 0.3  # of a frame, and of each corner: a fax loses thin lines, seldom two that meet
# In heights of a zone: its margin, and the shortest level line, upright one and side of a tick box.
_MARGIN, _RULE, _WALL, _SIDE = 0.25, 1.1, 0.7, 0.4


class Frame(NamedTuple):
    """The ruled lines round a zone, in the form's thumbnail."""

    points: np.ndarray  # (n, 2) along them
    corners: np.ndarray  # (m, 2) where two meet
    parts: np.ndarray  # masks of the points: of the whole, and of each corner

    def is_kept(self, inked: np.ndarray) -> bool:
        """Given which of its points have ink near them on a page."""
        return bool(((self.parts & inked).sum(axis=1) >= _MIN_KEPT * self.parts.sum(axis=1)).all())


def frame_of(thumbnail: np.ndarray, box: np.ndarray, is_tick_box: bool) -> Frame:
    height, margin = box[3], _MARGIN * box[3]
    left, top, right, bottom = (
        np.r_[box[:2] - margin, box[:2] + box[2:] + margin].clip(0).astype(int)
    )
    darkness = thumbnail[top : bottom + 2, left : right + 2]
    ink = ink_of(darkness, BOLD / 2)
    level = runs(ink, height * (_SIDE if is_tick_box else _RULE))
    upright = runs(ink, height * (_SIDE if is_tick_box else _WALL), vertical=True)
    if not is_tick_box:  # a filled copy may have a dash
        level[np.abs(np.arange(len(ink)) + top - box[1] - height / 2) < margin] = 0
    points = np.add(np.argwhere((level | upright) & (darkness > BOLD))[::3, ::-1], (left, top))
    meetings = cv2.dilate(level, None) & cv2.dilate(upright, None)
    corners = np.add(cv2.connectedComponentsWithStats(meetings)[3][1:], (left, top))
    arms = np.abs(corners[:, None] - points).max(axis=2, initial=0) < 1.2 * margin
    # A tick overruns its box, and may meet itself at a right angle.
    parts = np.vstack([np.ones(len(points), bool), arms & (not is_tick_box)])
    return Frame(points, corners, parts[parts.sum(axis=1) > margin * 2 / 3])


def same_wording(wording: Wording, views: Mapping[int, np.ndarray]) -> list[bool]:
    """For each zone, whether a page has its labels and hints as well as it has the form's print.

    `views` has the page's grey pixels at each word that is on it, with CONTEXT round them.
    """
    inks = wording.inks
    if not views:
        return [True] * len(wording.labels)
    laid = {i: _laid(inks[i], view) for i, view in views.items()}
    gain = np.median([np.vdot(laid[i], inks[i]) / np.vdot(inks[i], inks[i]) for i in laid]) + 1e-9
    flaws = {i: _flaws(inks[i], laid[i] / gain) for i in laid}
    limit = 2 * np.median(np.hstack(list(flaws.values()))) + _MAX_FLAW

    def flaw(index: int, view: np.ndarray) -> float:
        return float(_flaws(inks[index], _laid(inks[index], view) / gain).max())

    @cache
    def is_reworded(index: int) -> bool:
        """Other type stands in its place. What is merely gone was written on the form's copy."""
        if index not in views or flaws[index].max() < limit:
            return False
        curled = (cv2.resize(views[index], None, fx=stretch, fy=1) for stretch in _CURLS)
        return all(flaw(index, view) > limit / 2 for view in curled) and _has_type(views[index])

    def are_reordered(hints: list[int]) -> bool:
        """Each hint's place shows one of the hints, but not each its own."""
        reordered = False
        for index in views.keys() & hints:
            # Writing over a pale hint is made as pale as that.
            floor = views[index].max() * max(1 - gain * inks[index].max(), 0)
            view = np.maximum(views[index], floor)
            if (best := flaw(index, view)) > _MAX_FLAW:
                rival = min(flaw(hint, view) for hint in hints)
                if rival > limit:
                    return False
                reordered |= rival < min(best - _MAX_FLAW, limit / 2)
        return reordered

    return [
        not (any(map(is_reworded, labels)) or are_reordered(hints))
        for labels, hints in zip(wording.labels, wording.hints, strict=True)
    ]


def _laid(ink: np.ndarray, view: np.ndarray) -> np.ndarray:
    """The darkness of that part of `view` which is most like `ink`. A long word may slide far."""
    height, width = ink.shape
    if (short := width - view.shape[1]) > 0:
        view = np.pad(view, ((0, 0), (short, short)), "edge")
    slack = min(max(_SLACK, width // 4), CONTEXT)
    left, top = np.maximum(np.subtract(view.shape[::-1], (width, height)) // 2 - (slack, _SLACK), 0)
    grey = blurred(view[top : len(view) - top, left : view.shape[1] - left]) + 1
    seen = 1 - grey / grey.max()
    x, y = cv2.minMaxLoc(cv2.matchTemplate(seen, ink, cv2.TM_CCOEFF_NORMED))[3]
    return np.asarray(seen[y : y + height, x : x + width])


def _flaws(ink: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each few letters, how far they both look different and lack ink. A stamp only adds."""
    height, width = ink.shape
    count = max(1, round(width / height / 1.5))
    pair = np.array([ink, seen])[..., : width - width % count]
    a, b = pair.reshape(2, height, count, -1).swapaxes(1, 2)
    lost = np.maximum(a - 1.5 * b, 0).sum(axis=(1, 2)) / (a.sum(axis=(1, 2)) + 1)
    return np.asarray(np.minimum(1 - correlation(a, b), 3 * lost))


def _has_type(view: np.ndarray) -> bool:
    """Whether type of about the size of its word runs through `view`."""
    darkness = measure_darkness(view).image
    boxes, typed = words_in(darkness, unruled_ink(darkness))
    _, tops, _, heights = boxes[typed].T
    off = np.abs([tops - CONTEXT, tops + heights + CONTEXT - len(view)]).max(axis=0)
    return bool((off < 0.35 * (len(view) - 2 * CONTEXT)).any())
