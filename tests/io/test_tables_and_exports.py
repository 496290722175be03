"""Tables and labelling tools' exports mean what their makers meant, or are refused."""

import csv
import io
import json
import random
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

from fieldfilter import FieldFilterError, FieldRule
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._io.datasets import digits
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._io.datasets.names import ScanIndex
from fieldfilter._io.datasets.numbers import Number, read_number
from fieldfilter._io.tables import MAX_ROWS, NumberCell, read_tables
from fieldfilter._rules.compiled import parse_fields

FIELDS = parse_fields(["zip", r"phone=\+\d{11}"])


def matched(names, scans, root):
    found = ScanIndex([str(root / scan) for scan in scans], [root]).match(names)
    return {
        name: scan.relative_to(root).as_posix() if isinstance(scan, Path) else "unclear"
        for name, scan in found.items()
    }


@pytest.mark.parametrize(
    ("names", "scans", "expected"),
    [
        (["b/1.png"], ["a/1.png"], {}),
        (["b/1"], ["a/1.png"], {}),
        (["C:\\mail\\b\\1.png"], ["a/1.png"], {}),
        (["b/1.png"], ["1.png"], {}),
        (["2025/may/1.png"], ["2026/may/1.png"], {}),
        (["1.png", "a/1.png"], ["a/1.png"], {"a/1.png": "a/1.png"}),
        (["D:/b/1.png", "D:/mail/2.png"], ["1.png", "2.png"], {"D:/mail/2.png": "2.png"}),
        (["/a/1.png", "/b/1.png"], ["1.png"], {"/a/1.png": "1.png", "/b/1.png": "unclear"}),
        (["C:\\in\\b\\1.png"], ["a/1.png", "b/1.png"], {"C:\\in\\b\\1.png": "b/1.png"}),
        (["old/mail/1.png"], ["1.png"], {"old/mail/1.png": "1.png"}),
        (["images/1.png"], ["1.png"], {"images/1.png": "1.png"}),
        (["../A/1.png"], ["a/1.png", "A/1.png"], {"../A/1.png": "A/1.png"}),
        (["1.png"], ["a/1.png", "1.png"], {"1.png": "1.png"}),
    ],
)
def test_a_name_with_a_folder_never_matches_in_another(tmp_path, names, scans, expected):
    assert matched(names, scans, tmp_path / "mail") == expected


def test_a_folder_that_is_here_too_has_not_moved(tmp_path):
    (tmp_path / "b").mkdir()
    assert matched([str(tmp_path / "b/1.png")], ["1.png"], tmp_path / "a") == {}


def test_whichever_scans_are_missing_no_row_goes_to_another(tmp_path):
    draw = random.Random(0)
    tree = [f"{a}{b}{n}.png" for a in ("", "x/", "y/") for b in ("", "a/", "b/") for n in (1, 2)]
    for _ in range(30):
        scans = draw.sample(tree, draw.randrange(1, len(tree)))
        found = matched(tree, scans, tmp_path).items()
        assert {name: scan for name, scan in found if scan != "unclear"} == {s: s for s in scans}


def values_of(tmp_path, content, scans=("a.png",), fields=FIELDS):
    (tmp_path / "table").write_bytes(content)
    table = read_keyed(tmp_path / "table", scans, fields)
    assert not table.unmatched
    return {scan.path.name: scan.values for scan in table.scans}


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def as_workbook(rows, number_format="General"):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on a sheet of their own"])
    sheet = book.create_sheet("Mail")
    for row in rows:
        sheet.append(row)
    sheet.cell(len(rows), 2).number_format = number_format
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("save", [as_csv, as_workbook])
@pytest.mark.parametrize("fields", [FIELDS, None])
def test_a_corrected_review_table_is_truth(tmp_path, save, fields):
    lines = [
        "image|zip|zip confidence|zip crop|phone|phone confidence|needs review|reason",
        "'=a.png|01234; 76801|0.4||'+33199001234; +33199001235|0.9|yes|zip is doubtful",
        "empty.png||||||no|",
        "torn.png||||||yes|failed: the file ends early",
        "keyed.png|76801|||||yes|failed: the file ends early",
    ]
    scans = "=a.png", "empty.png", "torn.png", "keyed.png"
    phones = [("phone", "+33199001234"), ("phone", "+33199001235")]
    assert values_of(tmp_path, save([line.split("|") for line in lines]), scans, fields) == {
        "=a.png": [("zip", "01234"), ("zip", "76801"), *phones],
        "keyed.png": [("zip", "76801")],
    }


@pytest.mark.parametrize(
    ("field", "number", "number_format", "value"),
    [
        (r"n=\d{5}", 76801, "General", "76801"),
        (r"n=\d{5}", 76801.0, "#,##0.00", "76801"),
        (r"n=\d{5}", 1234, "00000", "01234"),
        (r"n=\d{5}", 1234, r"[<=99999]00000;00000\-0000", "01234"),
        (r"n=\d{10}", 199001234, '0#" "##" "##" "##" "##', "0199001234"),
        (r"n=\d{15}", 123456789012345, "General", "123456789012345"),
        (r"n=\+\d{11}", 33199001234, "General", "+33199001234"),
        (r"n=\d+\.\d\d", 12.5, "0.00", "12.50"),
    ],
)
def test_a_number_typed_as_a_number(tmp_path, field, number, number_format, value):
    content = as_workbook([["March"], [], ["image", "n"], ["a.png", number]], number_format)
    assert values_of(tmp_path, content, fields=parse_fields(field)) == {"a.png": [("n", value)]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: as_workbook([["image", "zip"], ["a.png", 1234]]), "row 2, zip.*leading zero"),
        (lambda: as_workbook([["image", "zip"], ["a.png", 10**16]]), "rounded"),
        (lambda: as_workbook([["image", "zip"], ["a", datetime(2026, 1, 2)]], "d-mmm"), "date"),
        (lambda: as_workbook([["image", "zip"], ["a.png", "=C2"]]), "no saved result"),
        (lambda: as_workbook([["file", "zip"]]), "no sheet has a column `image`"),
        (lambda: as_workbook([["image", "zip"]])[:999], "damaged"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx"),
        (lambda: b"image,zip" + b"\n" * (MAX_ROWS + 1), "more than 1,048,576 rows"),
    ],
)
def test_a_table_that_is_refused(tmp_path, content, cause):
    with pytest.raises(FieldFilterError, match=f"table: .*{cause}"):
        values_of(tmp_path, content())


@pytest.mark.parametrize("cell", ["01 99 00 12 34", "+33199001234", 33199001234])
def test_a_phone_may_be_keyed_in_any_of_its_forms(tmp_path, caplog, cell):
    fields = parse_fields([FieldRule("phone", kind="phone", countries=["FR"])])
    found = values_of(tmp_path, as_workbook([["image", "phone"], ["a.png", cell]]), fields=fields)
    assert [fields[0].normalise(value) for _, value in found["a.png"]] == ["+33199001234"]
    assert not caplog.text


def test_a_date_cell_and_an_amount(tmp_path):
    fields = parse_fields(
        [FieldRule(kind, kind=kind, countries="DE") for kind in ("date", "amount")]
    )
    rows = [["image", "date", "amount"], ["a.png", datetime(2016, 1, 5), 1250.5]]
    found = values_of(tmp_path, as_workbook(rows, "d-mmm"), fields=fields)["a.png"]
    keys = [rule.normalise(value) for rule, (_, value) in zip(fields, found, strict=True)]
    assert keys == [fields[0].normalise("2016-01-05"), fields[1].normalise("1250,50")]


def test_a_workbooks_escaped_carriage_return_is_a_line_break(tmp_path):
    rows = [["image_x000D_\n", "zip"], ["a.png_x000D_", "01234_x000D_\n"]]
    assert values_of(tmp_path, as_workbook(rows)) == {"a.png": [("zip", "01234")]}


@pytest.mark.parametrize(
    ("number", "shown_as", "text"),
    [(254.125, "0.00", "254.125"), (-12.5, "000.00", "-012.50"), (2e-05, "General", "0.00002")],
)
def test_a_workbooks_number_is_marked_as_one(number, shown_as, text):
    *_, table = read_tables(as_workbook([["image", "sum"], ["a.png", number]], shown_as))
    assert [(cell, type(cell)) for cell in table.top[-1]] == [("a.png", str), (text, NumberCell)]


def test_a_strict_workbook_is_refused_by_that_name():
    usual, strict = zipfile.ZipFile(io.BytesIO(as_workbook([["image", "zip"]]))), io.BytesIO()
    names = b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"
    with zipfile.ZipFile(strict, "w") as archive:
        for name in usual.namelist():
            archive.writestr(name, usual.read(name).replace(*names))
    with pytest.raises(FieldFilterError, match="Strict Open XML"):
        read_tables(strict.getvalue())


@pytest.mark.parametrize(
    "header", ['image,"Customer\ncode"', '"image\n","customer code\r\n(8 digits)"']
)
def test_a_line_break_in_a_header_cell(tmp_path, header):
    content = f"Mail\r\n{header}\r\na.png,12345678\r\n".encode()
    found = values_of(tmp_path, content, fields=parse_fields(None))
    assert found == {"a.png": [("customer_code", "12345678")]}


def write_coco(path, names, boxed=(0,), size=(60, 40), **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    images = [
        {"id": key, "file_name": name, "width": size[0], "height": size[1]}
        for key, name in enumerate(names)
    ]
    annotations = [{"image_id": key, "bbox": [45, 5, 14, 8]} for key in boxed]
    path.write_text(json.dumps({"images": images, "annotations": annotations, **more}))
    return path


def write_scan(path, size=(60, 40), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, 255).save(path, **options)
    return path


LABEL_STUDIO = {"contributor": "Label Studio"}


def test_a_missing_image_is_not_taken_from_another_folder(tmp_path):
    write_scan(tmp_path / "a/1.png")
    with pytest.raises(FieldFilterError, match=r"'b/1\.png': no such file"):
        read_coco([write_coco(tmp_path / "labels.json", ["b/1.png"])])


def test_each_subset_of_a_cvat_project_has_its_own_images(tmp_path):
    subsets = "Train", "Validation"
    files = [write_coco(tmp_path / f"annotations/instances_{s}.json", ["1.png"]) for s in subsets]
    scans = [write_scan(tmp_path / "images" / subset / "1.png") for subset in subsets]
    assert [page.path for page in read_coco(files)] == scans
    with pytest.raises(FieldFilterError, match=r"name one or more of .*Train.*Validation"):
        read_coco([tmp_path])
    scans[0].unlink()
    with pytest.raises(FieldFilterError, match="no such file"):
        read_coco(files[:1])


def test_label_studio_states_a_photos_size_before_its_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_scan(tmp_path / "a.jpg", (40, 60), exif=exif)
    labels = write_coco(tmp_path / "result.json", ["a.jpg"], size=(40, 60), info=LABEL_STUDIO)
    assert read_coco([labels])[0].numbers[0].box == (45, 5, 14, 8)
    with pytest.raises(FieldFilterError, match="EXIF rotation"):
        read_coco([write_coco(tmp_path / "other.json", ["a.jpg"], size=(40, 60))])
    write_scan(tmp_path / "a.jpg")
    with pytest.raises(FieldFilterError, match="rotated or cropped since"):
        read_coco([labels])


def test_label_studios_unfinished_tasks_teach_nothing(tmp_path, caplog):
    names = [write_scan(tmp_path / name).name for name in ("a.png", "b.png")]
    assert len(read_coco([write_coco(tmp_path / "result.json", names)])) == 2
    (page,) = read_coco([write_coco(tmp_path / "result.json", names, info=LABEL_STUDIO)])
    assert page.path.name == "a.png"
    assert "1 image(s) without a box are left out" in caplog.text
    with pytest.raises(FieldFilterError, match=r"no box has a text.*--truth"):
        read_truth([tmp_path], None, None)


@pytest.mark.parametrize("only", [False, True])
def test_only_categories_of_numbers_count_as_numbers(only):
    def counts(category):
        number = read_number({"bbox": [1, 1, 9, 9]}, category, only)
        return bool(number and not number.loose)

    others = "barcode", "QR code", "code-barres", "postmark", "postage stamp", "postal address"
    assert not any(map(counts, others))
    assert all(
        map(counts, ["postcode", "Postal code", "code postal", "Postleitzahl", "address_zip"])
    )


@pytest.mark.parametrize(
    ("coco", "cause"),
    [
        ([{"data": {}}], "export it as COCO"),
        ({"images": []}, "`annotations` must be a list of objects"),
        ({"images": [{"id": 1}], "annotations": []}, "it has no `file_name`"),
        ({"images": [{"file_name": "a", "page": -1}], "annotations": []}, "counted from 0"),
        ({"images": [{"file_name": "a", "unlabelled": [1]}], "annotations": []}, "list of boxes"),
        ({"images": [], "annotations": [{"id": 7, "bbox": {}}]}, "annotation 7: needs a bbox"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, coco, cause):
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    with pytest.raises(FieldFilterError, match=cause):
        read_coco([tmp_path])


def test_a_digit_inside_a_number_is_no_number_of_its_own():
    whole, beside = Number((0, 0, 60, 20), "123"), Number((70, 0, 15, 20), "4")
    inside = Number((22, 1, 15, 18), "2")
    assert digits.without_nested_digits([inside, whole, beside]) == [whole, beside]
