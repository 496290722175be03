"""Look closer at the regions that may hold a field, before the costly reader gets any.

The speller sees past a region's ends. So it mends a number that the filter cut short or split,
and it tells a word that only looks like digits.
"""

from dataclasses import replace

import numpy as np

from fieldfilter._types import FilterResult, Region, enclose

_WORTH_A_LOOK, _WORTH_READING = 0.2, 0.6  # as shares of the digits that a field needs
_TRUST = 0.8  # in the speller's count of digits, against the filter's
_SURE = 0.5  # that a digit is there
_LONGEST_STEP = 1.7  # from one digit of a number to the next, in heights of the crop
_MOST_ROUNDS = 4


def worth_reading(result: FilterResult, digits: int) -> list[Region]:
    """The regions that may hold so many digits, mended. No ink is in two of them."""
    kept: list[Region] = []
    taken: set[int] = set()
    region_of = {part: parts for parts in (r._parts for r in result.regions) for part in parts}
    for region in sorted(result.regions, key=lambda region: -region._room):
        if region._room < _WORTH_A_LOOK * digits or taken.intersection(region._parts):
            continue
        region = _mended(region, result, region_of, taken)
        if _TRUST * _count(region) + (1 - _TRUST) * region._room >= _WORTH_READING * digits:
            kept.append(region)
            taken.update(region._parts)
    place = {part: place for place, region in enumerate(result.regions) for part in region._parts}
    return sorted(kept, key=lambda region: min(place.get(p, len(place)) for p in region._parts))


def _count(region: Region) -> float:
    _, digits = region._spelling.within(region._size[0])
    return float(digits.sum())


def _mended(
    region: Region, result: FilterResult, region_of: dict[int, tuple[int, ...]], taken: set[int]
) -> Region:
    for _ in range(_MOST_ROUNDS):
        beside = set(region._pixels.ink_beside(region._parts, _own_digits(region))) - taken
        if not beside:
            break
        # Another region comes whole, or the rest of its number would be lost.
        parts = beside.union(region._parts, *(region_of.get(part, ()) for part in beside))
        held = tuple(result.components[part] for part in region._pixels.in_order(parts))
        region = replace(region, box=enclose(part.box for part in held), components=held)
    return region


def _own_digits(region: Region) -> np.ndarray:
    """The columns of the digits inside the region's ink, and of those that go on from them."""
    spelling, (_, height) = region._spelling, region._size
    columns = spelling.columns[spelling.digits.sum(axis=1) > _SURE]
    inside = (columns >= region._ink.min()) & (columns <= region._ink.max())
    chain = np.cumsum(np.diff(columns, prepend=-np.inf) > _LONGEST_STEP * height)
    return np.asarray(columns[np.isin(chain, chain[inside])])
