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


@settings(max_examples=3)
@given(degrees=st.integers(0, 359))
def test_at_any_rotation(known, degrees):
    page, landing = mishaps.turned(FILLED, degrees)
    assert farthest_corner(known.place(page), landing) < 0.05


def test_a_pdf_is_a_form_image_at_300_dpi(tmp_path):
    large = Image.fromarray(cv2.resize(BLANK, None, fx=2, fy=2))
    large.save(tmp_path / "a.pdf", resolution=300, save_all=True, append_images=[large.rotate(90)])
    zones = {field: [2 * value for value in zone] for field, zone in ZONES.items()}
    placement = KnownForms([Form("reply", tmp_path / "a.pdf", zones)]).place(Page(FILLED))
    assert farthest_corner(placement, np.array) < 0.05


def test_other_pages_are_no_form(known):
    letter = image_of("../letter-1.png")
    on_the_letterhead = np.vstack([BLANK[:125], letter[125:]])
    noise = np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8)
    specks = np.zeros((1, 1), np.uint8), np.full((3, 3000), 255, np.uint8)
    for image in letter, on_the_letterhead, BLANK[:, ::-1].copy(), noise, *specks:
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
    ],
    ids=["labels", "first words", "field", "box", "rows", "cut off"],
)
def test_a_zone_whose_print_differs_does_not_fit(known, edition, unfit):
    zones = known.place(Page(edition)).zones
    assert [zone.field for zone in zones if not zone.fits] == unfit.split()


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
