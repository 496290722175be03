"""Overlays, review crops, the mark on our pictures, and the report of a config's forms."""

import io
from itertools import combinations

import cv2
import mishaps
import numpy as np
from PIL import Image

from fieldfilter import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pool.pool import Pool
from fieldfilter._report.captions import Caption, draw_captions
from fieldfilter._report.html import pool_report
from fieldfilter._report.overlay import draw_overlay, zone_crop
from fieldfilter._report.png import encode_png, is_our_picture
from fieldfilter._types import Box, overlap
from reply import BLANK, FOLDER, REPLY, ZONES


def test_captions_do_not_overprint_or_leave_the_page():
    boxes = [Box(40 * column, 25 * row, 40, 25) for row in range(4) for column in range(3)]
    captions = [Caption(f"long_field_name {n}", box, (0, 0, 0)) for n, box in enumerate(boxes)]
    places = draw_captions(np.full((400, 600, 3), 255, np.uint8), captions, 1)
    assert not any(overlap(*pair) for pair in combinations(places, 2))
    assert all(x >= 0 and y >= 0 and x + w <= 600 and y + h <= 400 for x, y, w, h in places)


def test_a_review_crop_is_upright_and_has_the_label():
    page, _ = mishaps.turned(BLANK, 100)
    for zone in KnownForms([REPLY]).place(page).zones:
        crop = cv2.imdecode(np.frombuffer(zone_crop(page, [zone]), np.uint8), cv2.IMREAD_GRAYSCALE)
        x, y, width, height = ZONES[zone.field]
        labelled = BLANK[y - 28 : y + height - 3, x + 3 : x + width - 3]
        assert cv2.matchTemplate(crop, labelled, cv2.TM_CCOEFF_NORMED).max() > 0.7


def test_only_our_own_pictures_are_replaced(result):
    overlay = draw_overlay(result)
    ours = encode_png(overlay)
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(ours)))[..., ::-1], overlay)
    assert is_our_picture(ours)

    edited = io.BytesIO()
    Image.open(io.BytesIO(ours)).save(edited, "PNG")
    for other in cv2.imencode(".png", overlay)[1].tobytes(), edited.getvalue(), ours[:20], b"text":
        assert not is_our_picture(other)


def test_show_draws_each_zone_with_its_coordinates(cli, tmp_path):
    status, output, _ = cli(
        "show", "--config", FOLDER / "fieldfilter.toml", "--html", tmp_path / "a"
    )
    assert status == 0
    assert "form reply has zones for born, moved" in output
    html = (tmp_path / "a").read_text()
    for field, (x, y, width, height) in ZONES.items():
        assert f'<rect x="{x}" y="{y}" width="{width}" height="{height}"' in html
        assert f"<td>{field}</td><td>{x}</td><td>{y}</td>" in html


def test_names_stay_text():
    form = Form('"><u>', REPLY.image, {"<i>": ZONES["born"], "a": {"<i>": ZONES["moved"]}})
    html = pool_report(Pool.load(None), forms=[form], learnt=["<u>", [["<i>"], ["<u>"]]]).decode()
    assert "<u>" not in html
    assert "<i>" not in html
