"""Lay a page over a reference: a homography from matches, then landmarks tracked one by one."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import Features, corners_of, mapped, scaling
from fieldfilter._locate.forms.index import Matches
from fieldfilter._segment.scaling import rescale

_SAME_PRINT, _SURELY_SAME = 0.65, 0.75  # correlations of two windows that show the same thing
_MIN_MATCHES = 12
# Lengths are in pixels of a thumbnail.
_FLAT, _CURLED = (4, 6, 6, 4), (16, 16, 10, 6, 4)  # how far off a match may be, round by round
_MAX_FLAT_ERROR = 1.1  # of an affine map, against a homography's
_SETTLED = 3
_MAX_SLIP, _MAX_BEND = 4, 0.06  # of an anchor, and more for each pixel to the nearest landmark
_NEIGHBOURS = 9
_WINDOW = 17
_REACH = 25  # a landmark's say in how the paper lies falls off over about this
_MAX_STRETCH = 2.5  # of one direction over another: more is no view of a sheet
_ZOOMS = 0.2, 4


class Registration(NamedTuple):
    """How a reference lies on a page. Landmarks are in the reference's thumbnail."""

    homography: np.ndarray  # from the reference's thumbnail to the page's
    landmarks: np.ndarray  # (n, 2) those that were found on the page
    shifts: np.ndarray  # (n, 2) how far from where the homography puts them
    found: float  # their share of the landmarks that fall on the page

    def landed(self, points: np.ndarray) -> np.ndarray:
        """Where points (n, 2) of the reference are on the page, moved as their neighbours are."""
        weights = 1 / (1 + _squared_distances(points, self.landmarks) / _REACH**2) ** 2
        shifts = weights @ self.shifts / weights.sum(axis=1, keepdims=True)
        return mapped(points + shifts, self.homography)


def register(
    reference: Features, landmarks: np.ndarray, page: Features, matches: Matches
) -> Registration | None:
    """None if the matches agree on no view of a sheet."""
    if matches.votes < _MIN_MATCHES:
        return None
    homography = _homography(matches.on_reference, matches.on_page)
    return None if homography is None else refine(reference, landmarks, page, homography)


def refine(
    reference: Features, landmarks: np.ndarray, page: Features, homography: np.ndarray
) -> Registration | None:
    """From a rough homography. None if too few landmarks are near where it puts them."""
    size = reference.thumbnail.shape[::-1]
    # Matches may crowd in one corner. Each round of tracking reaches farther from it.
    for _ in range(2):
        if not _is_a_view(homography, size):
            return None
        places = mapped(landmarks, homography)
        seen = landmarks[((places >= 0) & (places < page.thumbnail.shape[::-1])).all(axis=1)]
        laid = warp(page.thumbnail, homography, size)
        shifts, likeness = _track(reference.thumbnail, laid, seen, 2, np.zeros(2))
        found = likeness > _SAME_PRINT
        if found.sum() < _MIN_MATCHES:
            return None
        seen, targets = seen[found], seen[found] + shifts[found]
        refitted = _homography(seen, targets)
        correction = np.eye(3) if refitted is None else refitted
        homography = homography @ correction
        if np.percentile(np.abs(targets - seen), 90) < _SETTLED:
            break
    shifts, share = mapped(targets, np.linalg.inv(correction)) - seen, float(found.mean())
    kept = _like_their_neighbours(seen, shifts)
    return Registration(homography, seen[kept], shifts[kept], share) if kept.any() else None


def tighten(
    found: Registration, reference: Features, anchors: np.ndarray, page: Features
) -> Registration:
    """With the `anchors` of `reference` for landmarks, each sought close to where it lands."""
    laid = warp(page.thumbnail, found.homography, reference.thumbnail.shape[::-1])
    points, shifts = np.zeros((2, 0, 2), np.float32)
    # A coarse search reaches a lone frame, but slips in a table: it gets what a fine one leaves.
    for levels in 0, 2:
        expected = mapped(found.landed(anchors), np.linalg.inv(found.homography)) - anchors
        moved, likeness = _track(reference.thumbnail, laid, anchors, levels, expected)
        gaps = np.sqrt(_squared_distances(anchors, found.landmarks).min(axis=1))
        is_near = np.hypot(*(moved - expected).T) < _MAX_SLIP + _MAX_BEND * gaps
        kept = is_near & (likeness > _SURELY_SAME)
        points, shifts = np.vstack([points, anchors[kept]]), np.vstack([shifts, moved[kept]])
        anchors = anchors[~kept]
        if len(points) >= _MIN_MATCHES:
            found = found._replace(landmarks=points, shifts=shifts)
    return found


def _like_their_neighbours(points: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Paper bends smoothly. A landmark that moves alone has slid to the next box or letter."""
    nearest = np.argpartition(_squared_distances(points, points), _NEIGHBOURS)[:, :_NEIGHBOURS]
    return np.asarray(np.hypot(*(shifts - np.median(shifts[nearest], axis=1)).T) < _SETTLED / 2)


def _squared_distances(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    (x, y), (xs, ys) = points.T.astype(np.float32), targets.T
    return np.asarray((x[:, None] - xs) ** 2 + (y[:, None] - ys) ** 2)


def _homography(points: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
    """Grown from an affine map: a homography of four samples can fit two lines of text alone.

    A tight start suits a flat scan, where a loose one may slip by a row of boxes. A photo needs
    the loose one.
    """
    best, inliers = None, np.zeros(len(points), bool)
    for errors in _FLAT, _CURLED:
        _, agreeing = cv2.estimateAffine2D(
            points, targets, ransacReprojThreshold=errors[0], maxIters=1500, confidence=0.999
        )
        which = agreeing.ravel() > 0
        for error in errors[1:]:
            enough = which.sum() >= _MIN_MATCHES
            homography = cv2.findHomography(points[which], targets[which])[0] if enough else None
            if homography is None:
                break
            which = np.hypot(*(mapped(points, homography) - targets).T) < error
        else:
            if which.sum() > max(inliers.sum(), _MIN_MATCHES - 1):
                best, inliers = homography, which
    if best is None:
        return None
    # Perspective that the points do not ask for would throw the far end of a scan off.
    points, targets = points[inliers], targets[inliers]
    affine = np.linalg.lstsq(np.c_[points, np.ones(len(points))], targets)[0]
    flat = np.vstack([affine.T, (0, 0, 1)])
    flat_error, best_error = (np.square(mapped(points, m) - targets).sum() for m in (flat, best))
    return flat if flat_error < _MAX_FLAT_ERROR * best_error else best


def landmarks_of(darkness: np.ndarray, limit: int = 400, apart: int = 14) -> np.ndarray:
    """Corners (n, 2) that can be tracked, spread over the ink."""
    corners = cv2.goodFeaturesToTrack(darkness, limit, 0.02, apart, blockSize=5)
    return np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)


def _track(
    first: np.ndarray, second: np.ndarray, points: np.ndarray, levels: int, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far points of one image have moved in another, and how alike they then look."""
    if not len(points):
        return np.zeros((0, 2)), np.zeros(0)
    # Blurred, a fax and a sharp print look the same.
    first, second = (cv2.GaussianBlur(image, (5, 5), 1) for image in (first, second))
    points, window = points.astype(np.float32), (_WINDOW, _WINDOW)
    moved, _, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, (points + expected).astype(np.float32), winSize=window,
        maxLevel=levels, flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05),
    )  # fmt: skip
    return moved - points, correlation(windows(first, points), windows(second, moved))


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of images (..., height, width), less their rows' means, in which any two words are alike."""
    first, second = (im - im.mean(axis=-1, keepdims=True, dtype="f4") for im in (first, second))

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("...ij,...ij->...", a, b))

    grain = first.shape[-2] * first.shape[-1]  # so that blank paper is like nothing
    return dot(first, second) / (np.sqrt(dot(first, first) * dot(second, second)) + grain)


def windows(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The squares (n, side, side) round points."""
    if not len(points):
        return np.zeros((0, _WINDOW, _WINDOW), image.dtype)
    points = points.astype(np.float32)
    down, across = np.mgrid[:_WINDOW, :_WINDOW].reshape(2, -1).astype(np.float32) - _WINDOW // 2
    pixels = cv2.remap(image, points[:, :1] + across, points[:, 1:] + down, cv2.INTER_LINEAR)
    return np.asarray(pixels).reshape(-1, _WINDOW, _WINDOW)


def warp(
    image: np.ndarray, to_image: np.ndarray, size: tuple[int, ...], on_paper: bool = False
) -> np.ndarray:
    """The view of this width and height whose pixels `to_image` finds, without aliasing.

    Beyond the image its edge repeats; or, `on_paper`, its usual colour, which smears no ink.
    """
    corners = mapped(corners_of(0, 0, *size), to_image)
    left, top = np.clip(corners.min(axis=0) - 2, 0, np.subtract(image.shape[1::-1], 1)).astype(int)
    right, bottom = np.clip(corners.max(axis=0) + 3, (left + 1, top + 1), None).astype(int)
    part = image[top:bottom, left:right]
    step = min(np.hypot(*(corners[[1, 3]] - corners[0]).T) / size)
    small = rescale(part, 1 / step, 1 / step) if step > 1.7 else part
    zoom = np.divide(part.shape[1::-1], small.shape[1::-1])
    matrix = np.linalg.inv(scaling(zoom[0], zoom[1], left, top)) @ to_image
    paper = np.median(small[::4, ::4], (0, 1)).ravel().tolist() if on_paper else [0]
    return np.asarray(
        cv2.warpPerspective(
            small, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_CONSTANT if on_paper else cv2.BORDER_REPLICATE, borderValue=paper,
        )
    )  # fmt: skip


def _is_a_view(homography: np.ndarray, size: tuple[int, ...]) -> bool:
    """Whether a camera could see a sheet so: not mirrored, folded or drawn out."""
    corners = corners_of(0, 0, *size)
    depths = corners @ homography[2, :2] + homography[2, 2]
    if (depths * np.linalg.det(homography)).min() <= 0:
        return False
    landed = mapped(corners, homography)
    zooms = np.hypot(*(np.roll(landed, -1, axis=0) - landed).T) / np.tile(size, 2)
    return bool(
        _ZOOMS[0] < zooms.min() and zooms.max() < min(_ZOOMS[1], _MAX_STRETCH * zooms.min())
    )
