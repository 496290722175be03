"""What the networks are given to learn from."""

import re
from itertools import islice
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fieldfilter import FieldFilterError
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.detector import LOGIT
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.zone_reader import FILLED, MARGIN, STRUCK, TICK
from fieldfilter_training._synthesis.allographs import invent_hand
from fieldfilter_training._synthesis.canvas import FIRST_DIGIT
from fieldfilter_training._synthesis.corrections import strike_out
from fieldfilter_training._synthesis.crops import Crops
from fieldfilter_training._synthesis.material import load_material, read_printed_numbers
from fieldfilter_training._synthesis.pages import write_pages
from fieldfilter_training._synthesis.runs import Run
from fieldfilter_training._synthesis.sheets import make_sheet
from fieldfilter_training._synthesis.strips import Strips
from fieldfilter_training._synthesis.texts import ALPHABET, amount_format, date_format, transcribe
from fieldfilter_training._synthesis.writing import LineSynthesizer
from fieldfilter_training._synthesis.zones import WIDTHS, compose_zone
from helpers import SAMPLES, true_boxes


@pytest.fixture(scope="module")
def training_data(page):
    layout, features, _ = Pool.load().detector(page)
    sheet = make_sheet(layout, features[:, LOGIT], read_coco([SAMPLES])[0].numbers)
    return [sheet], LineSynthesizer(load_material([]), [sheet.hand]), 10, 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tel. No 12 or AB-3, 40 euros", "… 12 … AB-3, 40 ¤"),
        ("né à  LILLE (59)", "… LILLE (59)"),
        ("30th", "30…"),
        ("PO Box 12, 3 août or 27 Oct: 12k Cr", "PO BOX 12, 3 AOUT … 27 OCT: 12K CR"),
        ("▒▒ ▒ 12", "▒ 12"),
        ("₹ 1,20,000/- or Rs.**50=", "¤ 1,20,000/- … ¤.50="),
    ],
)
def test_transcribing(text, expected):
    assert transcribe(text) == expected


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_strip_has_its_text_and_a_step_its_batch(training_data, step):
    batch = Strips(*training_data).batch(step)
    for strip, again in zip(batch, Strips(*training_data).batch(step), strict=True):
        assert np.array_equal(strip.image, again.image)
        assert np.isfinite(strip.image).all()
        assert set(strip.text) <= set(ALPHABET)
        if strip.composed:
            marked = strip.frames[strip.frames >= FIRST_DIGIT] - FIRST_DIGIT
            assert set(map(str, marked)) <= set(strip.text)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_crops_targets_lie_on_its_ink(training_data, step):
    crops = Crops(*training_data).batch(step)
    images, targets = np.stack([c.image[0] for c in crops]), np.stack([c.target for c in crops])
    assert np.isfinite(images).all()
    assert images[targets > 0].mean() > 4 * images[targets == 0].mean()


@settings(max_examples=30)
@given(st.randoms(use_true_random=True))
def test_an_invented_hand_has_every_digit_whole_and_on_the_baseline(random):
    hand = invent_hand(random)
    assert set(hand.characters) == set("0123456789")
    for (glyph,) in hand.characters.values():
        top, bottom = glyph.points[:, 1].min(), glyph.points[:, 1].max()
        assert (top, bottom) == pytest.approx((-1, 0), abs=0.35)
        steps = np.hypot(*np.diff(glyph.points, axis=0).T)
        assert (steps > 0.08).sum() <= 1  # the pen is lifted once at the most


def test_only_a_real_strip_may_leave_marks_out_of_its_text(training_data):
    strips = [strip for step in range(4) for strip in Strips(*training_data).batch(step)]
    assert {(one.composed, one.unspelled.any()) for one in strips if one.text} == {
        (True, False), (False, True),
    }  # fmt: skip
    left_out = {ALPHABET[i] for one in strips for i in np.flatnonzero(one.unspelled.any(axis=1))}
    assert not any(map(str.isalnum, left_out))


def test_pen_strokes_and_scanned_numbers_are_read(tmp_path, page):
    steps = np.array([[0, 0, 20, 10], [-64, 64, -64, 64]])  # a 1, and then a word of one stroke
    pens = {"stroke_starts": [0, 2, 4], "item_starts": [0, 1, 2], "texts": ["1", "il"]}
    np.savez(tmp_path / "pen.npz", steps=steps, writers=[3, 3], **pens)
    x, y, width, height = map(round, true_boxes()["70472"])
    crop = page.image[y - 6 : y + height + 6, x - 6 : x + width + 6]
    Image.fromarray(crop).save(tmp_path / "zip.png")
    (tmp_path / "numbers.csv").write_text("image,text,writer\nzip.png,70472,a\n")

    material = load_material([tmp_path / "pen.npz", tmp_path / "numbers.csv"])
    (one,) = material.pens[0].characters["1"]
    assert (one.points[:, 1].min(), one.points[:, 1].max()) == pytest.approx((-1, 0), abs=0.03)
    assert material.pen_words[0][0].text == "il"
    for hand in material.sources[0]:
        assert [number.text for number in hand.numbers] == ["70472"]
        assert set(hand.characters) == set("70472")
    with pytest.raises(FieldFilterError, match=r"zip\.png: not a font"):
        load_material([tmp_path / "zip.png"])


def test_synthetic_pages_have_boxes_on_their_ink(training_data, tmp_path):
    write_pages(tmp_path, training_data[1], 2, "seed")
    for labelled in read_coco([tmp_path]):
        grey = np.asarray(Image.open(labelled.path).convert("L"))
        assert labelled.numbers
        for number in labelled.numbers:
            x, y, width, height = map(round, number.box)
            assert grey[y : y + height, x : x + width].min() < 200


@given(st.randoms(use_true_random=True))
def test_a_sum_is_grouped_and_a_date_has_a_day_and_a_month(random):
    digits = re.findall(r"[n\d]+", amount_format(random).removesuffix("/100"))
    assert all(len(group) in (2, 3) for group in digits[1:-1])
    least, middle, most = sorted(map(int, date_format(random, "/").split("/")))
    assert least <= 12
    assert middle <= 31
    assert most < 100 or 1900 <= most < 2100


@settings(max_examples=30)
@given(st.randoms(use_true_random=True))
def test_a_value_that_is_struck_out_is_no_number(training_data, random):
    synthesizer = training_data[1]
    run = Run(synthesizer.handwriting(random))
    synthesizer.spell(random, run, "20417")
    strike_out(random, run)
    x = np.concatenate(run.strikes)[:, 0]
    assert transcribe(run.text) == STRUCK
    assert (x.min(), x.max()) == pytest.approx((0, run.end), abs=0.7)


def test_strips_need_no_real_pages(training_data):
    assert all(strip.composed for strip in Strips([], *training_data[1:]).batch(0))


def test_printed_numbers_of_writers_that_are_held_out_stay_unread(tmp_path, page):
    x, y, width, height = map(round, true_boxes()["70472"])
    crop = page.image[y - 6 : y + height + 6, x - 6 : x + width + 6]
    Image.fromarray(crop).save(tmp_path / "zip.png")
    (tmp_path / "numbers.csv").write_text("image,text,writer\nzip.png,70472,a\nnone.png,1,b\n")
    (number,) = read_printed_numbers(tmp_path / "numbers.csv", lambda writer: writer != "b")
    rows = number.glyph().points[:, 1]
    assert number.text == "70472"
    assert (rows.min(), rows.max()) == pytest.approx((-1, 0), abs=0.3)


@pytest.fixture(scope="module")
def zones(training_data):
    random = Random(0)
    return [compose_zone(random, training_data[1], width) for width in WIDTHS * 60]


def test_a_zones_digits_lie_where_its_labels_say(zones):
    for zone, at in zones:
        width = zone.image.shape[2]
        assert set(zone.text) <= set(ALPHABET)
        assert MARGIN <= at.left < at.right <= width - MARGIN + 0.01
        assert set(map(str, zone.frames[zone.frames >= FIRST_DIGIT] - FIRST_DIGIT)) <= set(
            zone.text
        )
        if at.end > at.start:
            top, bottom = (max(round(at.middle + side * at.size / 2), 0) for side in (-1, 1))
            assert zone.image[0, top:bottom, int(at.start) : int(at.end) + 2].any()


@pytest.mark.parametrize(
    "kind", ["", TICK, FILLED, f"{STRUCK}.*", r".*\d\.\d\d", r".*\d ?[A-Z]{3}.*"]
)
def test_zones_hold_each_kind_of_entry(zones, kind):
    assert any(re.fullmatch(kind, zone.text) for zone, _ in zones)


@given(st.randoms(use_true_random=True))
def test_raised_cents_are_small_and_follow_a_point_that_has_no_ink(training_data, random):
    synthesizer = training_data[1]
    run = synthesizer.written(random, synthesizer.print(random), "125^50 CR")
    units, point, tenths = run.placed[2:5]
    assert transcribe(run.text) == "125.50 CR"
    assert len(point.glyph.points) == 0
    assert tenths.scale_y < 0.7 * units.scale_y
    assert tenths.drop < -0.25


@given(st.randoms(use_true_random=True))
def test_boxes_spell_what_is_printed_between_their_digits(training_data, random):
    synthesizer = training_data[1]
    run = synthesizer.boxed_number(random, synthesizer.print(random), 20)
    inked = [one for one in run.placed if len(one.glyph.points)]
    implied = [one.glyph.text for one in run.placed[1:] if not len(one.glyph.points)]
    between = [mark for x, mark in run.marks if inked[0].left < x < inked[-1].left]
    # Only the wall before a box for cents is spelled with nothing printed.
    assert implied == between or (implied, len(run.cells)) == (["."], 2)


def test_scanned_zones_depend_on_their_seed_alone(training_data):
    pytest.importorskip("torch")
    from fieldfilter_training._synthesis.scanned import scanned_zones

    first, again = (list(islice(scanned_zones(training_data[1], 3), 16)) for _ in range(2))
    for zone, same in zip(first, again, strict=True):
        assert np.array_equal(zone.page, same.page)
        assert zone.page.shape[::2] == (128, 3)
        assert zone.box[1::2] == (24, 80)
    assert {zone.blank is None for zone in first} == {True, False}


def test_the_shipped_readers_read_their_joint_batches_only_with_the_right_labels(
    training_data, monkeypatch
):
    torch = pytest.importorskip("torch")
    from fieldfilter_training._networks import readers, specs

    monkeypatch.setattr(readers.os, "cpu_count", lambda: 1)
    pool, data = Pool.load(), specs.TrainingData(*training_data)
    both = (
        specs.zone_reader_spec(data, pool.zone_reader),
        specs.recognizer_spec(data, pool.recognizer),
    )
    networks = torch.nn.ModuleList(spec.network for spec in both).eval()
    with readers.feeding(*training_data[:2], 2560, 0) as batches, torch.no_grad():
        batch = batches(1)
        right = readers.readers_loss(networks, batch)
        for images in ("windows", "strips"):
            shuffled = batch._replace(**{images: getattr(batch, images).roll(1, 0)})
            assert readers.readers_loss(networks, shuffled) > 2 * right
