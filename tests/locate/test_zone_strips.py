"""Whose ink is whose, in and round a zone."""

import cv2
import mishaps
import numpy as np
import pytest

from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pool.pool import Pool
from fieldfilter._read.zones import cut_out_strip, zone_strips
from fieldfilter._types import Page
from reply import BLANK, KEYED, REPLY, ZONES, as_form, image_of, written

CELLS = {
    f"cell{row}{column}": (450 + 120 * column, 640 + 45 * row, 120, 45)
    for row in range(3)
    for column in range(3)
}


@pytest.fixture(scope="module")
def boxes_on():
    """The box of each zone's writing, for the zones that have any."""
    recognizer = Pool.load(None).recognizer

    def boxes(known, page):
        strips = zone_strips(page, known.place(page), recognizer)
        assert all(strip.zone.fits for strip in strips)
        return {strip.zone.field: strip.box for strip in strips if not strip.empty}

    return boxes


@pytest.fixture(scope="module")
def known():
    return KnownForms([REPLY])


def box_of(text, x, baseline, scale=1.4):
    ink = written(np.full_like(BLANK, 255), text, x, baseline, scale=scale) < 128
    return pytest.approx(cv2.boundingRect(ink.view(np.uint8)), abs=4)


@pytest.mark.parametrize("mishap", [mishaps.faxed, mishaps.photographed, mishaps.faint])
def test_a_zone_is_empty_just_where_nothing_is_written(boxes_on, known, mishap):
    page, _ = mishap(image_of("scans/copy-6.png"))
    assert list(boxes_on(known, page)) == [f for f, value in KEYED["copy-6.png"].items() if value]


def test_faint_pencil_and_a_single_one(boxes_on, known):
    page = written(written(BLANK, "1", 140, 525), "2718", 700, 675, shade=212)
    assert boxes_on(known, Page(page)) == {
        "old_postcode": box_of("1", 140, 525),
        "fax": box_of("2718", 700, 675),
    }


def test_writing_is_followed_past_the_frame(boxes_on, known):
    page = Page(written(BLANK, "415 555 0135", 270, 675))
    assert boxes_on(known, page) == {"phone": box_of("415 555 0135", 270, 675)}


def test_a_printed_number_in_a_zone_is_no_writing(boxes_on):
    form = written(BLANK, "12.", 90, 662, 0, 0.8)
    page = Page(written(form, "4093", 200, 675))
    both = written(form, "25.", 670, 662, 0, 0.8)
    known = KnownForms([as_form("numbered", both)])
    assert boxes_on(known, Page(np.minimum(page.image, both))) == {
        "phone": box_of("4093", 200, 675)
    }


@pytest.mark.parametrize("zoned", [CELLS, ["cell11", "cell10"]], ids=["zoned", "not zoned"])
def test_neighbours_in_a_table_stay_out(boxes_on, zoned):
    form = BLANK.copy()
    form[580:] = 255
    for cell in CELLS.values():
        cv2.rectangle(form, cell, 0, 2)
    rough = {name: np.add(CELLS[name], (-7, -7, 14, 14)).tolist() for name in zoned}
    page = form
    for name, (x, y, _, _) in CELLS.items():
        if name != "cell10":
            page = written(page, "7" if name == "cell11" else "38526", x + 8, y + 36, scale=1.1)
    boxes = boxes_on(KnownForms([as_form("table", form, rough)]), Page(page))
    assert boxes["cell11"] == box_of("7", 578, 721, 1.1)
    assert set(boxes) == set(zoned) - {"cell10"}


def test_a_filled_copy_serves_as_the_image(boxes_on, known):
    copy = image_of("scans/copy-1.png")
    zones = {zone.field: zone.box for zone in known.place(Page(copy)).zones}
    by_copy = KnownForms([as_form("reply", copy, zones)])
    for name in "copy-1.png", "copy-4.png", "copy-5.png":  # itself, another hand, the same hand
        page = Page(image_of(f"scans/{name}"))
        boxes, expected = boxes_on(by_copy, page), boxes_on(known, page)
        assert list(boxes) == [field for field in ZONES if KEYED[name][field]]
        assert boxes == {field: pytest.approx(box, abs=8) for field, box in expected.items()}
    assert boxes_on(by_copy, Page(BLANK)) == {}


def test_a_cut_out_field_is_its_own_zone():
    cell = np.full((60, 200), 230, np.uint8)
    cv2.rectangle(cell, (2, 2, 196, 56), 60, 2)
    assert cut_out_strip(Page(cell)).empty
    strip = cut_out_strip(Page(written(cell, "305", 40, 45)))
    assert strip.box == box_of("305", 40, 45)
    zoom = len(strip.layout.darkness) / 60
    assert strip.band.top + strip.band.height / 2 == pytest.approx(
        (strip.box.y + strip.box.height / 2) * zoom, abs=2
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (2, 30_000), (64, 5)])
def test_a_cut_out_of_any_shape(shape):
    assert cut_out_strip(Page(np.full(shape, 255, np.uint8))).empty
