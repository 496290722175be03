"""`select --max-error`, its report, and what `select` refuses to write."""

import json
import tomllib

import pytest

import ledger
from fieldfilter import Extractor, Field, FieldFilter, FieldRule, Reading, evaluate
from helpers import LETTER, true_boxes, write_labels
from ledger import CLEAN, SMUDGED
from unique import unique


@pytest.fixture
def select(cli, pool, tmp_path):
    def run(pages, *flags, pipeline="read"):
        keyed = ledger.write_keyed(tmp_path / "mail", map(unique, pages))
        own = "--pipeline", f"ledger:{pipeline}", "--field", "zip"
        return cli("select", keyed.parent, "--truth", keyed, "--pool", pool, *own, *flags)

    return run


@pytest.mark.parametrize(("target", "least", "wrong"), [(0.01, 0.995, 0), (0.15, 0.8, 15)])
def test_the_written_thresholds_are_those_that_were_rated(select, tmp_path, target, least, wrong):
    config = tmp_path / "f.toml"
    flags = "--max-error", target, "--write", config, "--json"
    status, output, _ = select([CLEAN, SMUDGED] * 3, *flags)
    seen, written = json.loads(output)["acceptance"], tomllib.loads(config.read_text())
    assert (status, written["select"]) == (0, {"member": "good"})
    assert written["fields"] == {"zip": {"min_confidence": least}}
    assert (seen["wrong"], seen["true"], seen["documents"]) == (wrong, 150, 6)
    assert (seen["unattended"], seen["unattended_faulty"]) == ((6, 3) if wrong else (0, 0))
    assert seen["error_seen"] <= target < seen["error_bound"]
    digits = FieldFilter.from_config(config, pipeline=ledger.read)
    assert 6 * sum(field.accepted for field in digits.extract(SMUDGED)) == seen["accepted"]


def test_too_few_pages_write_no_config_but_still_a_report(select, tmp_path):
    flags = "--max-error", 0.01, "--write", tmp_path / "f.toml", "--html", tmp_path / "r.html"
    status, _, errors = select([SMUDGED] * 2, *flags)
    assert (status, (tmp_path / "f.toml").exists()) == (1, False)
    assert "too few documents are checked to hold an error of 1%. About" in errors
    assert "Nothing was chosen" in (tmp_path / "r.html").read_text()


def test_the_report_and_the_misses_need_no_boxes(select, tmp_path):
    flags = "--max-error", 0.01, "--html", tmp_path / "r.html", "--misses", tmp_path / "m"
    status, output, _ = select([CLEAN] * 5 + [SMUDGED], *flags)
    html = (tmp_path / "r.html").read_text()
    assert status == 0
    assert "0 of 120 accepted values are wrong" in " ".join(output.split())
    assert "Read <b>90140</b>, keyed <b>00140</b>" in html
    assert (html.count("<img"), html.count("<svg")) == (5, 3)
    assert len(list((tmp_path / "m").glob("refused_by_syntax-*"))) == 25  # right, but doubtful
    drawn = sorted(path.name for path in (tmp_path / "m").glob("misread-*"))
    assert drawn == [f"misread-5-zip-{value}.png" for value in ledger.ZIPS[20:]]


def test_a_reader_that_fails_on_most_pages_pins_nothing(select, tmp_path):
    status, _, errors = select([CLEAN] * 3, "--write", tmp_path / "f.toml", pipeline="read_few")
    assert (status, (tmp_path / "f.toml").exists()) == (1, False)
    assert "no member is set: 2 of 3" in errors


def test_a_config_supplies_the_pool_fields_pages_and_policy(cli, pool, tmp_path):
    ledger.write_keyed(tmp_path / "mail", map(unique, [SMUDGED] * 5))
    (tmp_path / "f.toml").write_text(
        'pool = "pool"\n[select]\nmax_error = 0.01\n[fields.zip]\nrequired = true\n'
        '[context]\ndata = "mail"\ntruth = "mail/keyed.csv"\n'
    )
    files = "--config", tmp_path / "f.toml", "--write", tmp_path / "etc" / "g.toml"
    assert cli("select", *files, "--pipeline", "ledger:read")[0] == 0
    written = tomllib.loads((tmp_path / "etc" / "g.toml").read_text())
    assert written["fields"] == {"zip": {"required": True, "min_confidence": 0.995}}
    for config in files[1::2]:
        status = FieldFilter.from_config(config, pipeline=ledger.read).status()
        assert status["fields"] == {
            "zip": {"min_confidence": 0.995, "required": True, "single": False}
        }
        assert status["member"] == "good"


def test_a_keyed_value_that_the_member_rejected_is_located(cli, pool, tmp_path, monkeypatch):
    def reader(regions):
        x, y, *_ = true_boxes()["70472"]
        near = (abs(r.box.y - y) < 30 and r.box.x < x + 30 for r in regions)
        return [Reading("70472" if is_near else "x", 1.0) for is_near in near]

    monkeypatch.setattr(ledger, "reader", reader, raising=False)
    (tmp_path / "k.csv").write_text(f"image,zip\n{LETTER.name},70472\n{LETTER.name},31313\n")
    flags = "--truth", tmp_path / "k.csv", "--reader", "ledger:reader", "--field", "zip"
    cli("select", LETTER, "--pool", pool, "--min-tpr", 0.5, *flags, "--misses", tmp_path / "m")
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == [
        "not_found-letter-1-zip-31313.png",
        "rejected-letter-1-zip-70472.png",
    ]


def test_a_number_labelled_in_thousands_counts_neither_way(pool, tmp_path):
    def split(coco):
        first = coco["annotations"][0]
        coco["annotations"] += [
            first | {"id": 90 + i, "bbox": [700 + 30 * i, 40, 25, 20], "attributes": {"text": text}}
            for i, text in enumerate(["12", "345"])
        ]

    given = [Field("zip", value, (700, 40, 55, 20)) for value in ("12345", "12346")]
    data = write_labels(tmp_path / "data", [1], split)
    assert evaluate(data, lambda _: given, pool=pool, fields=["zip"])["good"].found == 1


def test_a_value_for_review_is_not_counted_as_found(pool, tmp_path):
    def reader(regions):
        return [Reading("70472", 0.6)] * len(regions)

    extractor = Extractor([FieldRule("zip", min_confidence=0.9)], reader)
    row = evaluate(write_labels(tmp_path / "data", [1]), extractor, pool=pool)["good"]
    assert (row.found, row.lost["refused_by_syntax"]) == (0, 1)
