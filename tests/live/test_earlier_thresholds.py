"""Thresholds that were chosen for the reader of an earlier release."""

from fieldfilter import FieldFilter, FieldRule
from fieldfilter._config.edit import with_member
from fieldfilter._pool.pool import Pool
from helpers import edit_manifest


def test_none_serves_under_the_default_until_it_is_chosen_again(pool, tmp_path, caplog):
    def thresholds():
        caplog.clear()
        fields = FieldFilter.from_config(path).status()["fields"]
        return [field["min_confidence"] for field in fields.values()], "earlier" in caplog.text

    path = tmp_path / "f.toml"
    rules = FieldRule("zip", min_confidence=0.6), FieldRule("phone", min_confidence=0.95)
    path.write_bytes(with_member(path, "good", pool, rules))
    assert thresholds() == ([0.6, 0.95], False)
    edit_manifest(pool, lambda manifest: manifest.update(format_version=3))
    assert thresholds() == ([0.9, 0.95], True)
    path.write_bytes(with_member(path, "lax", pool))
    assert thresholds() == ([0.9, 0.95], True)
    path.write_bytes(with_member(path, "good", pool, rules, chosen_for=Pool.load(pool)))
    assert thresholds() == ([0.6, 0.95], False)


def test_a_new_pin_does_not_revive_the_thresholds_of_a_retired_member(cli, tmp_path):
    path = tmp_path / "f.toml"
    path.write_text('[select]\nmember = "svm-05-0dc1"\n[fields.zip]\nmin_confidence = 0.6')
    assert cli("select", "--min-tpr", 0.9, "--write", path)[0] == 0
    assert FieldFilter.from_config(path).status()["fields"]["zip"]["min_confidence"] == 0.9
