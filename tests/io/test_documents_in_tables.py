"""A table's rows may be about the documents of one file."""

import pytest

from fieldfilter import FieldFilterError
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._rules.compiled import parse_fields


def read(tmp_path, lines, fields=("zip",), scans=("a.pdf", "b.pdf")):
    (tmp_path / "keyed.csv").write_text("\n".join(lines))
    return read_keyed(tmp_path / "keyed.csv", scans, fields and parse_fields(fields))


@pytest.mark.parametrize("fields", [["zip"], None])
def test_a_review_table_gives_a_document_a_row(tmp_path, fields):
    lines = [
        "image,zip,zip confidence,needs review,reason,pages,form",
        "a.pdf,11111,0.9,yes,,0 to 1,reply",
        "a.pdf,22222,0.9,yes,,3,",
        "a.pdf,33333,0.9,yes,,3.0,",
        "mail.eml,,,yes,failed: an e-mail is no scan,,",
    ]
    table = read(tmp_path, lines, fields)
    assert (table.fields, table.unmatched) == (["zip"], [])
    assert [(scan.index, scan.pages, len(scan.values)) for scan in table.scans] == [
        (None, (0, 1), 1),
        (None, (3,), 2),
    ]


@pytest.mark.parametrize(
    ("rows", "pages"),
    [
        (["a.pdf,3,11111", "b.pdf,1,22222", "b.pdf,1,33333"], [(), ()]),
        (["a.pdf,0,11111", "a.pdf,1,22222"], [(0,), (1,)]),
        (["a.pdf,1-2,11111", "b.pdf,,22222"], [(1, 2), ()]),
    ],
)
def test_a_count_of_pages_is_told_from_their_numbers(tmp_path, rows, pages):
    assert [scan.pages for scan in read(tmp_path, ["image,pages,zip", *rows]).scans] == pages


@pytest.mark.parametrize("fields", [[r"form=\d+", r"pages=\d+", r"-tel=\d+"], None])
def test_a_field_keeps_its_column_whatever_its_name(tmp_path, fields):
    names = "form", "pages", "'-tel"
    header = ",".join(f"{name},{name} confidence" for name in names)
    lines = [f"image,{header},needs review,reason", "a.pdf,12,1,34,1,56,1,yes,"]
    (scan,) = read(tmp_path, lines, fields).scans
    assert (scan.pages, scan.values) == ((), [("form", "12"), ("pages", "34"), ("-tel", "56")])


def test_a_name_that_is_not_utf_8_comes_back(tmp_path):
    (scan,) = read(tmp_path, ["image,zip", "caf%E9.png,11111"], scans=["caf\udce9.png"]).scans
    assert scan.path.name == "caf\udce9.png"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["0 to 2", "2 to 3"], "line 3: page 2 of a.pdf is in two documents"),
        (["0 to 2", ""], "both with and without a page"),
        (["0 to 2", "03-May"], "line 3: pages '03-May'"),
    ],
)
def test_pages_that_cannot_be_meant(tmp_path, cells, cause):
    with pytest.raises(FieldFilterError, match=cause):
        read(tmp_path, ["image,pages,zip", *(f"a.pdf,{cell},11111" for cell in cells)])
