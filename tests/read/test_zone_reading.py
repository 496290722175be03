"""Whose ink is whose, in and round a zone. No registration takes part."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fieldfilter import FieldRule, Reading
from fieldfilter._decode.page import PageReader
from fieldfilter._locate.cut_outs import whole_page_zone
from fieldfilter._locate.forms.features import corners_of
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.pool import Pool
from fieldfilter._read.zones import read_zones
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Box, Page, Zone, overlap

POOL = Pool.load()
BOX = Box(300, 300, 360, 70)
CELLS = {
    f"{row}{column}": Box(300 + 150 * column, 300 + 50 * row, 150, 50)
    for row in range(3)
    for column in range(3)
}


def form_with(*boxes):
    form = np.full((1650, 1275), 245, np.uint8)
    for box in boxes:
        cv2.rectangle(form, box, 20, 2)
    return form


def written(image, text, x=330, baseline=350, shade=40, scale=1.3):
    font = cv2.FONT_HERSHEY_SCRIPT_SIMPLEX if text.islower() else cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(image.copy(), text, (x, baseline), font, scale, shade, 2, cv2.LINE_AA)


def drawn(image, *lines, thickness=3):
    return cv2.polylines(image.copy(), np.int32(lines), False, 40, thickness, cv2.LINE_AA)


FORM = written(form_with(BOX), "Count", 150, 345, 20, 0.9)


def read(page, form=FORM, boxes=None, kind="count", reader=None, inverted=False):
    """Each zone's reading, by its name."""
    zones = tuple(
        Zone(name, corners_of(*box) + 0.5, on_form=box, option=name if kind == "choice" else None)
        for name, box in (boxes or {"n": BOX}).items()
    )
    rules = parse_fields([FieldRule(zone.field, kind=kind) for zone in zones])
    placement = SimpleNamespace(form="form", zones=zones, image=Page(form), inverted=inverted)
    reading = PageReader(rules, reader, False).form(PageWork(POOL, Page(page)), placement)
    return {found.zone.field: found for found in reading.zone_readings}


def outcome(reading):
    """The value, "" for a sure "empty", or None where a person must look."""
    sure = [field.value for field in reading.candidates if field.confidence >= 0.9]
    return "" if reading.empty >= 0.9 else sure[0] if sure else None


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (written(FORM, "4093"), "4093"),
        (written(FORM, "2718", shade=195), "2718"),
        (FORM, ""),
        (drawn(FORM, [(380, 338), (480, 333)]), ""),
        (drawn(FORM, [(420, 480), (560, 180)]), ""),
        (written(FORM, "NIL"), ""),
        (written(FORM, "N/A"), ""),
        (np.minimum(FORM, written(form_with(), "4093", 700, shade=228)[:, ::-1]), ""),
        (written(FORM, "seven"), None),
        (written(FORM, "12K"), None),
    ],
    ids="ink pencil paper dash stroke nil n/a show-through word letter".split(),  # noqa: SIM905
)
def test_what_a_zone_holds(page, expected):
    assert outcome(read(page)["n"]) == expected


@pytest.mark.parametrize("dashes", [[], [[(390, 336), (430, 334)], [(470, 335), (510, 334)]]])
def test_a_plain_stroke_of_a_1_is_never_surely_empty(dashes):
    page = drawn(FORM, [(451, 314), (448, 356)], *dashes)
    assert outcome(read(page)["n"]) in ("1", None)


def test_writing_is_followed_past_the_frame():
    reading = read(written(FORM, "85236", x=570))["n"]
    assert reading.candidates[0].value == "85236"
    assert outcome(reading) in ("85236", None)


@pytest.mark.parametrize("x", [*range(560, 620, 8), *range(236, 296, 8)])
def test_writing_that_overruns_the_zone_is_never_cut_short(x):
    form = form_with(BOX)
    reading = read(written(form, "85236", x=x), form)["n"]
    assert reading.stray or outcome(reading) in ("85236", None)


def test_the_box_is_round_the_writing():
    ink = written(form_with(), "4093") < 128
    (field, *_) = read(written(FORM, "4093"))["n"].candidates
    assert field.box == pytest.approx(cv2.boundingRect(ink.view(np.uint8)), abs=10)


def test_a_value_that_is_struck_out_is_none_and_its_correction_is_read():
    struck = drawn(written(FORM, "4093"), [(324, 340), (440, 330)], [(324, 332), (442, 342)])
    reading = read(struck)["n"]
    assert outcome(reading) is None
    assert reading.struck > 0.5
    assert read(written(struck, "257", 500))["n"].candidates[0].value == "257"


def test_light_writing_on_a_dark_page():
    assert outcome(read(255 - written(FORM, "4093"), inverted=True)["n"]) == "4093"


def test_a_number_that_the_form_prints_in_a_zone_is_no_writing():
    form = written(FORM, "12.", 310, 340, 20, 0.7)
    assert outcome(read(form, form)["n"]) == ""
    assert outcome(read(written(form, "4093", 420), form)["n"]) == "4093"


def test_a_filled_copy_serves_as_the_form():
    copy = written(FORM, "7561", 350, 355)
    assert outcome(read(written(FORM, "4093"), copy)["n"]) == "4093"
    assert outcome(read(FORM, copy)["n"]) == ""


def test_neighbours_in_a_table_stay_out():
    form = page = form_with(*CELLS.values())
    for name, (x, y, _, _) in CELLS.items():
        if name != "10":
            page = written(page, "7" if name == "11" else "38526", x + 14, y + 39, scale=1.1)
    rough = {name: Box(*np.add(CELLS[name], (-5, -5, 10, 10)).tolist()) for name in ("10", "11")}
    assert {name: outcome(zone) for name, zone in read(page, form, rough).items()} == {
        "10": "",
        "11": "7",
    }


@pytest.mark.parametrize("baseline", [350, 470, 580])
def test_small_writing_anywhere_in_a_tall_zone(baseline):
    box = Box(300, 300, 360, 300)
    form = form_with(box)
    assert outcome(read(written(form, "4093", baseline=baseline), form, {"n": box})["n"]) == "4093"


def test_print_beside_an_empty_zone_is_no_stray_writing():
    form = written(FORM, "2026", baseline=415, shade=20, scale=0.8)
    assert read(form, form)["n"].stray is None


def test_a_tick_box_is_marked_only_by_its_own_mark():
    boxes = {name: Box(300 + 70 * at, 300, 40, 40) for at, name in enumerate("abcd")}
    form = form_with(*(Box(x + 6, y + 6, 28, 28) for x, y, _, _ in boxes.values()))
    page = drawn(form, [(298, 298), (346, 344)], [(344, 296), (300, 345)])
    page = drawn(page, [(447, 320), (457, 333), (484, 292)])
    cv2.rectangle(page, (514, 304, 32, 32), 40, -1)
    readings = read(page, form, boxes, "choice")
    assert {name: outcome(zone) for name, zone in readings.items()} == {
        "a": "a",
        "b": "",
        "c": "c",
        "d": "d",
    }
    assert [name for name, zone in readings.items() if zone.struck > 0.5] == ["d"]


def test_a_users_reader_gets_a_region_for_each_zone_that_is_written_in():
    boxes, seen = {"n": BOX, "empty": BOX._replace(y=600)}, []
    form = form_with(*boxes.values())

    def reader(regions):
        seen.extend(regions)
        return [Reading("77", 0.93)] * len(regions)

    (field,) = read(written(form, "4093"), form, boxes, reader=reader)["n"].candidates
    assert (field.value, field.confidence) == ("77", 0.93)
    assert [overlap(region.box, BOX) for region in seen] == [True]


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (2, 30_000), (64, 5)])
def test_a_blank_page_of_any_shape_is_an_empty_zone(shape):
    page = Page(np.full(shape, 255, np.uint8))
    (line,) = read_zones(POOL, page, [whole_page_zone(page)])
    assert line.empty > 0.9


def test_ink_at_the_edge_of_a_cut_out_is_not_drawn_out_beyond_it():
    page = Page(written(np.full((50, 130), 245, np.uint8), "4093", x=-4, baseline=40))
    (line,) = read_zones(POOL, page, [whole_page_zone(page)])
    darkness = line.writing.layout.darkness
    assert darkness.max() > 100
    assert darkness[:, : len(darkness) // 2].max() < 20
