"""Forms, lists and [documents] under a watched config, and the flags that go before a config."""

import shutil

import pytest

import ledger
from fieldfilter import Extractor, FieldFilter, FieldFilterError
from fieldfilter._pool.detector import Detector
from fieldfilter._read import rapid
from helpers import LETTER, SAMPLES, records, wait_until

FILLED = SAMPLES / "reply/scans/copy-2.png"
ZONE = [75, 475, 260, 70]  # its old postcode, 60630
FORM = f"""
[forms.reply]
image = "reply.png"
zones.zip = {ZONE}
[fields.customer_code]
values = "known.txt"
[fields.zip]
"""


@pytest.fixture
def config(tmp_path):
    shutil.copy(SAMPLES / "reply/blank.png", tmp_path / "reply.png")
    (tmp_path / "known.txt").write_text("17432483\n")

    def write(text):
        (tmp_path / "new").write_text(text)
        return (tmp_path / "new").replace(tmp_path / "f.toml")

    return write


def test_a_form_is_swapped_with_its_image_and_a_bad_one_changes_nothing(config, tmp_path):
    def forms():
        return [document.forms for document in digits.read(FILLED)]

    swaps, image = [], tmp_path / "reply.png"
    with FieldFilter.from_config(config(FORM), True, on_swap=swaps.append) as digits:
        assert (forms(), digits.status()["reason"]) == ([("reply",)], "the pool's default")
        config(FORM.replace(str(ZONE), "[1, 2, 3]"))
        wait_until(lambda: "zip" in (digits.status()["last_error"] or ""))
        image.write_bytes(b"no image")
        config(FORM)
        wait_until(lambda: "not an image" in digits.status()["last_error"])
        assert (forms(), swaps) == ([("reply",)], [])
        shutil.copy(SAMPLES / "letterhead.png", image)
        wait_until(lambda: swaps)
        assert (forms(), swaps[0]["rules_changed"]) == ([()], True)


def test_only_what_has_changed_is_prepared_again(config, tmp_path, caplog):
    def after(change):
        """Whether the forms are the first ones still, and how often the list has been loaded."""
        swaps = digits.status()["swaps"]
        change()
        wait_until(lambda: digits.status()["swaps"] > swaps)
        return digits._active.pipeline.forms is forms, caplog.text.count("'misfit'")

    known = tmp_path / "known.txt"
    known.write_text("17432483\nmisfit\n")  # each loading warns of it
    with FieldFilter.from_config(config(FORM), True) as digits:
        forms = digits._active.pipeline.forms
        stricter = FORM.replace("values =", "min_confidence = 0.9\nvalues =")
        assert after(lambda: config(stricter)) == (True, 1)
        assert digits.status()["fields"]["customer_code"]["min_confidence"] == 0.9
        assert after(lambda: config(FORM + "[documents]\nsplit = 1")) == (True, 1)
        assert digits.status()["documents"] == {"split": 1, "audit": 0}
        assert after(lambda: known.write_text("22069688\nmisfit\n")) == (True, 2)
        assert after(lambda: config(FORM.replace(str(ZONE), str([80, *ZONE[1:]])))) == (False, 2)


def test_reading_a_form_does_not_run_the_detector(config, monkeypatch):
    digits = FieldFilter.from_config(config(FORM))
    assert digits.filter(FILLED).components
    monkeypatch.setattr(Detector, "__call__", None)
    (document,) = digits.read(FILLED)
    assert [field.value for field in (*document.fields, *digits.extract(FILLED))] == ["60630"] * 2


def test_the_key_second_opinion_is_the_flag(cli, config, monkeypatch):
    asked = []
    monkeypatch.setattr(rapid, "model_path", lambda: asked.append(True))
    FieldFilter.from_config(config("second_opinion = false"))
    assert not asked
    FieldFilter.from_config(path := config("second_opinion = true"))
    assert asked
    with pytest.raises(FieldFilterError, match="leave out the reader"):
        FieldFilter.from_config(path, pipeline=Extractor(reader=ledger.read_doubtfully))
    status, output, _ = cli("extract", LETTER, "--config", path, "--reader=ledger:read_doubtfully")
    assert (status, "01234" in output) == (0, True)


def test_the_field_flag_keeps_the_zones_of_its_fields(cli, config):
    def read(field):
        (line,) = records(cli("extract", FILLED, "--config", config(FORM), "--jsonl", field)[1])
        return line["form"], {(found["name"], found["form"]) for found in line["fields"]}

    assert read("--field=zip") == ("reply", {("zip", "reply")})
    assert read("--field=phone")[0] is None


def test_the_pool_flag_goes_before_the_config(cli, config, pool, digits):
    path = config(f"[select]\nmember = '{digits.active}'\n[fields.zip]\nmin_confidence = 0.5")
    status, output, errors = cli("extract", LETTER, "--config", path, "--pool", pool, "--jsonl")
    (line,) = records(output)
    assert (status, line["member"], [f["value"] for f in line["fields"]]) == (0, "good", ["70472"])
    assert "chosen for another pool" in errors
    path = config("pool = 'pool'\n[select]\nmember = 'lax'")
    _, output, errors = cli("filter", LETTER, "--config", path, "--pool", pool, "--jsonl")
    assert (records(output)[0]["member"], errors) == ("lax", "")
