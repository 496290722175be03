"""The sample config and the example in the docs, on the sample letter with a letterhead."""

import csv
import re

from fieldfilter import Extractor, FieldFilter
from fieldfilter._config.config import parse_config
from helpers import ROOT, SAMPLES


def test_the_sample_rules_leave_out_the_letterhead_and_the_amount():
    config = SAMPLES / "fieldfilter.toml"
    with FieldFilter.from_config(config) as digits:
        result = digits.filter(SAMPLES / "letterhead.png")
    fields = Extractor(parse_config(config, config.read_bytes()).fields)(result)
    assert [(field.name, field.value, field.accepted) for field in fields] == [
        ("customer", "43703354", True),
        ("postcode", "53045", True),
        ("phone", "+12625550147", True),
    ]


def test_the_example_in_the_docs(capsys, monkeypatch):
    page = (ROOT / "docs/fields.md").read_text()
    tables, program, *_ = re.findall(r"```(?:toml|python)\n(.*?)```", page, re.DOTALL)
    assert len(
        parse_config(ROOT / "f.toml", tables.encode(), needs_policy=False).fields
    ) == tables.count("[fields.")
    monkeypatch.chdir(ROOT)
    exec(program, {})
    assert "phone +12625550147 True" in capsys.readouterr().out


def test_each_number_of_the_sample_form_is_in_its_own_column(cli, tmp_path):
    folder, table = SAMPLES / "reply", tmp_path / "table.csv"
    options = "--config", folder / "fieldfilter.toml", "--table", table, "--jobs", 1
    assert cli("extract", folder / "scans", *options, "--overlay", tmp_path)[0] == 0
    right = []
    with (folder / "keyed.csv").open() as keyed, table.open(encoding="utf-8-sig") as found:
        for true, row in zip(csv.DictReader(keyed), csv.DictReader(found), strict=True):
            assert row["image"].endswith(true.pop("image"))
            assert row["form"] == "reply"
            for name, value in true.items():
                read = row[name].lstrip("'")
                assert value or not read
                assert not read or read == value or read not in true.values()
                right.append(read == value)
    assert sum(right) >= 0.9 * len(right)


def test_the_example_of_a_form_in_the_docs(capsys, monkeypatch):
    page = (ROOT / "docs/forms.md").read_text()
    tables, program = re.findall(r"```(?:toml|python)\n(.*?)```", page, re.DOTALL)
    assert len(parse_config(SAMPLES / "reply/f.toml", tables.encode()).forms) == 1
    monkeypatch.chdir(ROOT)
    exec(program, {})
    assert capsys.readouterr().out == "reply phone +12625550143\nreply fax +12125550135\n"
