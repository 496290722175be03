"""Lines of a test's own text, so that no network takes part. The confidence is the shipped one."""

from functools import cache

import numpy as np

from fieldfilter import Character
from fieldfilter._decode.letter import choose_fields, rate
from fieldfilter._decode.zones import rate_zone, zone_reading
from fieldfilter._documents.verdict import apply_thresholds, is_worth_reporting
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Band
from fieldfilter._read.lattice import absence, from_characters
from fieldfilter._read.lines import FIRST, SECOND_VIEW, TextLine
from fieldfilter._read.windows import Writing
from fieldfilter._read.zones import CLOSE_UP, RECOGNIZER, ZONE_READER, ZoneLine
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Box, Zone

PITCH, HEIGHT = 20, 28


@cache
def shipped_confidence():
    return Pool.load().manifest.confidence


def lattice(text):
    """From a text, or a list of texts and of doubts, as in `["750", {"0": 0.7, "8": 0.3}, "9"]`."""
    parts = [text] if isinstance(text, str) else text
    places = [p for part in parts for p in (part if isinstance(part, str) else [part])]
    doubts = [{place: 1.0} if isinstance(place, str) else place for place in places]
    characters = [Character(max(own, key=own.get), (0, 0), own) for own in doubts]
    return from_characters(characters, [PITCH * (place + 0.5) for place in range(len(places))])


def line_of(*views, pen=True):
    lattices = dict(zip((FIRST, SECOND_VIEW), map(lattice, views), strict=False))
    columns = [frame.column for frame in lattices[FIRST]]
    logits = np.array([columns, [1 if pen else -1] * len(columns)])
    band = Band(0, max(columns, default=0) + PITCH / 2, 0, HEIGHT)
    return TextLine(band, lattices, np.zeros((0, 4)), 0.0, logits)


def zone_read(fields, *views, pen=True):
    """The zone of the first of `fields`. With one view, both readers give it."""
    rule, box = parse_fields(fields)[0], Box(0, 0, 400, 40)
    lattices = dict.fromkeys([ZONE_READER, CLOSE_UP], lattice(views[0]))
    lattices[RECOGNIZER] = lattice(views[-1])
    zone = Zone(rule.name, np.zeros((4, 2)), on_form=box)
    empty = absence(lattices[ZONE_READER], str.isalnum)
    line = ZoneLine(zone, lattices, empty, pen, None, Writing(None, None, None, box, None))
    return zone_reading(line, rule, *rate_zone(line, rule, shipped_confidence()))


def decoded(fields, *views, pen=True, in_zone=False):
    """As `extract` gives them."""
    if in_zone:
        found = zone_read(fields, *views, pen=pen).candidates[:1]
    else:
        line = line_of(*views, pen=pen)
        found = choose_fields(line, rate(line, parse_fields(fields), shipped_confidence()))
    stated = ((rule.name, rule.rule.min_confidence) for rule in parse_fields(fields))
    thresholds = {name: least for name, least in stated if least is not None}
    found = apply_thresholds(found, thresholds, default=0)
    return [field for field in found if is_worth_reporting(field, thresholds)]


def values(fields, *views, **line):
    return [field.value for field in decoded(fields, *views, **line)]
