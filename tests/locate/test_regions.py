import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldfilter import Extractor, Reading
from fieldfilter._extractor import as_pipeline
from fieldfilter._locate.grouping import band_of
from fieldfilter._locate.work import PageWork, parts_of, work_of
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Band
from fieldfilter._read import strips
from fieldfilter._read.lattice import best_path
from fieldfilter._types import enclose
from helpers import believing, components_of, iou, true_boxes

CODE = "17432483"


def reading_of(result):
    work = work_of(result)
    return as_pipeline(work.pool).read(work, result.member, result).reading


def test_a_component_is_accepted_above_zero_and_has_its_pixels(result):
    assert {component.accepted for component in result.components} == {True, False}
    for component in result.components:
        assert component.accepted == (component.score > 0)
        assert component.image.shape == component.mask.shape == component.box[:1:-1]
        assert component.image[component.mask].mean() < 160


@settings(max_examples=25)
@given(st.integers(0, 1000), st.floats(0, 1))
def test_every_accepted_component_is_in_exactly_one_region(result, seed, share):
    scores = share - np.random.default_rng(seed).random(len(result.components))
    result = work_of(result).result_of("", scores)
    held = [part for region in result.regions for part in parts_of(region)]
    assert len(held) == len(set(held))
    assert set(np.flatnonzero(scores > 0)) <= set(held)
    for region in result.regions:
        assert any(component.accepted for component in region.components)
        assert region.box == enclose(component.box for component in region.components)


def test_past_the_member_nothing_looks_at_the_features(page):
    work = PageWork(Pool.load(), page)
    scores = work.pool.scores(work.pool.manifest.default, work.features.features)
    before = work.result_of("", scores)
    fields = Extractor()(before)
    work._features, work.done = work.features._replace(features=None), {}
    after = work.result_of("", scores)
    assert (after.regions, Extractor()(after)) == (before.regions, fields)


def test_a_rejected_digit_does_not_break_its_number(result):
    code = components_of(result, CODE)
    (region,) = believing(result, places=code[:3] + code[4:]).regions
    assert parts_of(region).tolist() == code


@pytest.mark.parametrize(
    "seen", [[0, 1, 2], [5, 6, 7], [3, 4, 5], [0, 1, 2, 7], [0, 1, 2, 5, 6, 7]]
)
def test_a_number_that_the_member_cut_is_read_whole_and_once(result, seen):
    code = components_of(result, CODE)
    cut = believing(result, places=[code[place] for place in seen])
    assert all(len(region.components) < len(code) for region in cut.regions)
    assert [field.value for field in Extractor()(cut)] == [CODE]
    assert [parts_of(region).tolist() for region in reading_of(cut).regions] == [code]


def test_a_dash_is_not_worth_reading(digits, page):
    image = page.image.copy()
    cv2.line(image, (300, 772), (320, 772), 20, 2)
    result = digits.filter(image)
    dash = max(range(len(result.components)), key=lambda place: result.components[place].box.y)
    assert result.components[dash].box.height < 10
    assert reading_of(believing(result, places=[dash])).regions == ()


@pytest.mark.parametrize("size", [0.2, 3.5])
def test_a_number_is_read_at_its_own_height_beside_ink_of_another(result, monkeypatch, size):
    code = believing(result, CODE)
    own = band_of(work_of(code).features, parts_of(code.regions[0]), np.ones(len(CODE)))
    height = size * own.height
    other = Band(own.left - 20, own.right + 20, own.top + (own.height - height) / 2, height)
    bands, counts = iter([other, own]), iter([20, 8])
    monkeypatch.setattr(strips, "band_of", lambda *of: next(bands, None) or band_of(*of))
    monkeypatch.setattr(strips, "expected_digits", lambda *_: next(counts))
    (strip,) = strips.number_strips(work_of(code), code.regions * 2, len(CODE))
    assert CODE in best_path(strip.lattice)[0]


def test_the_member_decides_how_much_a_reader_gets(result):
    def width_read(scores):
        widths = []

        def reader(regions):
            widths.extend(region.image.shape[1] for region in regions)
            return [Reading("", 0)] * len(regions)

        Extractor(reader=reader)(work_of(result).result_of("", scores))
        return sum(widths)

    scores = np.array([component.score for component in result.components])
    assert width_read(-np.ones_like(scores)) == 0
    assert 0 < 3 * width_read(scores) < width_read(np.ones_like(scores))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0.1, 1))
def test_no_field_comes_twice(result, seed, share):
    places = np.flatnonzero(np.random.default_rng(seed).random(len(result.components)) < share)
    values = [field.value for field in Extractor()(believing(result, places=places))]
    assert len(values) == len(set(values))


def test_a_digit_that_touches_the_line_above_is_framed_by_its_own_ink(page, result):
    digit = result.components[components_of(result, CODE)[3]]
    x, y, _, height = digit.box
    x += int(digit.mask[1].argmax())
    joined = cv2.line(page.image.copy(), (x, y + 2), (x + 5, y - 2 * height), 40, 3)
    layout, _, bodies = Pool.load().detector(replace(page, image=joined))
    assert max(iou(body, digit.box) for body in layout.page_boxes(bodies)) > 0.5


def test_a_regions_image_is_padded_dark_ink_on_white(digits, page):
    for image in (page.image, 255 - page.image // 2, 255 - page.image):
        regions = digits.filter(image).regions
        region = max(regions, key=lambda region: iou(region.box, true_boxes()[CODE]))
        assert region.image.dtype == np.uint8
        assert region.image.shape[0] > region.box.height
        assert np.median(region.image) > 240
        assert cv2.countNonZero((region.image < 60).view("u1")) > 200


def test_a_pickled_region_is_its_own_pixels_and_little_more(result):
    (region,) = believing(result, CODE).regions
    content = pickle.dumps(region)
    assert len(content) < 4 * region.image.size
    copy = pickle.loads(content)
    assert np.array_equal(copy.image, region.image)
    assert np.array_equal(copy.components[0].mask, region.components[0].mask)


def test_a_pickled_result_can_still_be_read(result):
    Extractor(reader=lambda regions: [Reading("", 0)] * len(regions))(result)
    assert Extractor()(pickle.loads(pickle.dumps(result))) == Extractor()(result)
