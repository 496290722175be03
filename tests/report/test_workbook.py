"""What the table holds at the limits, and that neither a clerk's work nor a batch is lost."""

import csv
import errno
import io
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import pytest
from openpyxl import load_workbook
from PIL import Image

from fieldfilter import Document, Field, FieldFilterError, FieldRule
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.table import ReviewTable
from fieldfilter._documents.reasons import Reason
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._io.keeping import write_keeping_old
from fieldfilter._io.review_columns import AsRead, is_respelling
from fieldfilter._io.tables import read_tables
from fieldfilter._report.queue import Columns, QueuedDocument, as_csv
from fieldfilter._report.workbook import as_workbook
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Doubt
from helpers import COMMAND, LETTER

ONE = QueuedDocument(Document("a.png", (0,), (Field("zip", "01234"),)))


def sheet_of(*queue, folder=Path()):
    return load_workbook(io.BytesIO(as_workbook(queue, Columns(["zip"]), folder))).active


def column(sheet, letter):
    return [part for cell in sheet[letter][1:] if cell.value for part in cell.value.split("; ")]


def reason(code, detail, field="zip"):
    return Reason.of(Doubt(code, field, detail=(detail,)))


def test_a_row_links_to_its_scan_from_where_the_workbook_lies(tmp_path):
    scan = tmp_path / "in box" / "no #1.png"
    sheet = sheet_of(QueuedDocument(Document(str(scan), (0,))), folder=tmp_path / "out")
    assert sheet["A2"].hyperlink.target == "../in%20box/no%20%231.png"
    assert unquote(sheet["A2"].hyperlink.target).endswith(scan.name)


def test_what_is_too_long_for_a_cell_goes_on_in_further_rows():
    values = [f"{number:040}" for number in range(2000)]
    reasons = tuple(reason("doubtful", value) for value in values)
    fields = tuple(Field("zip", value) for value in values)
    sheet = sheet_of(QueuedDocument(Document("a.png", (0,), fields, reasons)))
    assert (column(sheet, "F"), column(sheet, "C")) == (values, list(reasons))
    as_read = (AsRead.parse(cell.value).values.get("zip", []) for cell in sheet["K"][1:])
    assert [value for part in as_read for value in part] == values
    assert set(column(sheet, "A")) == {"a.png"}
    endless = Document("a.png", (0,), reasons=(reason("failed", "x" * 40_000, None),))
    assert "[cut" in sheet_of(QueuedDocument(endless))["C2"].value


def crop():
    picture = io.BytesIO()
    Image.new("L", (300, 112)).save(picture, "PNG")
    return picture.getvalue()


def test_a_zone_with_ink_and_no_value_shows_its_ink_and_its_best_reading():
    misfit = reason("fits_no_value", "12/5")
    sheet = sheet_of(QueuedDocument(Document("a.png", (0,), (), (misfit,)), {misfit: crop()}))
    assert (sheet["F2"].value, sheet["F2"].fill.fgColor.rgb) == (None, "00FFE699")
    assert "12/5" in sheet["C2"].value
    assert [(image.anchor._from.col, image.anchor._from.row) for image in sheet._images] == [(7, 1)]


def test_fifty_crops_keep_their_size_beside_their_values():
    fields = tuple(Field("zip", f"{number:05}", accepted=False) for number in range(50))
    sheet = sheet_of(QueuedDocument(Document("a.png", (0,), fields), dict.fromkeys(fields, crop())))
    anchors = [image.anchor for image in sheet._images]
    assert [(a.to.rowOff - a._from.rowOff) // 9525 for a in anchors] == [84] * 50
    rows = [cell.row - 1 for cell in sheet["F"][1:] for _ in cell.value.split("; ")]
    assert [anchor._from.row for anchor in anchors] == rows


@pytest.mark.skipif(sys.platform != "linux", reason="needs any bytes in a file's name")
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_odd_names_come_back_as_truth(tmp_path, suffix):
    names = [os.fsdecode(b"caf\xe9 100%41.png"), os.fsdecode(b"-\xe9.png")]
    names += "a\uffff.png", "b\x01.png", "c_x000D_.png"
    queue = [QueuedDocument(Document(name, (0,), (Field("-tel", "0123"),))) for name in names]
    table, columns = tmp_path / "checked.csv", Columns(["-tel"])
    content = as_csv(queue, columns) if suffix == ".csv" else as_workbook(queue, columns, Path())
    header, *rows = max(read_tables(content), key=lambda table: len(table.top[0])).top
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([header, *([*row[:3], "x", *row[4:]] for row in rows)])
    rules = parse_fields([FieldRule("-tel", r"\d{4}")])
    keyed = read_keyed(table, [str(tmp_path / name) for name in names], rules)
    assert [(scan.path.name, scan.values) for scan in keyed.scans] == [
        (name, [("-tel", "0123")]) for name in names
    ]


def test_a_field_named_like_another_column_keeps_it():
    assert Columns(["Form", "type"]).header == [
        *("image", "needs review", "reason", "checked", "document type"),
        *("Form", "Form confidence", "type", "type confidence", "pages", "as read"),
    ]


@pytest.mark.parametrize(
    ("value", "respelt", "changed"),
    [
        ("01234", ["1234", "'01234", '="01234"', "1234.0"], ["1235", "001234", ""]),
        ("+16175550142", ["16175550142", "1.62E+10", "1,6176E+10"], ["1.63E+10", "6175550142"]),
        ("4111111111111111", ["4111111111111110", "4.11111E+15"], ["4111111111111112"]),
        ("-80.50", ["-80.5", "-80,50"], ["80.50", "-8050"]),
        ("0.50", ["0.5", "0,5"], ["5", "0"]),
        ("2016-01-05", ["1/5/2016", "05.01.16", "2016-01-05 00:00:00"], ["2016-05-01", "6/1/16"]),
    ],
)
def test_a_spreadsheets_spelling_is_no_change(value, respelt, changed):
    assert [cell for cell in respelt + changed if is_respelling(cell, value)] == respelt


def rows_in(path):
    return [(row[0], row[5]) for row in load_workbook(path).active.values][1:]


def write(path, queued):
    table = ReviewTable(path, Outputs([]), ["zip"])
    with table.open():
        table.add(queued)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_every_old_table_is_kept_under_its_date_and_a_private_one_stays_so(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    for text in "monday", "tuesday":
        path.write_text(text)
        path.chmod(0o600)
        os.utime(path, (1_500_000_000,) * 2)
        write(path, ONE)
    kept = sorted(tmp_path.glob("t-201707*"), key=lambda old: len(old.name))
    assert [old.read_text() for old in kept] == ["monday", "tuesday"]
    assert sorted(tmp_path.iterdir()) == sorted([path, *kept])
    assert path.stat().st_mode == kept[0].stat().st_mode


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_no_run_of_many_at_once_loses_its_rows(tmp_path, suffix):
    names = [f"scan {number}.png" for number in range(40)]
    with ThreadPoolExecutor(8) as runs:
        queue = (QueuedDocument(Document(name, (0,))) for name in names)
        list(runs.map(write, [tmp_path / f"t{suffix}"] * len(names), queue))
    tables = [path.read_text() for path in tmp_path.iterdir()]
    assert [sum(name in table for table in tables) for name in names] == [1] * len(tables)


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


def test_the_old_table_is_kept_where_files_cannot_be_linked(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.EPERM))
    assert write_keeping_old(tmp_path / "t.csv", b"old") == []
    (kept,) = write_keeping_old(tmp_path / "t.csv", b"new")
    assert (kept.read_bytes(), (tmp_path / "t.csv").read_bytes()) == (b"old", b"new")


@pytest.mark.parametrize("step", ["os.fsync", "openpyxl.Workbook.save"])
def test_a_full_disk_names_the_table_and_leaves_the_old_one(tmp_path, monkeypatch, step):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (path := tmp_path / "t.xlsx").write_text("old")
    monkeypatch.setattr(step, failing(errno.ENOSPC))
    with pytest.raises(FieldFilterError, match=r"t\.xlsx.*cannot be written: no space left"):
        write(path, ONE)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_line_is_there_as_soon_as_its_document_is(tmp_path):
    table = ReviewTable(tmp_path / "t.jsonl", Outputs([]), ["reason"])
    with table.open():
        table.add(ONE)
        assert (tmp_path / "t.jsonl").read_text().endswith("}\n")


@pytest.mark.parametrize("lock", ["~$t.xlsx", ".~lock.t.xlsx#"])
def test_a_workbook_that_is_opened_during_the_batch_stays_and_so_do_the_rows(
    tmp_path, capsys, lock
):
    (path := tmp_path / "t.xlsx").write_text("old")
    table = ReviewTable(path, Outputs([]), ["zip"])
    table.add(ONE)
    (tmp_path / lock).touch()
    with pytest.raises(FieldFilterError, match="open in a spreadsheet"), table.open():
        pass
    (other,) = tmp_path.glob("t-*.xlsx")
    assert (path.read_text(), rows_in(other)) == ("old", [("a.png", "01234")])
    assert str(other) in capsys.readouterr().err
    with pytest.raises(FieldFilterError, match="open in a spreadsheet"):
        ReviewTable(path, Outputs([]), ["zip"])


def test_rows_whose_folder_is_lost_go_to_the_working_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = ReviewTable(tmp_path / "share/t.xlsx", Outputs([]), ["zip"])
    table.add(ONE)
    (tmp_path / "share").touch()
    with pytest.raises(FieldFilterError, match="cannot be written"), table.open():
        pass
    assert [rows_in(path) for path in tmp_path.glob("t-*.xlsx")] == [[("a.png", "01234")]]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -15)])
def test_an_interrupted_batch_leaves_its_rows_under_another_name(tmp_path, name, status):
    with subprocess.Popen(
        [
            *COMMAND,
            "extract",
            *[LETTER] * 500,
            "--jsonl",
            "--jobs=1",
            "--table",
            tmp_path / "t.csv",
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert all(process.stdout.readline() for _ in range(2))
        process.send_signal(signal.Signals[name])
        errors = process.communicate(timeout=60)[1]
    (partial,) = tmp_path.iterdir()
    assert (process.returncode, partial.name[:10]) == (status, "t-partial-")
    assert str(partial) in errors
    assert "70472" in partial.read_text()
