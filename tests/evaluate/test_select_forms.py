"""`select` rates known forms, with each value in its own column. The form is synthetic."""

import json
import tomllib

from helpers import SAMPLES

REPLY = SAMPLES / "reply"


def test_forms_are_rated_by_column_and_go_with_the_thresholds(cli, pool, tmp_path):
    header, first, second = (REPLY / "keyed.csv").read_text().splitlines()[:3]
    *others, phone, fax = second.split(",")
    (tmp_path / "k.csv").write_text("\n".join([header, first, ",".join([*others, fax, phone])]))
    status, output, _ = cli(
        *("select", REPLY / "scans", "--truth", tmp_path / "k.csv", "--pool", pool, "--json"),
        *("--config", REPLY / "fieldfilter.toml", "--write", tmp_path / "f.toml"),
        *("--max-error", 0.5, "--misses", tmp_path / "m", "--html", tmp_path / "r.html"),
    )
    record = json.loads(output)
    assert (status, record["member"]) == (0, "good")  # the default: a form needs no member
    seen = record["acceptance"]["fields"]
    assert (seen["born"]["accepted"], seen["born"]["wrong"]) == (2, 0)
    assert (seen["fax"]["accepted"], seen["fax"]["wrong"]) == (2, 1)
    drawn = {path.name.rpartition("-")[0] for path in (tmp_path / "m").iterdir()}
    assert drawn >= {"misread-copy-2-fax", "misread-copy-2-phone"}
    written = tomllib.loads((tmp_path / "f.toml").read_text())
    assert written["forms"]["reply"]["zones"]["fax"] == [655, 625, 450, 70]
