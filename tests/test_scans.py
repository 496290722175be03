"""The same letter, worn in each of the ways that real scans are, gives the same fields."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from fieldfilter import Extractor, FieldFilterError
from fieldfilter._pool import detector as features
from fieldfilter._segment import layout
from helpers import LETTER, LETTER_FIELDS, iou, true_boxes

GREY = np.asarray(Image.open(LETTER).convert("L"))
HEIGHT, WIDTH = GREY.shape
SAME = np.eye(2, 3)


def ruled(squared):
    page = GREY.copy()
    page[27::105] = page[28::105] = 90
    if squared:
        page[27::35] = np.minimum(page[27::35], 150)
        page[:, ::35] = np.minimum(page[:, ::35], 150)
    return page


def scaled(zoom):
    return cv2.resize(GREY, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), SAME * zoom


def skewed(page, degrees):
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
    return cv2.warpAffine(page, matrix, (WIDTH, HEIGHT), borderValue=255), matrix


def framed(level):
    return np.pad(GREY, 90, constant_values=level), np.array([[1, 0, 90], [0, 1, 90]])


def fax():
    buffer = io.BytesIO()
    squat = Image.fromarray(GREY).resize((WIDTH * 2, HEIGHT), Image.Resampling.BILINEAR)
    squat.point(lambda v: 255 * (v > 170)).convert("1").save(buffer, "TIFF", dpi=(204, 98))
    return buffer.getvalue(), np.array([[2, 0, 0], [0, 1, 0]])


def with_halftone():
    rows, columns = np.indices((500, WIDTH))
    dots = 255 * (np.sin(rows * 0.35) * np.sin(columns * 0.35) < 0.4)
    return np.vstack([GREY, dots.astype("u1")]), SAME


def coloured(ink, paper):
    share = GREY[..., None] / 255
    return (share * paper + (1 - share) * ink).astype("u1"), SAME


noise = np.random.default_rng(0)
FORMS = {
    "plain": lambda: (GREY, SAME),
    "small": lambda: scaled(0.6),
    "large": lambda: scaled(4),
    "skewed": lambda: skewed(GREY, 5),
    "ruled": lambda: (ruled(False), SAME),
    "squared": lambda: (ruled(True), SAME),
    "ruled and skewed": lambda: skewed(ruled(False), -4),
    "shadow": lambda: ((GREY * np.linspace(0.3, 1, WIDTH)).astype("u1"), SAME),
    "hard shadow": lambda: ((GREY * np.where(np.arange(WIDTH) < 560, 0.5, 1)).astype("u1"), SAME),
    "faint": lambda: (255 - (255 - GREY) // 5, SAME),
    "red on yellow": lambda: coloured((230, 60, 60), (250, 240, 150)),
    "show-through": lambda: (
        np.minimum(GREY, 255 - (255 - cv2.blur(GREY[:, ::-1], (5, 5))) // 4),
        SAME,
    ),
    "speckle": lambda: (np.where(noise.random(GREY.shape) < 0.01, 0, GREY).astype("u1"), SAME),
    "grain": lambda: (
        (GREY * 0.8 + noise.normal(0, 8, GREY.shape)).clip(0, 255).astype("u1"),
        SAME,
    ),
    "black border": lambda: framed(0),
    "dark table": lambda: framed(70),
    "white on black": lambda: (255 - GREY, SAME),
    "halftone picture": with_halftone,
    "fax": fax,
}
TURNS = {
    90: [[0, 1, 0], [-1, 0, WIDTH]],
    180: [[-1, 0, WIDTH], [0, -1, HEIGHT]],
    270: [[0, -1, HEIGHT], [1, 0, 0]],
}


def check_fields(result, matrix):
    fields = Extractor()(result)
    assert {field.name: field.value for field in fields} == LETTER_FIELDS
    for field in fields:
        x, y, width, height = true_boxes()[field.value]
        corners = [[x + dx, y + dy, 1] for dx in (0, width) for dy in (0, height)]
        assert iou(field.box, cv2.boundingRect(np.float32(corners @ np.transpose(matrix)))) > 0.55


@pytest.mark.parametrize("form", FORMS)
def test_the_same_fields_on_the_right_ink(digits, form):
    page, matrix = FORMS[form]()
    result = digits.filter(page)
    assert result.rotation == 0
    check_fields(result, matrix)


@pytest.mark.parametrize("rotation", TURNS)
def test_a_turned_page_is_read_and_says_so(digits, rotation):
    page = np.rot90(GREY, rotation // 90)
    result = digits.filter(page)
    assert result.rotation == rotation
    check_fields(result, TURNS[rotation])
    largest = max(result.components, key=lambda component: component.mask.sum())
    assert largest.image[largest.mask].mean() < 130


def test_a_few_marks_are_left_as_they_are(digits):
    x, y, width, height = true_boxes()["70472"]
    snippet = GREY[y - 10 : y + height + 10, x - 10 : x + width + 10]
    assert [field.value for field in Extractor()(digits.filter(snippet))] == ["70472"]
    assert digits.filter(snippet[::-1, ::-1]).rotation == 0


@pytest.mark.parametrize(
    "blank",
    [
        np.full((900, 700), 255, "u1"),
        np.zeros((900, 700), "u1"),
        noise.normal(220, 4, (900, 700)).astype("u1"),
        np.tile(np.linspace(120, 250, 700), (900, 1)).astype("u1"),
        np.zeros((1, 1), "u1"),
        np.full((2, 5000), 255, "u1"),
    ],
)
def test_a_blank_page_gives_an_empty_result(digits, blank):
    result = digits.filter(blank)
    assert result.components == result.regions == ()


def test_too_many_marks_are_refused(digits, monkeypatch):
    monkeypatch.setattr(layout, "MAX_COMPONENTS", 10)
    with pytest.raises(FieldFilterError, match=r"letter-1\.png.*limit is 10"):
        digits.filter(LETTER)


def test_strips_give_the_scores_of_the_whole_page(digits, result, monkeypatch):
    monkeypatch.setattr(features, "_STRIP_PIXELS", 1)
    tall = np.vstack([GREY] * 3)
    in_strips = [component.score for component in digits.filter(tall).components]
    monkeypatch.undo()
    whole = [component.score for component in digits.filter(tall).components]
    assert in_strips == pytest.approx(whole, abs=0.02)
