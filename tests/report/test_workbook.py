"""What the table holds at the limits, and that neither a clerk's work nor a batch is lost."""

import io
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from openpyxl import load_workbook
from openpyxl.comments import Comment
from PIL import Image

from fieldfilter import Document, Field, FieldFilterError, FieldRule
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.table import ReviewTable
from fieldfilter._documents.reasons import Reason
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._report.queue import QueuedDocument, as_csv, header
from fieldfilter._report.workbook import as_workbook, is_untouched_workbook
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Doubt
from helpers import COMMAND, LETTER

RULES = [FieldRule("zip")]
ONE = QueuedDocument(Document("a.png", (0,), (Field("zip", "01234"),)))


def sheet_of(*queue, folder=Path()):
    return load_workbook(io.BytesIO(as_workbook(queue, RULES, folder))).active


def column(sheet, letter):
    return [part for cell in sheet[letter][1:] if cell.value for part in cell.value.split("; ")]


def test_a_row_links_to_its_scan_from_where_the_workbook_lies(tmp_path):
    scan = tmp_path / "in box" / "no #1.png"
    sheet = sheet_of(QueuedDocument(Document(str(scan), (0,))), folder=tmp_path / "out")
    assert sheet["A2"].hyperlink.target == "../in%20box/no%20%231.png"
    assert unquote(sheet["A2"].hyperlink.target).endswith(scan.name)


def test_what_is_too_long_for_a_cell_goes_on_in_further_rows():
    values = [f"{number:040}" for number in range(2000)]
    reasons = tuple(f"zip {value} is doubtful" for value in values)
    fields = tuple(Field("zip", value) for value in values)
    sheet = sheet_of(QueuedDocument(Document("a.png", (0,), fields, reasons)))
    assert (column(sheet, "B"), column(sheet, "F")) == (values, list(reasons))
    assert set(column(sheet, "A")) == {"a.png"}
    endless = Document("a.png", (0,), reasons=("failed: " + "x" * 40_000,))
    assert "[cut" in sheet_of(QueuedDocument(endless))["F2"].value


def crop():
    picture = io.BytesIO()
    Image.new("L", (300, 112)).save(picture, "PNG")
    return picture.getvalue()


def test_a_zone_with_ink_and_no_value_shows_its_ink():
    doubt = Reason.of(Doubt("fits_no_value", "zip"))
    sheet = sheet_of(QueuedDocument(Document("a.png", (0,), (), (doubt,)), {doubt: crop()}))
    assert (sheet["B2"].value, sheet["B2"].fill.fgColor.rgb) == (None, "00FFE699")
    assert [(image.anchor._from.col, image.anchor._from.row) for image in sheet._images] == [(3, 1)]


def test_fifty_crops_keep_their_size_beside_their_values():
    fields = tuple(Field("zip", f"{number:05}", accepted=False) for number in range(50))
    document = Document("a.png", (0,), fields, ("doubtful",))
    sheet = sheet_of(QueuedDocument(document, dict.fromkeys(fields, crop())))
    anchors = [image.anchor for image in sheet._images]
    assert [(a.to.rowOff - a._from.rowOff) // 9525 for a in anchors] == [84] * 50
    rows = [cell.row - 1 for cell in sheet["B"][1:] for _ in cell.value.split("; ")]
    assert [anchor._from.row for anchor in anchors] == rows


@pytest.mark.skipif(sys.platform != "linux", reason="needs any bytes in a file's name")
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_odd_names_come_back_as_truth(tmp_path, suffix):
    names = [
        os.fsdecode(b"caf\xe9 100%41.png"),
        "a\uffff.png",
        "b\x01.png",
        os.fsdecode(b"-\xe9.png"),
    ]
    rules = [FieldRule("-tel", r"\d{4}")]
    queue = [
        QueuedDocument(Document(name, (0,), (Field("-tel", "0123"),), ("?",))) for name in names
    ]
    table = tmp_path / f"t{suffix}"
    table.write_bytes(
        as_csv(queue, rules) if suffix == ".csv" else as_workbook(queue, rules, Path())
    )
    keyed = read_keyed(table, [str(tmp_path / name) for name in names], parse_fields(rules))
    assert [(scan.path.name, scan.values) for scan in keyed.scans] == [
        (name, [("-tel", "0123")]) for name in names
    ]


def test_a_field_named_like_a_later_column_keeps_it():
    assert header([FieldRule("Form", r"\d")]) == [
        *("image", "Form", "Form confidence", "needs review", "reason", "pages")
    ]


def changed(change):
    book, content = load_workbook(io.BytesIO(as_workbook([ONE], RULES, Path()))), io.BytesIO()
    change(book)
    book.save(content)
    return content.getvalue()


def test_a_workbook_that_has_gained_anything_is_touched():
    assert is_untouched_workbook(changed(lambda _: None))
    note = Comment("ask the sender", "clerk")
    assert not is_untouched_workbook(changed(lambda b: setattr(b.active["B2"], "comment", note)))
    assert not is_untouched_workbook(changed(lambda book: book.create_sheet("Notes")))

    ours, saved = zipfile.ZipFile(io.BytesIO(changed(lambda _: None))), io.BytesIO()
    with zipfile.ZipFile(saved, "w") as by_excel:
        for name in ours.namelist():
            by_excel.writestr(name, ours.read(name).replace(b" Compatible / Openpyxl", b""))
    assert not is_untouched_workbook(saved.getvalue())


def rows_in(path):
    return [row[:2] for row in load_workbook(path).active.values][1:]


@pytest.mark.parametrize("lock", ["~$t.xlsx", ".~lock.t.xlsx#"])
def test_a_workbook_that_is_opened_during_the_batch_stays_and_so_do_the_rows(
    tmp_path, capsys, lock
):
    path = tmp_path / "t.xlsx"
    path.write_bytes(before := as_workbook([], RULES, tmp_path))
    table = ReviewTable(path, RULES, Outputs([]))
    table.queue.append(ONE)
    (tmp_path / lock).touch()
    with pytest.raises(FieldFilterError, match="open in a spreadsheet"), table:
        pass
    (other,) = tmp_path.glob("t-*.xlsx")
    assert (path.read_bytes(), rows_in(other)) == (before, [("a.png", "01234")])
    assert str(other) in capsys.readouterr().err
    with pytest.raises(FieldFilterError, match="open in a spreadsheet"):
        ReviewTable(path, RULES, Outputs([]))


def test_rows_whose_folder_is_lost_go_to_the_working_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = ReviewTable(tmp_path / "share/t.xlsx", RULES, Outputs([]))
    table.queue.append(ONE)
    (tmp_path / "share").touch()
    with pytest.raises(FieldFilterError, match="cannot be written"), table:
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
