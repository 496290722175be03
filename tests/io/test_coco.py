import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldFilterError
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._rules.compiled import parse_fields
from helpers import LETTER, SAMPLES, mutate, write_labels


def coco_with(
    folder, annotations, name="a.png", categories=("number",), file="labels.json", **image
):
    coco = {
        "images": [{"id": 0, "file_name": name, **image}],
        "categories": [{"id": index, "name": name} for index, name in enumerate(categories)],
        "annotations": [{"image_id": 0, "category_id": 0, **one} for one in annotations],
    }
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text(json.dumps(coco), encoding="utf-8-sig")
    return folder


def numbers_in(folder):
    (page,) = read_coco([folder])
    return [(tuple(map(round, n.box)), n.text, n.loose) for n in page.numbers]


@pytest.fixture
def folder(tmp_path):
    shutil.copy(LETTER, tmp_path / "a.png")
    return tmp_path


BOX = {"bbox": [10, 20, 100, 30]}


@pytest.mark.parametrize(
    ("scan", "name", "file"),
    [
        ("images/default/a b.png", "a b.png", "annotations/instances_default.json"),
        ("images/a b.png", "images\\a b.png", "result.json"),
        ("images/a b.png", "C:\\Users\\scans\\A B.PNG", "result.json"),
        ("a b.png", "/data/upload/3/0a1b2c3d-a%20b.png", "result.json"),
    ],
)
def test_images_are_found_as_tools_name_them(tmp_path, scan, name, file):
    (tmp_path / scan).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(LETTER, tmp_path / scan)
    coco_with(tmp_path, [BOX], name, file=file)
    for source in (tmp_path, tmp_path / file):
        assert read_coco([source])[0].path == tmp_path / scan


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ({"bbox": [10.2, 19.8, 100.1, 30.0]}, ((10, 20, 100, 30), None, False)),
        (
            {"bbox": [], "segmentation": [[10, 20, 110, 22, 105, 50]]},
            ((10, 20, 100, 30), None, False),
        ),
        ({"bbox": [-5, 870, 50, 30]}, ((0, 870, 45, 10), None, False)),
        ({"bbox": [110, 50, -100, -30]}, ((10, 20, 100, 30), None, False)),
        (
            {"bbox": [100, 100, 30, 100], "attributes": {"rotation": 90}},
            ((65, 135, 100, 30), None, False),
        ),
        (BOX | {"attributes": {"Text": "012"}}, ((10, 20, 100, 30), "012", False)),
        (BOX | {"iscrowd": 1}, ((10, 20, 100, 30), None, True)),
        (BOX | {"iscrowd": 1, "segmentation": {"counts": []}}, ((10, 20, 100, 30), None, False)),
        (BOX | {"text": "12 Mill Lane"}, ((10, 20, 100, 30), "12 Mill Lane", True)),
    ],
)
def test_shapes_and_text(folder, annotation, expected):
    assert numbers_in(coco_with(folder, [annotation])) == [expected]


def test_boxes_drawn_on_a_reduced_copy_are_scaled(folder):
    assert numbers_in(coco_with(folder, [BOX], width=620, height=440))[0][0] == (20, 40, 200, 60)


def test_categories_say_what_is_a_number(folder):
    names = "ZIP code", "signature", "not_digit", "address"
    annotations = [{"bbox": [10, 50 * i, 100, 30], "category_id": i} for i in range(4)]
    assert numbers_in(coco_with(folder, annotations, categories=names)) == [
        ((10, 0, 100, 30), None, False),
        ((10, 150, 100, 30), None, True),
    ]


def test_a_box_per_digit_makes_numbers(folder):
    places = [(32, 20, 7), (10, 21, 0), (55, 19, 3), (300, 20, 4), (10, 90, 5)]
    annotations = [{"bbox": [x, y, 20, 30], "category_id": digit} for x, y, digit in places]
    found = numbers_in(coco_with(folder, annotations, categories="0123456789"))
    assert sorted(text for _, text, _ in found) == ["073", "4", "5"]


def test_all_problems_come_at_once(tmp_path):
    def spoil(coco):
        coco["images"][0]["file_name"] = "gone.png"
        coco["images"][1].update(width=880, height=1240)
        coco["annotations"][0]["bbox"] = [1, 2]
        coco["annotations"][1]["image_id"] = 99
        coco["annotations"][-1]["bbox"] = [5000, 0, 10, 10]

    with pytest.raises(FieldFilterError, match="5 problems") as raised:
        read_coco([write_labels(tmp_path, [1, 2, 3], spoil)])
    for cause in ("gone.png", "rotated", "needs a bbox", "id 99", "outside the page"):
        assert cause in str(raised.value)


def test_fuzzed_coco_raises_only_our_error(tmp_path):
    coco = json.loads((write_labels(tmp_path, [1]) / "labels.json").read_text())

    @given(st.data())
    def check(data):
        (tmp_path / "labels.json").write_text(
            json.dumps(mutate(data.draw, mutate(data.draw, coco)))
        )
        try:
            assert all(min(n.box[2:]) > 0 for page in read_coco([tmp_path]) for n in page.numbers)
        except FieldFilterError as error:
            assert "labels.json" in str(error)

    check()


def keyed(tmp_path, content, scans=("scans/é.png",)):
    path = tmp_path / "keyed.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_keyed(path, scans, parse_fields(None))


@pytest.mark.parametrize(
    "content",
    [
        "image,zip\né.png,01234\n",
        "\ufeffIMAGE ; Zip\r\nÉ.PNG ; 01234 \r\n;\r\n",
        "sep=;\nimage;zip;note\né.png;01234;a, b\n".encode("cp1252"),
        "image\tzip\r\né.png\t01234\r\n".encode("utf-16"),
        "Keyed mail, March\n\n,image,zip,\n,C:\\in\\é.png,01234,\n\n,Total,,\n",
        'image,zip,phone\re\u0301,"=""01234""",\r',
        "image|zip\né.png|'01234\nimage|zip\n",
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, content):
    table = keyed(tmp_path, content)
    assert [(scan.path.name, scan.values) for scan in table.scans] == [
        ("é.png", [("zip", "01234")])
    ]
    assert not table.unmatched


def test_further_rows_add_values_to_their_page(tmp_path):
    table = keyed(
        tmp_path, "image,page,Customer code\né,0,12345678\né,1.0,\né,0,87654321.0\nb.png,0,\n"
    )
    values = [("customer_code", "12345678"), ("customer_code", "87654321")]
    assert [(scan.index, scan.values) for scan in table.scans] == [(0, values), (1, [])]
    assert table.unmatched == ["b.png"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,zip\né.png,1234\n", "line 2, zip: '1234'.*leading zero"),
        ("image,phone\né.png,6.17E+09\n", "rounded"),
        ("file,zip\né.png,12345\n", "column `image`"),
        ("image,town\né.png,Waco\n", "no column of values named zip"),
        ("image,zip\né.png,12,345\n", "more cells"),
        ('image,zip\né.png,"12345\né.png,23456\n', "quote"),
        ("image,page,zip\né.png,one,12345\n", "page 'one'"),
        ("image,zip\nb.png,12345\n", "none of its rows"),
        ("image,zip\n,12345\n", "no image"),
    ],
)
def test_a_table_that_cannot_be_trusted(tmp_path, content, cause):
    with pytest.raises(FieldFilterError, match=cause):
        keyed(tmp_path, content)


def test_equal_names_are_told_apart_by_folder_or_refused(tmp_path):
    scans = "may/a.png", "june/a.png"
    assert (
        keyed(tmp_path, "image,zip\njune/a.png,12345\n", scans).scans[0].path.parent.name == "june"
    )
    with pytest.raises(FieldFilterError, match="could be"):
        keyed(tmp_path, "image,zip\na.png,12345\n", scans)


@given(
    st.integers(0, 200),
    st.integers(0, 9),
    st.binary(max_size=6) | st.text('",;\n\r0./').map(str.encode),
)
def test_fuzzed_tables_raise_only_our_error(tmp_path, start, length, insert):
    content = (SAMPLES / "keyed.csv").read_bytes()
    try:
        assert keyed(tmp_path, content[:start] + insert + content[start + length :], [LETTER]).scans
    except FieldFilterError as error:
        assert "keyed.csv" in str(error)
