import csv
import json
from collections import Counter

import pytest
from PIL import Image

from fieldfilter import Extractor, FieldFilter, FieldFilterError, FieldRule
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.pool import Pool
from fieldfilter_training._autolabel.job import label
from fieldfilter_training._autolabel.place import PageSearch, Wanted
from fieldfilter_training._labelling import OUTLIER, label_components
from helpers import LETTER, QUICK, SAMPLES, edit_manifest, iou, true_boxes, wait_until


def test_keyed_values_get_boxes_and_unkeyed_numbers_teach_nothing(cli, tmp_path, page):
    (tmp_path / "keyed.csv").write_text("image,writer,zip\nletter-1.png,w7,70472\n")
    assert (
        cli("label", LETTER, "--truth", tmp_path / "keyed.csv", "--out", tmp_path / "out")[0] == 0
    )
    (annotation,) = json.loads((tmp_path / "out/labels.json").read_text())["annotations"]
    assert annotation["attributes"]["machine_placed"]
    assert iou(annotation["bbox"], true_boxes()["70472"]) > 0.7

    (labelled,) = read_coco([tmp_path / "out"])
    assert labelled.writer == "w7"
    layout = Pool.load().detector(page).layout
    taught = label_components(layout, labelled.numbers).numbers
    true = label_components(layout, read_coco([SAMPLES])[0].numbers).numbers
    assert not ((true >= 0) & (taught == OUTLIER)).any()
    assert (taught[true == OUTLIER] == OUTLIER).mean() > 0.85


def test_it_finds_what_every_member_rejects(page, pool):
    edit_manifest(pool, lambda m: m.update(members=m["members"][:1], default="blind"))
    code = Wanted("17432483", ("17432483",))
    (placed,) = PageSearch(Pool.load(pool), page, None).place(Counter([code]))
    assert iou(placed.box, true_boxes()["17432483"]) > 0.7


def label_letter(folder, table, fields=None):
    (folder / "keyed.csv").write_text(table)
    arguments = folder / "keyed.csv", folder / "out", Pool.load(), None, 1
    return label([str(LETTER)], *arguments, lambda *_: lambda _: None, fields)


def test_a_rule_finds_a_value_that_was_keyed_in_another_spelling(tmp_path):
    phone = FieldRule("phone", kind="phone", countries=["US"])
    done = label_letter(tmp_path, "image,phone,note\nletter-1.png,+1 783 555 0187,12\n", [phone])
    assert (done.keyed, done.placed) == (1, 1)
    (annotation,) = json.loads((tmp_path / "out/labels.json").read_text())["annotations"]
    assert annotation["attributes"]["text"] == "7835550187"
    assert iou(annotation["bbox"], true_boxes()["7835550187"]) > 0.7


def test_it_replaces_only_what_it_wrote(tmp_path):
    out, table = tmp_path / "out", "image,zip\nletter-1.png,70472\n"
    out.mkdir()
    (out / LETTER.name).write_bytes(b"another scan")
    for _ in range(2):
        assert label_letter(tmp_path, table).placed == 1
    assert (out / LETTER.name).read_bytes() == b"another scan"
    assert read_coco([out])[0].path.read_bytes() == LETTER.read_bytes()
    assert len(list(out.iterdir())) == 4

    corrected = (out / "labels.json").read_text().replace("70472", "70473")
    (out / "labels.json").write_text(corrected)
    with pytest.raises(FieldFilterError, match="edited"):
        label_letter(tmp_path, table)
    assert (out / "labels.json").read_text() == corrected
    (out / "labels.json").unlink()
    (out / "unplaced.csv").write_text("mine")
    with pytest.raises(FieldFilterError, match=r"unplaced\.csv: `label` did not write it"):
        label_letter(tmp_path, table)


@pytest.mark.parametrize("part", ["2926444", "0292644"])
def test_a_value_is_not_placed_on_a_longer_number(cli, tmp_path, part):
    (tmp_path / "keyed.csv").write_text(f"image,zip,code\nletter-8.png,84477,{part}\n")
    arguments = "--truth", tmp_path / "keyed.csv", "--out", tmp_path / "out"
    assert "Placed 1 of 2" in cli("label", SAMPLES / "letter-8.png", *arguments)[1]


def test_what_cannot_be_placed_is_reported_as_text(cli, tmp_path, caplog):
    (tmp_path / "in").mkdir()
    with Image.open(SAMPLES / "letter-8.png") as image:
        Image.new("L", (99, 99), 255).save(
            tmp_path / "in/a.tif", save_all=True, append_images=[image]
        )
    (tmp_path / "keyed.csv").write_text("image,zip,code,=note\na.tif,84477,2926444,@1+7654321\n")
    status, output, _ = cli(
        "label", tmp_path / "in", "--truth", tmp_path / "keyed.csv", "--out", tmp_path / "out"
    )
    assert status == 0
    assert "Placed 1 of 3" in output
    assert "pattern" not in caplog.text
    assert read_coco([tmp_path / "out"])[0].path.name == "a~p1.png"
    zero, formula = csv.DictReader(
        (tmp_path / "out/unplaced.csv").read_text("utf-8-sig").splitlines()
    )
    assert "leading zero" in zero["cause"]
    assert (formula["field"], formula["value"], formula["cause"]) == (
        "'=note",
        "'@1+7654321",
        "not found",
    )


def test_labels_made_by_others_are_not_overwritten(cli, tmp_path):
    (tmp_path / "labels.json").write_text("{}")
    assert cli("label", SAMPLES, "--truth", SAMPLES / "keyed.csv", "--out", tmp_path)[0] == 1
    assert (tmp_path / "labels.json").read_text() == "{}"


def test_the_whole_life_cycle(cli, tmp_path):
    labelled, out, config = tmp_path / "labelled", tmp_path / "pools", tmp_path / "f.toml"
    truth = "--truth", SAMPLES / "keyed.csv"
    assert "Placed 24 of 24" in cli("label", SAMPLES, *truth, "--out", labelled)[1]
    assert cli("train", labelled, "--out", out, *QUICK)[0] == 0
    first = Pool.load(out).fingerprint
    assert cli("select", SAMPLES, *truth, "--pool", out, "--write", config)[0] == 0

    with FieldFilter.from_config(config, watch=True) as digits:
        assert [field.value for field in Extractor(["zip"])(digits.filter(LETTER))] == ["70472"]
        config.write_text('pool = "pools"\n[select]\nmin_tpr = 0.5\n')  # so as to follow retraining
        wait_until(lambda: "TPR at least" in digits.status()["reason"])
        both = "--method", "nsga2", "--method", "level-set"
        assert cli("train", labelled, "--out", out, *QUICK, *both)[0] == 0
        second = Pool.load(out).fingerprint
        assert second != first
        wait_until(lambda: digits.filter(LETTER).pool == second)
        assert cli("rollback", out)[0] == 0
        wait_until(lambda: digits.filter(LETTER).pool == first)
        assert digits.status()["last_error"] is None


def test_a_misread_value_is_placed_on_the_number_that_is_like_it(tmp_path):
    table = "image,zip,code,other\nletter-1.png,70472,17482483,55019\n"
    assert label_letter(tmp_path, table).placed == 2
    numbers = {n.category: n for n in read_coco([tmp_path / "out"])[0].numbers if n.text}
    assert numbers["code"].text == "17482483"
    assert iou(numbers["code"].box, true_boxes()["17432483"]) > 0.7


def test_on_a_form_each_value_goes_to_its_own_zone(cli, tmp_path):
    reply = SAMPLES / "reply"
    (row,) = (r for r in csv.DictReader((reply / "keyed.csv").open()) if r["image"] == "copy-2.png")
    old = row["old_postcode"]
    misread = old[:4] + str(9 - int(old[4]))
    (tmp_path / "keyed.csv").write_text(
        f"image,old_postcode,new_postcode,born\ncopy-2.png,{misread},{row['new_postcode']},1888-08-18\n"
    )
    options = "--config", reply / "fieldfilter.toml", "--truth", tmp_path / "keyed.csv"
    assert "Placed 2 of 3" in cli("label", reply / "scans", *options, "--out", tmp_path / "out")[1]
    numbers = {n.category: n for n in read_coco([tmp_path / "out"])[0].numbers if n.text}
    assert numbers["old_postcode"].text == misread
    assert numbers["old_postcode"].box[0] < 400 < numbers["new_postcode"].box[0]
    assert "its zone holds something else" in (tmp_path / "out/unplaced.csv").read_text()
