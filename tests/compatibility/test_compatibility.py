"""What releases have promised. Add to these tests; never change what they already say."""

import dataclasses
import inspect
import json
from pathlib import Path

import numpy as np
import pytest

import fieldfilter
import fieldfilter_training
from fieldfilter import Extractor, FieldFilter, evaluate
from fieldfilter._cli.arguments import build_parser
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Band
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.polarity import Polarity
from helpers import LETTER, LETTER_FIELDS, ROOT, SAMPLES, edit_manifest, records, write_labels

STORED = Path(__file__).parent / "stored" / "v1"
STORED_2 = STORED.with_name("v2")  # as the second release wrote or read them
RELEASED = ROOT.parent / "shared" / "released"
needs_released = pytest.mark.skipif(not RELEASED.is_dir(), reason="needs the pools in ../shared")
FIXED_BAND = Band(left=28 - 66, right=76 + 66, top=25, height=30)

SIGNATURES = {
    "Character": "text span alternatives",
    "Extractor": "fields reader",
    "Field": "name value box confidence",
    "FieldFilter.load": "pool member threads",
    "FieldFilter.from_config": "path watch pipeline on_swap threads",
    "FieldFilter.filter": "self page",
    "FieldFilter.activate": "self member",
    "FieldFilter.feedback": "self page truth",
    "FieldFilter.status": "self",
    "FieldFilter.close": "self",
    "Reading": "text confidence characters",
    "evaluate": "data pipeline pool truth fields no_filter",
    "read_pages": "source",
    "LevelSetClassifier": "beta pos_label random_state",
    "RocFrontSearch": "min_tpr population generations policy pos_label n_jobs random_state",
    "RocFrontSearch.fit": "self X y groups",
    "RocFrontSearch.select": "self policy",
}
SIGNATURES |= {
    "Extractor": "fields reader second_opinion",
    "Field": "name value box confidence accepted alternatives handwritten",
    "FieldFilter.extract": "self page",
    "FieldFilter.read": "self source",
    "FieldRule": "name pattern",
    "Form": "name image zones",
}
BATCH = "pool member config jsonl jobs overlay crops"
FLAGS = {
    "filter": BATCH,
    "extract": f"{BATCH} field reader",
    "select": "truth pool field reader pipeline no-filter misses write html json metric beta "
    "min-recall min-precision min-tpr cost-miss cost-false-accept digit-prior",
    "label": "truth out pool reader jobs",
    "train": "out validation method min-tpr population generations seed pool network steps "
    "glyphs check jobs scheduler resume",
    "rollback": "",
    "show": "config json html",
}
FLAGS["extract"] += " second-opinion min-confidence table split audit"
FLAGS["select"] += " config second-opinion max-error"
FLAGS["label"] += " config field"
FLAGS["learn"] = "truth config max-error html jobs"


def test_the_exported_names():
    names = {name.split(".")[0] for name in SIGNATURES} | {"FieldFilterError", "FilterResult"}
    assert {*fieldfilter.__all__, *fieldfilter_training.__all__} >= names
    for package in (fieldfilter, fieldfilter_training):
        assert {name for name in vars(package) if name[0] != "_"} == set(package.__all__)


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_arguments(name):
    top, *inner = name.split(".")
    found = getattr(fieldfilter, top, None) or getattr(fieldfilter_training, top)
    found = getattr(found, inner[0]) if inner else found
    released, parameters = SIGNATURES[name].split(), inspect.signature(found).parameters
    assert list(parameters)[: len(released)] == released
    added = list(parameters.values())[len(released) :]
    assert all(parameter.default is not parameter.empty for parameter in added)


def test_the_keywords_of_a_rule():
    released = "kind countries check values ignore handwritten required single min_confidence"
    assert set(released.split()) <= set(inspect.signature(fieldfilter.FieldRule).parameters)


def test_the_flags():
    commands = build_parser()._subparsers._group_actions[0].choices
    for name, flags in FLAGS.items():
        assert {f"--{flag}" for flag in flags.split()} <= set(commands[name]._option_string_actions)


def has(value, names):
    if dataclasses.is_dataclass(value):
        return all(hasattr(value, name) for name in names.split())
    return set(names.split()) <= set(value)


def test_the_attributes_and_keys(cli, digits, result, pool, tmp_path):
    assert has(result, "page member pool rotation components regions")
    assert has(result.page, "image width height source index")
    assert has(result.components[0], "box score accepted image mask")
    assert has(result.regions[0], "box image components")
    status = digits.status()
    assert has(status, "member pool pool_path reason config watching swaps last_error")
    assert has(status["feedback"], "window pending rated failed dropped")

    page = "image page width height rotation member pool"
    assert has(records(cli("filter", LETTER, "--jsonl")[1])[0], f"{page} components regions")
    (line,) = records(cli("extract", LETTER, "--jsonl")[1])
    assert has(line, page)
    assert has(line["fields"][0], "name value box confidence")
    shown = json.loads(cli("show", "--json")[1])
    assert has(shown, "path default fingerprint")
    assert has(shown["members"][0], "id method file tpr fpr numbers_whole fresh")
    assert (Path(shown["path"]) / shown["members"][0]["file"]).is_file()

    scores = "member recall precision f1 intervals right found true fields lost "
    scores += "regions_per_page reader_seconds_per_page"
    data = write_labels(tmp_path / "data", [1])
    table = evaluate(data, pool=pool)
    assert has(table, "members pages errors")
    assert has(table[0], scores)
    selected = json.loads(cli("select", data, "--pool", pool, "--json")[1])
    assert has(selected, "pool member reason config pages errors")
    assert has(selected["members"][0], f"id tpr fpr {scores}")


@pytest.mark.parametrize("config", sorted(STORED.glob("*.toml")), ids=lambda path: path.stem)
def test_a_stored_config_and_pool_still_find_the_fields(config):
    with FieldFilter.from_config(config) as digits:
        fields = Extractor()(digits.filter(LETTER))
    assert {field.name: field.value for field in fields} == LETTER_FIELDS


def fixed_layout():
    """Rings and bars, with no segmentation involved: that may change, and features may not."""
    rows, columns = np.indices((120, 300))
    shapes = [np.abs(np.hypot(rows - 40, 1.4 * (columns - x)) - 13) < 1.6 for x in (40, 64, 150)]
    shapes += [(np.abs(rows - 90) < 14) & (np.abs(columns - x + rows // 5) < 2) for x in (60, 200)]
    points = [np.nonzero(shape) for shape in shapes]
    boxes = np.array([[x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1] for y, x in points])
    darkness = 200 * np.any(shapes, axis=0).astype("u1")
    areas = np.array([len(y) for y, _ in points])
    return Layout(None, 0, Polarity(), darkness, 28.0, 0.0, boxes, areas, *np.hstack(points))


def test_feature_version_1_and_the_stored_members_give_the_same_numbers():
    pool = Pool.load(STORED / "pool")
    expected = json.loads((STORED / "expected.json").read_text())
    features = pool.detector.of_layout(fixed_layout())[0].features
    assert pool.fingerprint == expected["fingerprint"]
    assert features == pytest.approx(np.array(expected["features"]), abs=0.02)
    for member in pool.ids:
        assert pool.scores(member, features) == pytest.approx(expected[member], abs=0.05)


def test_feature_version_1_gives_the_stored_speller_the_same_strip():
    expected = json.loads((STORED / "expected.json").read_text())
    frames = Pool.load(STORED / "pool").recognizer(fixed_layout(), FIXED_BAND).probabilities
    assert frames[:, 1] == pytest.approx(expected["outside"], abs=0.05)
    # A digit that shows in several frames counts once.
    runs = np.split(frames[:, 2:], np.flatnonzero(frames[:, 2:].sum(axis=1) < 0.02))
    counts = sum(run.sum(axis=0) / max(run.sum(), 1) for run in runs)
    assert counts == pytest.approx(expected["digit_counts"], abs=0.05)


@needs_released
def test_a_format_2_pool_gives_the_same_numbers():
    pool = Pool.load(RELEASED / "8a8bc4c/pool")
    expected = json.loads((STORED_2 / "expected.json").read_text())
    features = pool.detector.of_layout(fixed_layout())[0].features
    assert features == pytest.approx(np.array(expected["features"]), abs=0.3)
    frames = pool.recognizer(fixed_layout(), FIXED_BAND).probabilities
    assert frames[:, 0] == pytest.approx(expected["blank"], abs=0.1)


@needs_released
@pytest.mark.parametrize("version", sorted(RELEASED.glob("**/versions/*")), ids=lambda p: p.name)
def test_a_pool_that_a_release_wrote_keeps_its_fingerprint_and_reads(version):
    result = FieldFilter.load(version).filter(LETTER)
    assert result.pool == version.name.partition("-")[2]
    assert {field.name: field.value for field in Extractor()(result)} == LETTER_FIELDS


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_pool_keeps_its_recognizer_and_gets_the_shipped_zone_reader(pool, version):
    def as_stored(manifest):
        del manifest["zone_reader"], manifest["confidence"]
        manifest["format_version"] = version
        manifest["recognizer"]["calibration"] = {"digit_odds": 1.0, "slope": 1.0, "intercept": 0.0}
        if version == 3:
            manifest["confidence"] = {"reading": {"bias": 0.25, "zone_bias": 4.4}, "meaning": {}}

    (pool / "zone_reader.onnx").unlink()
    edit_manifest(pool, as_stored)
    stored, shipped = Pool.load(pool), Pool.load()
    stored.warm("good")
    assert stored.models["recognizer.onnx"] == (pool / "recognizer.onnx").read_bytes()
    assert stored.models["zone_reader.onnx"] == shipped.models["zone_reader.onnx"]
    assert stored.manifest.confidence.zone == shipped.manifest.confidence.zone
    assert (stored.manifest.confidence.reading["bias"] == 0.25) == (version == 3)


def test_a_stored_config_with_fields_still_finds_them():
    with FieldFilter.from_config(STORED_2 / "fieldfilter.toml") as digits:
        fields = digits.extract(SAMPLES / "letterhead.png")
    accepted = {field.name: field.value for field in fields if field.accepted}
    assert accepted == {"customer": "43703354", "phone": "+12625550147"}


@pytest.mark.parametrize("name", ["review.csv", "review.xlsx"])
def test_a_stored_review_table_gives_its_flagged_rows(name):
    scans = [SAMPLES / "letterhead.png", LETTER]
    keyed = read_keyed(STORED_2 / name, scans, None, [SAMPLES])
    assert keyed.fields == ["customer", "postcode", "phone"]
    assert {scan.path.name: dict(scan.values) for scan in keyed.scans} == {
        "letter-1.png": {"customer": "17432483", "phone": "+17835550187"},
    }


def test_the_table_keeps_its_columns(cli, tmp_path):
    table = tmp_path / "review.csv"
    fields = (rf"--field={name}=\d{{5}}" for name in ("customer", "postcode", "phone"))
    cli("extract", LETTER, *fields, "--table", table)
    now, then = (p.read_text("utf-8-sig").split("\n")[0] for p in (table, STORED_2 / "review.csv"))
    assert set(now.split(",")) > set(then.split(","))


@pytest.mark.parametrize(
    ("member", "rates"), [("svm-05-0dc1", (0.9707, 0.1234)), ("svm-06-6364", (0.975, 0.1045))]
)
def test_a_member_that_is_shipped_no_more_gets_the_nearest_one(
    cli, caplog, tmp_path, member, rates
):
    config = tmp_path / "fieldfilter.toml"
    config.write_text(f'[select]\nmember = "{member}"')
    activated = FieldFilter.load()
    activated.activate(member)
    nearest = Pool.load().resolve(member)
    expected = {m.id: m.expected for m in Pool.load().manifest.members}[nearest]
    assert expected == pytest.approx(rates, abs=0.03)
    assert f"{member} is shipped no more; {nearest}" in caplog.text
    for digits in (FieldFilter.load(member=member), FieldFilter.from_config(config), activated):
        result = digits.filter(LETTER)
        assert result.member == nearest
    assert {field.name: field.value for field in Extractor()(result)} == LETTER_FIELDS
    assert records(cli("filter", LETTER, "--member", member, "--jsonl")[1])[0]["member"] == nearest
