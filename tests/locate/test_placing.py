"""Which form a page is, where its zones land, and whether their print fits."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import mishaps
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fieldfilter import Form
from fieldfilter._locate.forms.features import corners_of
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._types import Page
from reply import (
    BLANK,
    OLD_AND_NEW_SWAPPED,
    PHONE_AND_FAX_SWAPPED,
    REPLY,
    ZONES,
    as_form,
    image_of,
    moved,
    swapped,
    written,
)

FILLED = written(written(BLANK, "6 0 6 3 7", 90, 525), "415 555 0135", 100, 675)


@pytest.fixture(scope="module")
def known():
    return KnownForms([REPLY])


def farthest_corner(placement, landing):
    """In heights of a zone."""
    errors = []
    for zone in placement.zones:
        true = landing(corners_of(*ZONES[zone.field]) + 0.5)
        errors.append(np.abs(zone.corners - true).max() / np.hypot(*(true[3] - true[0])))
    return max(errors)


@pytest.mark.parametrize("mishap", mishaps.ALL)
def test_zones_land_on_their_boxes(known, mishap):
    page, landing = mishap(FILLED)
    placement = known.place(page)
    assert placement.form == "reply"
    assert [(zone.field, zone.fits) for zone in placement.zones] == [(f, True) for f in ZONES]
    assert farthest_corner(placement, landing) < 0.08
    assert not placement.twice


@settings(max_examples=3)
@given(degrees=st.integers(0, 359))
def test_at_any_rotation(known, degrees):
    page, landing = mishaps.turned(FILLED, degrees)
    assert farthest_corner(known.place(page), landing) < 0.05


def test_a_pdf_is_a_form_image_at_300_dpi(tmp_path, caplog):
    large = Image.fromarray(cv2.resize(BLANK, None, fx=2, fy=2))
    large.save(tmp_path / "a.pdf", resolution=300, save_all=True, append_images=[large.rotate(90)])
    zones = {field: [2 * value for value in zone] for field, zone in ZONES.items()}
    placement = KnownForms([Form("reply", tmp_path / "a.pdf", zones)]).place(Page(FILLED))
    assert farthest_corner(placement, np.array) < 0.05
    assert "a.pdf has several pages, and only the first is the form" in caplog.text


def test_other_pages_are_no_form(known):
    letter = image_of("../letter-1.png")
    on_the_letterhead = np.vstack([BLANK[:125], letter[125:]])
    noise = np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8)
    specks = np.zeros((1, 1), np.uint8), np.full((3, 3000), 255, np.uint8)
    back = 255 - (255 - FILLED[:, ::-1]) // 8
    for image in letter, on_the_letterhead, BLANK[:, ::-1].copy(), back, noise, *specks:
        assert known.place(Page(image)) is None
    assert KnownForms([]).place(Page(FILLED)) is None


@pytest.mark.parametrize(
    ("edition", "unfit"),
    [
        (PHONE_AND_FAX_SWAPPED, "phone fax"),
        (OLD_AND_NEW_SWAPPED, "old_postcode new_postcode"),
        (moved(BLANK, (650, 440, 300, 110), 200, 0), "new_postcode"),
        (moved(BLANK, (650, 475, 300, 75), 50, 0), "new_postcode"),  # by one box of its comb
        (
            swapped(BLANK, (0, 440, 1240, 110), (0, 590, 1240, 110)),
            "old_postcode new_postcode phone fax",
        ),
        (BLANK[:, :1000].copy(), "moved fax"),
        (swapped(FILLED, (80, 376, 100, 24), (180, 376, 100, 24)), "born"),
    ],
    ids=["labels", "first words", "field", "box", "rows", "cut off", "hints"],
)
def test_a_zone_whose_print_differs_does_not_fit(known, edition, unfit):
    zones = known.place(Page(edition)).zones
    assert [zone.field for zone in zones if not zone.fits] == unfit.split()


def with_hints_inside(letters):
    image = BLANK.copy()
    image[376:400] = 255
    for cell, letter in enumerate(letters):
        image = written(image, letter, 94 + 50 * cell, 352, shade=170, scale=1)
    return image


@pytest.mark.parametrize(("letters", "fits"), [("MMDDYYYY", True), ("DDMMYYYY", False), ("", True)])
def test_hints_inside_a_zone_are_compared_under_the_writing(letters, fits):
    known = KnownForms([as_form("reply", with_hints_inside("MMDDYYYY"))])
    page = with_hints_inside(letters)
    for cell, digit in enumerate("10071984"):
        page = written(page, digit, 90 + 50 * cell, 358)
    assert known.place(Page(page)).zones[0].fits == fits


def test_a_filled_copy_serves_as_the_image():
    copy = written(written(image_of("scans/copy-2.png"), "none", 300, 615), "see over", 90, 725)
    zones = KnownForms([REPLY]).place(Page(copy)).zones
    known = KnownForms([as_form("reply", copy, {zone.field: zone.box for zone in zones})])
    for page in BLANK, image_of("scans/copy-3.png"):
        assert all(zone.fits for zone in known.place(Page(page)).zones)


def with_tick_boxes(across=0):
    image = BLANK.copy()
    for x in 400 + across, 520:
        cv2.rectangle(image, (x, 495, 30, 30), 40, 2)
    return image


def test_each_box_of_a_choice_is_a_zone():
    boxes = {"yes": (395, 490, 40, 40), "no": (515, 490, 40, 40)}
    known = KnownForms([as_form("reply", with_tick_boxes(), {"let": boxes, "fax": ZONES["fax"]})])
    zones = known.place(Page(written(with_tick_boxes(), "X", 400, 525))).zones
    assert [(zone.field, zone.option, zone.on_form, zone.fits) for zone in zones] == [
        ("let", "yes", boxes["yes"], True),
        ("let", "no", boxes["no"], True),
        ("fax", None, tuple(ZONES["fax"]), True),
    ]
    assert [zone.fits for zone in known.place(Page(with_tick_boxes(55))).zones] == [0, 1, 1]


@pytest.mark.parametrize(
    "sheet",
    [
        np.vstack([FILLED, BLANK]),
        np.hstack([FILLED, BLANK[::-1, ::-1]]),
        np.block([[FILLED, BLANK], [BLANK, FILLED]]),
    ],
    ids=["above", "beside and turned", "four"],
)
def test_a_second_form_on_a_sheet_is_seen(known, sheet):
    assert known.place(Page(sheet)).twice


def test_a_form_of_two_like_halves_is_there_once():
    halves = np.vstack([BLANK, BLANK])
    assert not KnownForms([as_form("with its stub", halves)]).place(Page(halves)).twice


def test_a_form_may_have_500_zones():
    sheet = np.vstack([BLANK[:250], np.full((1500, 1240), 255, np.uint8)])
    boxes = [(20 + 120 * x, 250 + 29 * y, 120, 29) for x in range(10) for y in range(50)]
    for box in boxes:
        cv2.rectangle(sheet, box, 60)
    known = KnownForms([as_form("grid", sheet, {f"cell_{i}": box for i, box in enumerate(boxes)})])
    page, landing = mishaps.turned(sheet, 2)
    for zone in known.place(page).zones:
        assert zone.fits
        assert np.abs(zone.corners - landing(corners_of(*zone.on_form) + 0.5)).max() < 4


def test_forms_that_differ_little_are_told_apart():
    shorter = BLANK.copy()
    shorter[780:810, 980:1180] = 255
    twins = {
        "plain": BLANK,
        "swapped": PHONE_AND_FAX_SWAPPED,
        "lettered": written(BLANK, "B", 520, 84, 0),
        "shorter": shorter,
    }
    known = KnownForms(as_form(name, image) for name, image in twins.items())
    for name, image in twins.items():
        page, _ = mishaps.faxed(written(image, "415 555 0135", 100, 675))
        assert known.place(page).form == name


def test_copies_and_threads_agree(known):
    copy = pickle.loads(pickle.dumps(known))
    with ThreadPoolExecutor(3) as threads:
        placements = list(threads.map(lambda k: k.place(Page(FILLED)), [known, known, copy]))
    first, *others = ([zone.corners.tolist() for zone in p.zones] for p in placements)
    assert others == [first, first]
