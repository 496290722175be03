import json
import tomllib

import pytest
from PIL import Image

from fieldfilter import Extractor, Field, FieldFilterError, Reading, evaluate
from helpers import (
    LETTER,
    SAMPLES,
    edit_manifest,
    iou,
    records,
    true_boxes,
    write_labels,
    zip_by_position,
)


@pytest.fixture
def letter(tmp_path):
    return write_labels(tmp_path / "letter", [1])


def test_each_member_is_rated_and_no_region_is_read_twice(pool, letter):
    seen = []

    def written_in(region):
        return " ".join(text for text, box in true_boxes().items() if iou(box, region.box) > 0.05)

    def reader(regions):
        seen.extend(region.image.tobytes() for region in regions)
        return [Reading(written_in(region), 1.0) for region in regions]

    table = evaluate(letter, Extractor(reader=reader), pool=pool, no_filter=True)
    assert [(row.member, row.f1) for row in table] == [
        ("blind", 0),
        ("good", 1),
        ("lax", 1),
        ("no-filter", 1),
    ]
    assert len(seen) == len(set(seen))
    assert table["good"].fields["zip"].right == 1
    assert table["good"].intervals["recall"][0] < 0.5  # three fields prove little
    assert table["blind"].lost["rejected"] == 3
    assert table["good"].regions_per_page < table["no-filter"].regions_per_page


@pytest.mark.parametrize(
    ("text", "box", "stage"),
    [
        ("70471", None, "misread"),
        ("704720", None, "refused_by_syntax"),
        ("70472", [900, 800, 100, 30], "no_ink"),
    ],
)
def test_where_a_field_was_lost(pool, tmp_path, text, box, stage):
    def move(coco):
        coco["annotations"][2]["bbox"] = box or coco["annotations"][2]["bbox"]

    def reader(regions):
        return [Reading("x" if box else text, 1)] * len(regions)

    table = evaluate(write_labels(tmp_path, [1], move), Extractor(["zip"], reader), pool=pool)
    assert {name for name, count in table["good"].lost.items() if count} == {stage}


def test_a_value_counts_once_and_only_on_its_own_ink(pool, letter):
    box = true_boxes()["70472"]
    given = [
        Field("zip", "70472", (0, 0, 5, 5)),
        Field("zip", "70472", box),
        Field("zip", "70472", box),
    ]
    row = evaluate(letter, lambda result: given, pool=pool, fields=["zip"])["good"]
    assert (row.right, row.found, row.true) == (1, 3, 1)


@pytest.mark.parametrize(
    ("table", "counts"),
    [
        ("image,zip\ntwo.tif,70 472\n", (1, 1, 1)),
        ("image,page,zip\ntwo.tif,0,70472\ntwo.tif,1,\n", (1, 2, 1)),
        ("image,page,zip\ntwo.tif,1,70472\ntwo.tif,1,11111\n", (1, 1, 2)),
    ],
)
def test_keyed_truth(pool, tmp_path, table, counts):
    with Image.open(LETTER) as image:
        image.save(tmp_path / "two.tif", save_all=True, append_images=[image])
        image.save(tmp_path / "not-keyed.png")
    (tmp_path / "keyed.csv").write_text(table)
    row = evaluate(tmp_path, zip_by_position, pool=pool, truth=tmp_path / "keyed.csv")["good"]
    assert (row.right, row.found, row.true) == counts


def test_a_pipeline_that_raises_costs_its_page_only(pool, tmp_path):
    def pipeline(result):
        if result.page.source.endswith("2.png") and result.member == "lax":
            raise RuntimeError("jammed")
        return zip_by_position(result)

    table = evaluate(write_labels(tmp_path, [1, 2]), pipeline, pool=pool, fields=["zip"])
    assert (table.pages, table["good"].true) == (1, 1)
    assert "letter-2.png: RuntimeError: jammed" in table.errors[0]


def test_labels_without_the_fields_are_an_error_and_not_zeros(pool):
    with pytest.raises(FieldFilterError, match="no true value for n"):
        evaluate(SAMPLES, zip_by_position, pool=pool, fields=[r"n=\d{13}"])


def test_select_updates_a_config_and_keeps_its_comments(cli, pool, letter, tmp_path):
    config = tmp_path / "f.toml"
    config.write_bytes(
        b'# ours\r\npool = "pool"\r\n[select]  # why\r\nmin_tpr = 1.0  # was safe\r\n'
    )
    config.chmod(0o640)
    status, output, _ = cli(
        "select",
        letter,
        "--pipeline",
        "helpers:zip_by_position",
        "--field",
        "zip",
        "--write",
        config,
    )
    assert status == 0
    assert "good: the cheapest" in output
    text = config.read_bytes().decode()
    assert tomllib.loads(text) == {"pool": "pool", "select": {"member": "good"}}
    assert all(comment in text for comment in ("# ours\r\n", "# why", "# was safe"))
    assert config.stat().st_mode & 0o777 == 0o640
    assert records(cli("filter", LETTER, "--config", config, "--jsonl")[1])[0]["member"] == "good"


def test_a_floor_needs_no_data_and_a_new_config_finds_its_pool(cli, pool, tmp_path):
    config = tmp_path / "etc" / "f.toml"
    assert cli("select", "--pool", pool, "--min-tpr", "0.995", "--write", config)[0] == 0
    assert tomllib.loads(config.read_text()) == {"pool": str(pool), "select": {"member": "lax"}}
    assert "would activate lax" in cli("show", "--config", config)[1]


def test_a_floor_that_nobody_meets_writes_nothing(cli, pool, tmp_path):
    edit_manifest(pool, lambda manifest: manifest["members"].pop())
    status, _, errors = cli(
        "select", "--pool", pool, "--min-tpr", "1", "--write", tmp_path / "f.toml"
    )
    assert (status, (tmp_path / "f.toml").exists()) == (1, False)
    assert "nearest is good" in errors


def test_misses_are_drawn_and_the_report_keeps_names_as_text(cli, pool, tmp_path):
    def misspell(coco):
        coco["annotations"][2]["attributes"]["text"] = "11111"

    edit_manifest(pool, lambda manifest: manifest["training"].update({"<i>": ["<script>"]}))
    data = write_labels(tmp_path / "data", [1], misspell)
    outputs = "--misses", tmp_path / "misses", "--html", tmp_path / "r.html", "--json"
    status, output, _ = cli("select", data, "--pool", pool, "--field", r"../<b>=\d{5}", *outputs)
    assert (status, json.loads(output)["member"]) == (0, "blind")
    (drawn,) = (tmp_path / "misses").iterdir()
    assert drawn.name.startswith("rejected-letter-1")
    html = (tmp_path / "r.html").read_text()
    assert "../&lt;b&gt;" in html
    assert "&lt;script&gt;" in html
    assert not any(text in html for text in ("<script", "<i>", "http"))
