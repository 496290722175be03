"""`extract --table`, the flags that decide a verdict, and the files that no command replaces."""

import csv
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from PIL import Image

from fieldfilter import Document, Field, evaluate
from fieldfilter._io.review_columns import AsRead
from fieldfilter._io.tables import read_tables
from fieldfilter._report.overlay import draw_overlay, field_crop
from fieldfilter._report.queue import Columns, QueuedDocument, as_csv
from fieldfilter._report.workbook import as_workbook
from fieldfilter._types import Box, FilterResult, Page, PageReading, Zone
from helpers import LETTER, records

CONFIG = """
[select]
min_tpr = 0.99
[fields.zip]
min_confidence = 0.9
[fields.phone]
required = true
"""


@pytest.fixture
def mail(tmp_path, monkeypatch, page):
    """A two-page fax, a blank page and a broken file. Every region is read as a doubtful 01234."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mail").mkdir()
    address = Image.fromarray(page.image[480:680, :700])
    address.save("mail/=fax.tif", save_all=True, append_images=[address])
    Image.new("L", (80, 80), 255).save("mail/blank.png")
    (tmp_path / "mail/cut.png").touch()
    (tmp_path / "f.toml").write_text(CONFIG)
    return tmp_path


@pytest.fixture
def extract(cli, mail, monkeypatch):
    """Runs in this process, since a worker for a user's reader is slow to start."""

    def in_order(job, tasks, *_):
        yield from ((task, result) for task in tasks for result in job(task))

    monkeypatch.setattr("fieldfilter._cli.batch.run_in_order", in_order)
    return lambda *flags: cli("extract", "mail", "--reader", "ledger:read_doubtfully", *flags)


def test_a_row_per_document_says_why_it_needs_review(extract, mail):
    status, output, _ = extract("--config", "f.toml", "--table", "t.csv")
    with (mail / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert "|".join(header) == (
        "image|needs review|reason|checked|type|zip|zip confidence|phone|phone confidence"
        "|pages|form|as read"
    )
    assert ["|".join(row[:-1]) for row in rows] == [
        "mail/=fax.tif|yes|zip 01234 is doubtful; phone is missing|||01234|0.7500|||0 to 1|",
        "mail/blank.png|yes|phone is missing|||||||0|",
        "mail/cut.png|yes|failed: the file is empty|||||||0|",
    ]
    assert [AsRead.parse(row[-1]) for row in rows] == [
        AsRead("flagged", 0, {"zip": ["01234"]}),
        AsRead("flagged", 0, {}),
        AsRead("failed", 0, {}),
    ]
    assert status == 1
    assert "zip  01234  (confidence 0.75): review" in output


@pytest.mark.parametrize(("audit", "verdict"), [(1e-9, "passed"), (1, "audited")])
def test_a_row_says_whether_it_passed_and_the_audits_rate(extract, mail, audit, verdict):
    extract("--field=zip", "--min-confidence=0.7", "--audit", audit, "--table", "t.csv")
    _, fax, *_ = csv.reader(io.StringIO((mail / "t.csv").read_text("utf-8-sig")))
    assert AsRead.parse(fax[-1]) == AsRead(verdict, audit, {"zip": ["01234"]})


def test_a_line_per_document_has_typed_reasons(extract, mail):
    extract("--config", "f.toml", "--table", "t.jsonl")
    fax, blank, cut = records((mail / "t.jsonl").read_text())
    assert " ".join(fax) == "image pages type forms needs_review reasons fields pool config"
    assert (fax["image"], fax["pages"], fax["needs_review"]) == ("mail/=fax.tif", [0, 1], True)
    assert {(field["name"], field["value"]) for field in fax["fields"]} == {("zip", "01234")}
    assert {"code": "missing", "field": "phone", "message": "phone is missing"} in blank["reasons"]
    assert [reason["code"] for reason in cut["reasons"]] == ["failed"]


@pytest.mark.parametrize("table", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("name", ["checked", "Type", "as_read"])
def test_a_field_named_like_a_new_column_is_still_truth(extract, mail, pool, table, name):
    extract("--field", rf"{name}=\d{{5}}", "--table", table)
    header, fax, *_ = max(read_tables((mail / table).read_bytes()), key=lambda t: len(t.top[0])).top
    fax[header.index("document checked" if name == "checked" else "checked")] = "x"
    with (mail / "k.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, fax])
    rated = evaluate("mail", lambda _: [Field(name, "01234")], pool=pool, truth="k.csv")
    assert (rated["good"].right, rated["good"].true) == (1, 1)


def test_flags_go_before_the_config(extract):
    def first(*flags):
        _, output, errors = extract("--config", "f.toml", "--jsonl", *flags)
        field = records(output)[0]["fields"][0]
        assert {"alternatives", "handwritten"} < field.keys()
        return field["name"], field["accepted"], "takes the place" in errors

    assert first() == ("zip", False, False)
    assert first("--min-confidence", "0.7") == ("zip", True, False)
    assert first("--field", r"n=\d{5}") == ("n", False, True)


def test_the_workbook_shows_doubts_and_its_corrections_are_truth(extract, mail, pool):
    extract("--config", "f.toml", "--table", "t.xlsx")
    book = load_workbook("t.xlsx")
    sheet = book.active
    assert [cell.value for cell in sheet[1]][5:8] == ["zip", "zip confidence", "zip crop"]
    assert (sheet["F2"].value, sheet["F2"].number_format, sheet["G2"].value) == ("01234", "@", 0.75)
    assert [sheet[at].fill.fill_type for at in ("F2", "I2", "F3")] == ["solid", "solid", None]
    assert [(i.anchor._from.col, i.anchor._from.row) for i in sheet._images] == [(7, 1)]

    sheet["F2"] = "01235"
    book.save("t.xlsx")
    corrected = (mail / "t.xlsx").read_bytes()
    errors = extract("--table", "t.xlsx")[2]
    (kept,) = mail.glob("t-*.xlsx")
    assert (kept.read_bytes(), f"kept as {kept}" in errors) == (corrected, True)
    table = evaluate("mail", lambda _: [Field("zip", "01235")], pool=pool, truth=kept)
    assert (table["good"].right, table["good"].true) == (1, 1)


@settings(max_examples=25)
@given(
    st.lists(
        st.text('=+-@0\t\r\n",;é\x01\udce9\uffff', min_size=1, max_size=5), min_size=2, max_size=2
    )
)
def test_any_text_stays_text(texts):
    image, value = texts
    rows, columns = [QueuedDocument(Document(image, (0,), (Field("a", value),)))], Columns(["a"])
    content, workbook = as_csv(rows, columns), as_workbook(rows, columns, Path())
    _, cells = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)
    assert all(cell.data_type != "f" for cell in load_workbook(io.BytesIO(workbook)).active[2])
    (saved,) = read_tables(workbook)
    assert AsRead.parse(saved.top[1][-1]).values == {"a": [saved.top[1][5]]}


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_crop_is_upright(rotation):
    upright = np.full((40, 100), 255, np.uint8)
    upright[:20, :50] = 0
    page = Page(np.rot90(upright, rotation // 90))
    result = FilterResult(page, "m", "p", rotation, (), ())
    crop = field_crop(result, Field("a", "1", Box(0, 0, page.width, page.height)))
    assert np.array_equal(Image.open(io.BytesIO(crop)), upright)


def test_a_label_is_shown_with_its_value():
    page = np.full((100, 600), 255, np.uint8)
    page[45:55, 20:80] = 0
    result = FilterResult(Page(page), "m", "p", 0, (), ())
    field = Field("a", "1", Box(400, 40, 60, 20), _label=Box(20, 45, 60, 10))
    crop = field_crop(result, Field("a", "", field.box), PageReading((field,)))
    assert (np.asarray(Image.open(io.BytesIO(crop))) == 0).sum() == 600
    assert draw_overlay(result, PageReading((field,)))[44, 50].tolist() == [0, 0, 220]


def test_a_choice_shows_all_its_boxes_and_which_is_marked():
    page = np.full((300, 600), 255, np.uint8)
    page[110:130, 110:130] = page[110:130, 410:430] = 0
    square = np.array([[0, 0], [40, 0], [40, 40], [0, 40]])
    zones = tuple(Zone("a", np.add(square, (x, 100)), option=f"at {x}") for x in (100, 400))
    result = FilterResult(Page(page), "m", "p", 0, (), ())
    reading = PageReading((Field("a", "at 400"),), "form", zones)
    crop = field_crop(result, reading.fields[0], reading)
    assert np.array_equal(Image.open(io.BytesIO(crop)), page[100:140, 100:440])
    overlay = draw_overlay(result, reading)
    assert [overlay[140, x].tolist() for x in (120, 420)] == [[130, 130, 130], [60, 160, 0]]


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ("extract scan.csv --table scan.csv", "scan.csv"),
        ("select mail --truth keyed.csv --html link.html", "keyed.csv"),
        ("select --min-tpr 0.9 --html f.toml", "f.toml"),
        ("show --html scan.csv", "scan.csv"),
        ("filter mail --overlay mail --jobs 1", "mail/blank-p0.png"),
        ("filter mail/blank.png --overlay mail --jobs 1", "mail/blank-p0.png"),
    ],
)
def test_no_command_replaces_what_it_did_not_write(cli, mail, arguments, victim):
    (mail / "keyed.csv").write_text("image,zip,zip confidence,needs review,reason\nblank.png,01235")
    os.link("keyed.csv", "link.html")
    shutil.copy(LETTER, "scan.csv")
    Image.new("RGB", (80, 80), "white").save("mail/blank-p0.png")
    before = (mail / victim).read_bytes()
    status, _, errors = cli(*arguments.split())
    assert (status, (mail / victim).read_bytes()) == (1, before)
    assert "is not replaced" in errors


def test_a_report_of_ours_is_replaced(cli, tmp_path):
    assert [cli("show", "--html", tmp_path / "r.html")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "flags",
    [
        "--table t.txt",
        r"--table t.csv --field reason=\d",
        "--min-confidence 95",
        "--split 0",
        "--audit 2",
        r"--table t.csv --split 1 --field pages=\d",
    ],
)
def test_wrong_usage(extract, flags):
    assert extract(*flags.split())[:2] == (2, "")


def test_label_takes_its_fields_from_the_config_or_the_flag(cli, mail):
    (mail / "k.csv").write_text("image,zip,order\nblank.png,01234,77\n")
    (mail / "g.toml").write_text('[context]\nfields = ["zip"]\n')

    def keyed(*flags):
        out = "--out", f"out{len(flags)}", "--jobs", 1
        return cli("label", "mail/blank.png", "--truth", "k.csv", *out, *flags)[1].split()[3]

    assert (keyed(), keyed("--config", "g.toml"), keyed("--field=zip")) == ("2", "1", "1")
