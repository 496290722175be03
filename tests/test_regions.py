from dataclasses import replace

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldfilter._pool.pool import Pool
from fieldfilter._regions.decide import result_of
from fieldfilter._regions.grouping import with_logits
from fieldfilter._types import enclose
from helpers import iou, true_boxes


def test_a_component_is_accepted_above_zero_and_has_its_pixels(result):
    assert {component.accepted for component in result.components} == {True, False}
    for component in result.components:
        assert component.accepted == (component.score > 0)
        assert component.image.shape == component.mask.shape == component.box[:1:-1]
        assert component.image[component.mask].mean() < 160


@settings(max_examples=25)
@given(st.integers(0, 1000), st.floats(0, 1))
def test_every_accepted_component_is_in_exactly_one_region(page, seed, share):
    described = Pool.load().describe(page)
    scores = share - np.random.default_rng(seed).random(len(described.layout))
    result = result_of(Pool.load(), "", described, scores)
    held = [part for region in result.regions for part in region._parts]
    assert len(held) == len(set(held))
    assert set(np.flatnonzero(scores > 0)) <= set(held)
    for region in result.regions:
        assert any(component.accepted for component in region.components)
        assert region.box == enclose(component.box for component in region.components)


def test_a_rejected_digit_does_not_break_its_number(page, result):
    box = true_boxes()["17432483"]
    own = sorted((c for c in result.components if iou(c.box, box) > 0.03), key=lambda c: c.box.x)
    logits = np.full(len(result.components), -9.0)
    logits[[component._index for component in own]] = 5
    logits[own[3]._index], logits[own[-1]._index] = -9, -1  # one between, and one beside
    pool = Pool.load()
    (region,) = result_of(pool, "", with_logits(pool.describe(page), logits), logits).regions
    assert list(region._parts) == [component._index for component in own]


def test_a_digit_that_touches_the_line_above_is_framed_by_its_own_ink(page, result):
    box = true_boxes()["17432483"]
    digit = next(c for c in result.components if iou(c.box, box) > 0.05)
    x, y, _, height = digit.box
    x += int(digit.mask[1].argmax())
    joined = cv2.line(page.image.copy(), (x, y + 2), (x + 5, y - 2 * height), 40, 3)
    described = Pool.load().describe(replace(page, image=joined))
    layout = described.layout
    boxes, bodies = layout.page_boxes(layout.boxes), layout.page_boxes(described.bodies)
    index = np.argmax([iou(digit.box, other) for other in boxes])
    assert boxes[index, 3] > 2.9 * height
    assert iou(bodies[index], digit.box) > 0.5


def test_a_regions_image_is_padded_dark_ink_on_white(digits, page):
    region = max(digits.filter(255 - page.image // 2).regions, key=lambda region: region.box.width)
    assert region.image.dtype == np.uint8
    assert region.image.shape[0] > region.box.height
    assert np.median(region.image) > 240
    assert cv2.countNonZero((region.image < 60).view("u1")) > 200
