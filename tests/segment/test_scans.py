"""The same letter, in each of the forms that real scans take, gives the same fields."""

import io
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from fieldfilter import Extractor, FieldFilterError
from fieldfilter._pool import detector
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
    margin = 300 * (abs(degrees) > 6)
    matrix[:, 2] += margin
    size = WIDTH + 2 * margin, HEIGHT + 2 * margin
    return cv2.warpAffine(page, matrix, size, borderValue=(255, 255, 255)), matrix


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


def with_picture_above(picture):
    return np.vstack([picture, GREY]), np.array([[1, 0, 0], [0, 1, len(picture)]])


def dark_letterhead():
    head = Image.new("L", (WIDTH, 330), 20)
    for y in range(20, 300, 70):
        text = "Please write clearly, in ink, and reply soon"
        ImageDraw.Draw(head).text((30, y), text, 255, ImageFont.load_default(46), stroke_width=1)
    return with_picture_above(np.asarray(head))


def dithered_photo():
    shades = np.tile(np.linspace(10, 90, WIDTH).astype("u1"), (400, 1))
    return with_picture_above(np.asarray(Image.fromarray(shades).convert("1").convert("L")))


def marked(draw, pen=(0, 0, 0)):
    """`draw` marks a white overlay, given each number's left, top, right and bottom."""
    overlay = np.full((HEIGHT, WIDTH, 3), 255, "u1")
    for x, y, width, height in true_boxes().values():
        draw(overlay, *map(round, (x, y, x + width, y + height)))
    writing = pen + GREY[..., None] / 255 * np.subtract(255, pen)
    return (writing / 255 * overlay).astype("u1"), SAME


def highlight(image, left, top, right, bottom):
    image[top - 8 : bottom + 8, left - 10 : right + 10] = 255, 120, 190


def strike(image, left, top, right, bottom):
    cv2.line(image, (left - 9, top + 20), (right + 9, bottom - 17), (210, 40, 40), 3, cv2.LINE_AA)


def ring(image, left, top, right, bottom):
    middle, axes = ((left + right) // 2, (top + bottom) // 2), ((right - left) // 2 + 12, 33)
    cv2.ellipse(image, middle, axes, 0, 0, 360, (30, 50, 170), 3, cv2.LINE_AA)


def stamp(image, left, top, right, bottom, colour=(215, 50, 50)):
    own = Image.new("RGB", (200, 70), "white")
    ImageDraw.Draw(own).text((45, 12), "PAID", colour, ImageFont.load_default(42))
    ImageDraw.Draw(own).rectangle((2, 2, 197, 67), outline=colour, width=3)
    own = np.asarray(own.rotate(17, Image.Resampling.BILINEAR, True, fillcolor="white"))
    image[top - 45 :, left:][: len(own), : own.shape[1]] = own


def on_dark_bands():
    page = GREY.copy()
    for x, y, width, height in true_boxes().values():
        band = page[round(y) - 14 : round(y + height) + 14, round(x) - 10 : round(x + width) + 10]
        band[:] = 255 - 0.8 * band
    return page, SAME


noise = np.random.default_rng(0)
FORMS = {
    "plain": lambda: (GREY, SAME),
    "small": lambda: scaled(0.6),
    "large": lambda: scaled(4),
    "skewed": lambda: skewed(GREY, 5),
    "steeply skewed": lambda: skewed(GREY, 12),
    "steeply skewed, in colour": lambda: skewed(coloured((30, 50, 160), (255, 255, 255))[0], -20),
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
    "dark letterhead": dark_letterhead,
    "dithered photo": dithered_photo,
    "light on dark bands": on_dark_bands,
    "highlighted": lambda: marked(highlight),
    "ringed": lambda: marked(ring),
    "very long": lambda: (np.pad(GREY, [(0, 20_000), (0, 0)], "edge"), SAME),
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


def test_a_value_that_is_struck_through_is_not_read(digits):
    assert Extractor()(digits.filter(marked(strike)[0])) == []


@pytest.mark.parametrize(
    ("pen", "ink"),
    [((0, 0, 0), (215, 50, 50)), ((25, 45, 150), (215, 50, 50)), ((190, 25, 35), (60, 80, 200))],
)
def test_a_stamp_across_the_numbers_passes_no_wrong_value(digits, pen, ink):
    (document,) = digits.read(marked(partial(stamp, colour=ink), pen)[0])
    found = {field.name: field.value for field in document.fields}
    assert document.needs_review or found == LETTER_FIELDS
    assert all(LETTER_FIELDS[f.name] == f.value for f in document.fields if f.accepted)


@pytest.mark.parametrize("rotation", TURNS)
def test_a_turned_page_is_read_and_says_so(digits, rotation):
    page = np.rot90(GREY, rotation // 90)
    result = digits.filter(page)
    assert result.rotation == rotation
    check_fields(result, TURNS[rotation])
    largest = max(result.components, key=lambda component: component.mask.sum())
    assert largest.image[largest.mask].mean() < 130


SPACED = pytest.mark.xfail(reason="the recognizer spells a space between digits far off centre")


@pytest.mark.parametrize("frame", [pytest.param("boxes", marks=SPACED), "comb", "dots"])
def test_a_form_with_a_cell_for_each_digit(digits, frame):
    form = Image.new("L", (1100, 520), 255)
    pen, cell = ImageDraw.Draw(form), 46
    for row, (name, value) in enumerate(LETTER_FIELDS.items()):
        base = 130 + 140 * row
        pen.text((40, base), name.title(), 0, ImageFont.load_default(28), anchor="ls")
        for place, digit in enumerate(value):
            left = 400 + cell * place
            # Some of the digits touch their frame.
            origin = (
                left + cell / 2 + (frame != "dots") * 9 * (place % 3 - 1),
                base - 4 * (place % 2),
            )
            pen.text(origin, digit, 20, ImageFont.load_default(46), anchor="ms")
            if frame == "boxes":
                pen.rectangle((left, base - 50, left + cell + 1, base + 2), outline=0, width=2)
            elif frame == "comb":
                corners = (
                    (left, base - 16),
                    (left, base),
                    (left + cell, base),
                    (left + cell, base - 16),
                )
                pen.line(corners, 0, 2)
            else:
                for x in range(left, left + cell, 8):
                    pen.ellipse((x, base - 1, x + 2, base + 1), 0)
    fields = Extractor()(digits.filter(form))
    assert {field.name: field.value for field in fields} == LETTER_FIELDS


def test_print_is_told_from_pen(digits):
    page = Image.new("L", (700, 200), 255)
    ImageDraw.Draw(page).text(
        (40, 80), "Boston, MA 02110 in the USA", 0, ImageFont.load_default(30)
    )
    assert [(f.value, f.handwritten) for f in Extractor()(digits.filter(page))] == [
        ("02110", False)
    ]

    # A 1, a 7 and a 4 as a pen makes them.
    strokes = {
        "1": [[(3, 9), (12, 0), (9, 36)]],
        "7": [[(0, 3), (21, 0), (7, 37)], [(4, 19), (22, 17)]],
        "4": [[(11, 0), (0, 23), (24, 21)], [(18, 9), (15, 37)]],
    }
    written = np.full((200, 700), 255, "u1")
    for place, digit in enumerate("74174"):
        for stroke in strokes[digit]:
            points = np.array(stroke) * (1 + place % 2 / 7) + (200 + 33 * place, 80 + place % 3 * 3)
            cv2.polylines(written, [points.astype("i4")], False, 40, 2, cv2.LINE_AA)
    assert [(f.value, f.handwritten) for f in Extractor()(digits.filter(written))] == [
        ("74174", True)
    ]


@pytest.mark.parametrize("size", [(60, 80), (1240, 1754)])
def test_a_lone_digit(digits, size):
    page = Image.new("L", size, 255)
    ImageDraw.Draw(page).text((size[0] / 2, size[1] / 2), "8", 0, ImageFont.load_default(48), "mm")
    assert [field.value for field in Extractor([r"d=\d"])(digits.filter(page))] == ["8"]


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
    monkeypatch.setattr(detector, "_STRIP_PIXELS", 1)
    tall = np.vstack([GREY] * 3)
    in_strips = [component.score for component in digits.filter(tall).components]
    monkeypatch.undo()
    whole = [component.score for component in digits.filter(tall).components]
    assert in_strips == pytest.approx(whole, abs=0.02)
