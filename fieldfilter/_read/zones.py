"""Read zones: the zone reader finds and reads the writing, and the recognizer reads that again."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import corners_of, mapped
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import WORD
from fieldfilter._pool.zone_reader import HEIGHT, STRUCK, ZONE_HEIGHT, Window, ZoneFrames
from fieldfilter._read.lattice import Lattice, absence, best_path, digit_strings, from_probabilities
from fieldfilter._read.lines import SECOND_OPINION, second_opinion
from fieldfilter._read.windows import View, Writing, view_of, writing_in
from fieldfilter._rules.format import count_digits
from fieldfilter._types import Box, Page, Zone, overlap

ZONE_READER, CLOSE_UP, RECOGNIZER = "zone_reader", "close_up", "recognizer"  # the passes
_NO_WRITING = set(" .,:-=/'$€£¤")  # alone in a zone, these say nothing
_SURELY_EMPTY = 0.98  # from here up, a second reading would be of nothing
_TALL_ZONE = 1 / 12  # of the form's mean side: its writing may be far smaller than it is
_SURE_STRAY = 0.9
_NEAR_THE_END = 2.0  # in heights of the writing: a digit on the frame is missed too
_OVERRUN = 1.5  # in heights of the zone
_SURE_DIGITS = 0.97  # by both readers; any less, and the zone reader reads it again
_CLOSE_UP_HEIGHT = 23  # pixels of the writing in its window


class ZoneLine(NamedTuple):
    """A zone as it was read."""

    zone: Zone
    lattices: Mapping[str, Lattice]  # by the pass that gave each
    empty: float  # the zone reader's probability that nothing is written
    handwritten: bool
    view: View
    writing: Writing | None  # None in a choice's box, and where there is surely none
    stated_confidence: float | None = None  # of a reader that gives only its text
    seconds: float = 0.0

    @property
    def box(self) -> Box:
        return self.writing.box if self.writing else self.zone.box


def read_zones(
    pool: Pool, page: Page, zones: Sequence[Zone], placement: Placement | None = None
) -> list[ZoneLine]:
    """One line for each of `zones`, which lie on the form of `placement`, or are the whole page."""
    start = time.perf_counter()
    views = [
        [(part, view_of(page, part, placement)) for part in _parts(zone, placement)]
        for zone in zones
    ]
    frames = iter(pool.zone_reader([view.window for parts in views for _, view in parts]))
    lines = []
    for zone, parts in zip(zones, views, strict=True):
        read = [(part, view, next(frames)) for part, view in parts]
        clearest = max(read, key=lambda found: _legibility(found[2]))
        lines.append(_line(pool, *clearest, placement)._replace(zone=zone))
    seconds = (time.perf_counter() - start) / max(len(lines), 1)
    return [line._replace(seconds=seconds) for line in lines]


def with_second_opinion(line: ZoneLine) -> ZoneLine:
    if not line.writing:
        return line
    layout, band, (left, right), *_ = line.writing
    lattice = second_opinion(layout, band._replace(left=left, right=right))
    return line._replace(lattices={**line.lattices, SECOND_OPINION: lattice})


def stray_digits(pool: Pool, page: Page, zone: Zone, placement: Placement) -> Box | None:
    """Round digits that the form lacks, which stand just outside `zone`, and in no other."""
    x, y, width, height = _on_form(zone)
    is_free = partial(_is_free, zone, placement)
    shift = round(0.9 * height)
    boxes = [Box(x, y + down, width, height) for down in (shift, -shift)]
    if all(map(is_free, boxes)):  # or it is a table's cell, and the next column is other data
        boxes += [Box(x + along, y, 2 * height, height) for along in (width, -2 * height)]
    views = [view_of(page, _moved(zone, box), placement) for box in boxes if is_free(box)]
    for view, frames in zip(views, pool.zone_reader([view.window for view in views]), strict=True):
        digits = frames.probabilities[:, [c.isdigit() for c in pool.zone_reader.alphabet]].sum(1)
        if digits.max() > _SURE_STRAY:
            return writing_in(view, frames, digits).box
    return None


def overrun(pool: Pool, line: ZoneLine, placement: Placement) -> Box | None:
    """Round writing that reaches an end of its zone, if it goes on there with more digits."""
    window, (text, columns) = line.view.window, best_path(line.lattices[ZONE_READER])
    if not line.writing or not text:
        return None
    (x, y, width, height), near = _on_form(line.zone), _NEAR_THE_END * line.writing.rows[1]
    reach = round(_OVERRUN * height)
    before = columns[0] - near < window.left
    after = columns[-1] + near > window.right
    before &= _is_free(line.zone, placement, Box(x - reach, y, reach, height))
    after &= _is_free(line.zone, placement, Box(x + width, y, reach, height))
    if not before and not after:
        return None
    wider = Box(x - before * reach, y, width + (before + after) * reach, height)
    view = view_of(line.view.page, _moved(line.zone, wider), placement)
    (frames,) = pool.zone_reader([view.window])
    longer = from_probabilities(frames.columns, frames.probabilities, pool.zone_reader.alphabet)
    known = max(count_digits(text), count_digits(best_path(line.lattices[CLOSE_UP])[0]))
    if count_digits(best_path(longer)[0]) <= known:
        return None
    return writing_in(view, frames, 1 - frames.probabilities[:, 0]).box


def _is_free(zone: Zone, placement: Placement, box: Box) -> bool:
    """Whether no zone but `zone` has much of `box`."""
    inset = box.height / 4
    core = box.x + inset, box.y + inset, box.width - 2 * inset, box.height - 2 * inset
    return not any(overlap(core, _on_form(other)) for other in placement.zones if other is not zone)


def _line(
    pool: Pool, zone: Zone, view: View, frames: ZoneFrames, placement: Placement | None
) -> ZoneLine:
    alphabet = pool.zone_reader.alphabet
    lattice = from_probabilities(frames.columns, frames.probabilities, alphabet)
    empty = absence(lattice, lambda text: bool(zone.option) or text not in _NO_WRITING)
    if zone.option or empty >= _SURELY_EMPTY:
        return ZoneLine(zone, {ZONE_READER: lattice}, empty, True, view, None)
    # A correction is read again without what it corrects.
    weights = [0.1 if text == STRUCK else text.isalnum() or text == WORD for text in alphabet]
    written = frames.probabilities @ np.array(weights, np.float32)
    writing = writing_in(view, frames, written)
    columns, probabilities, _ = pool.recognizer(writing.layout, writing.band)
    inside = slice(*np.searchsorted(columns, writing.span))
    again = from_probabilities(
        columns[inside], probabilities[inside], pool.recognizer.entry.alphabet
    )
    lattices = {ZONE_READER: lattice, CLOSE_UP: lattice, RECOGNIZER: again}
    first, second = digit_strings(lattice), digit_strings(again)
    if max(min(p, second.get(digits, 0)) for digits, p in first.items()) < _SURE_DIGITS:
        (close,) = pool.zone_reader([_close_up(zone, view, writing, placement)])
        lattices[CLOSE_UP] = from_probabilities(close.columns, close.probabilities, alphabet)
    return ZoneLine(zone, lattices, empty, bool(written @ frames.handwritten >= 0), view, writing)


def _close_up(zone: Zone, view: View, writing: Writing, placement: Placement | None) -> Window:
    """The window again, moved and scaled towards the writing, so that it errs in its own way."""
    middle, size = writing.rows
    zoom = float(np.clip(size / _CLOSE_UP_HEIGHT, 0.62, 1.2))
    zoom = zoom if abs(zoom - 1) > 0.1 else 0.88
    x, y, width, height = on_form = zone.on_form or Box(0, 0, view.page.width, view.page.height)
    shift = np.clip((middle - HEIGHT / 2) / ZONE_HEIGHT, -abs(1 - zoom) / 2, abs(1 - zoom) / 2)
    box = Box(x, round(y + height * (shift + (1 - zoom) / 2)), width, max(round(height * zoom), 1))
    return view_of(view.page, _moved(zone._replace(on_form=on_form), box), placement).window


def _legibility(frames: ZoneFrames) -> float:
    """About how many characters were read surely."""
    return float((frames.probabilities[:, 1:].max(axis=1) ** 4).sum())


def _parts(zone: Zone, placement: Placement | None) -> Iterator[Zone]:
    """The zone; and, if it is far taller than a line, each line that it has room for."""
    yield zone
    if placement and not zone.option:
        x, y, width, height = _on_form(zone)
        tall = _TALL_ZONE * placement.image.image.size**0.5
        if height > tall >= 16:
            line = round(0.6 * tall)
            for top in np.linspace(y, y + height - line, round(2.5 * height / line)).tolist():
                yield _moved(zone, Box(x, round(top), width, line))


def _moved(zone: Zone, box: Box) -> Zone:
    """Another box of the form near `zone`, as it lands on the page."""
    on_form = corners_of(*_on_form(zone)).astype(np.float32)
    to_page = cv2.getPerspectiveTransform(on_form, np.float32(zone.corners))
    return zone._replace(corners=mapped(corners_of(*box), to_page), on_form=box)


def _on_form(zone: Zone) -> Box:
    assert zone.on_form
    return zone.on_form
