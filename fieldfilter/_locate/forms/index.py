"""One index over the descriptors of many forms, so that a page is looked up once.

It is multi-index hashing (Norouzi, Punjani and Fleet, 2012): two descriptors are compared if any
of their 16 words is the same. Matches then vote for a form and a pose (Lowe, 2004).
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from fieldfilter._locate.forms.features import Features

_WORDS = 16
_MAX_REPEATS = 6  # of a word in one form: more is the corner of every box, and tells nothing
_MAX_COMPARISONS = 60_000  # for a page, whatever the number of forms: rare words go first
_MAX_BITS_APART = 56  # of 256
_RATIO = 0.8  # of the nearest's distance to the next's, at the most
_SAME_CORNER = 5  # pixels
_TURNS = 8  # bins of a pose's rotation
_PLACE_BIN = 260  # pixels of a thumbnail: perspective and an angle's error move a vote far
_PLACES = 16  # bins to a side, round which farther places wrap


class Matches(NamedTuple):
    """Like points of one reference and of a page."""

    reference: int
    votes: int  # how many agree on a pose
    on_reference: np.ndarray  # (n, 2) in its thumbnail
    on_page: np.ndarray


class FeatureIndex:
    def __init__(self, references: Sequence[Features]) -> None:
        self._count = len(references)
        self._owners = np.repeat(np.arange(self._count), [len(r.points) for r in references])
        self._points = np.vstack([r.points for r in references])
        self._sizes = np.concatenate([r.sizes for r in references])
        self._angles = np.concatenate([r.angles for r in references])
        self._centres = np.array([r.thumbnail.shape[::-1] for r in references]) / 2
        descriptors = np.vstack([r.descriptors for r in references])
        self._bits = descriptors.view(np.uint64)
        keys, rows = _keys(descriptors), np.repeat(np.arange(len(descriptors)), _WORDS)
        _, which, repeats = np.unique(
            keys * self._count + self._owners[rows], return_inverse=True, return_counts=True
        )
        telling = repeats[which] <= _MAX_REPEATS
        keys, rows = keys[telling], rows[telling]
        self._rows = rows[np.argsort(keys, kind="stable")].astype(np.int32)
        ends = np.cumsum(np.bincount(keys, minlength=_WORDS << 16))
        self._starts = np.append(0, ends).astype(np.int32)

    def search(self, page: Features, limit: int) -> list[Matches]:
        """For the `limit` references that `page` is most like, the best first."""
        queries, rows = self._nearest(page.descriptors)
        owners = self._owners[rows]
        votes = self._votes(page, queries, rows)
        return [
            Matches(
                best,
                int(votes[best]),
                self._points[rows[owners == best]],
                page.points[queries[owners == best]],
            )
            for best in np.argsort(-votes, kind="stable")[:limit].tolist()
        ]

    def _nearest(self, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a descriptor and a row: its nearest in each reference, if that stands out."""
        keys = _keys(descriptors)
        starts = self._starts[keys]
        counts = self._starts[keys + 1] - starts
        rarest = np.argsort(counts, kind="stable")
        counts[rarest[counts[rarest].cumsum() > _MAX_COMPARISONS]] = 0
        queries = np.repeat(np.arange(len(keys)) // _WORDS, counts)
        rows = self._rows[
            np.arange(len(queries)) + np.repeat(starts - counts.cumsum() + counts, counts)
        ]
        differing = self._bits.take(rows, axis=0) ^ descriptors.view(np.uint64).take(
            queries, axis=0
        )
        a, b, c, d = np.bitwise_count(differing).T
        apart = a.astype(np.int16) + b + c + d
        near = np.flatnonzero(apart <= _MAX_BITS_APART / _RATIO)
        pairs = queries[near] * self._count + self._owners[rows[near]]
        ranked = np.sort((pairs << 8 | apart[near]) << 32 | rows[near])
        pairs, apart, rows = ranked >> 40, ranked >> 32 & 0xFF, ranked & 0xFFFFFFFF
        is_first = np.diff(pairs, prepend=-1) > 0
        first = np.flatnonzero(is_first)[is_first.cumsum() - 1]
        # One corner is described at several sizes, and is no rival to itself.
        close = np.flatnonzero(~is_first & (_RATIO * apart <= apart[first]))
        offsets = self._points[rows[close]] - self._points[rows[first[close]]]
        is_first[first[close[np.hypot(*offsets.T) > _SAME_CORNER]]] = False
        kept = is_first & (apart <= _MAX_BITS_APART)
        return pairs[kept] // self._count, rows[kept]

    def _votes(self, page: Features, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each reference, the most matches that turn it alike, and put it in one place."""
        owners = self._owners[rows]
        turn = page.angles[queries] - self._angles[rows]
        to_centre = _complex(self._centres[owners] - self._points[rows])
        zoom = page.sizes[queries] / self._sizes[rows]
        centre = _complex(page.points[queries]) + to_centre * zoom * np.exp(1j * turn)
        # Each value falls in a bin of two staggered grids, so no edge splits a pose's votes.
        bins = [
            [np.floor(values + shift).astype(np.intp) % count for shift in (0, 0.5)]
            for values, count in (
                (turn / (2 * np.pi) * _TURNS, _TURNS),
                (centre.real / _PLACE_BIN, _PLACES),
                (centre.imag / _PLACE_BIN, _PLACES),
            )
        ]
        poses = _TURNS * _PLACES**2
        votes = np.zeros(self._count, np.intp)
        for angle, x, y in product(*bins):
            keys = owners * poses + (angle * _PLACES + x) * _PLACES + y
            tally = np.bincount(keys, minlength=self._count * poses).reshape(self._count, poses)
            votes = np.maximum(votes, tally.max(axis=1))
        return votes


def _complex(points: np.ndarray) -> np.ndarray:
    """By no matrix product: a long one wakes BLAS's threads, which then spin."""
    return np.asarray(points[:, 0] + 1j * points[:, 1])


def _keys(descriptors: np.ndarray) -> np.ndarray:
    """Each word of each descriptor, with its place."""
    return np.asarray(descriptors.view(np.uint16) + (np.arange(_WORDS) << 16)).ravel()
