"""From `extract`'s table, as a clerk leaves it, to what `select` and [context] make of it."""

import csv
import json
import tomllib

import numpy as np
import pytest
from PIL import Image

from fieldfilter import Field, FieldFilter, FieldFilterError
from fieldfilter._documents.document import Draft
from fieldfilter._documents.verdict import verdict
from fieldfilter._report.queue import Columns, QueuedDocument, as_csv
from unique import unique

KEY = "11111"
# A page's width says what is read on it: a sure value, a sure error, and a doubtful value.
READ = {100: (KEY, 0.99), 101: ("77777", 0.99), 102: (KEY, 0.8)}
WIDTHS = [101] * 4 + [100] * 36 + [102] * 20


def read(result):
    value, confidence = READ[result.page.width]
    return [Field("zip", value, confidence=confidence)]


@pytest.fixture
def reviewed(pool, tmp_path, monkeypatch):
    """Writes the table of a run in which one document in `every` is audited."""
    monkeypatch.setattr("ledger.read_by_width", read, raising=False)
    (tmp_path / "f.toml").write_text('pool = "pool"\n[fields.zip]\nmin_confidence = 0.9\n')

    def run(every, also_checked=()):
        queue = []
        for number, width in enumerate(WIDTHS):
            Image.fromarray(unique(np.full((60, width), 255, np.uint8))).save(
                tmp_path / f"{number}.png"
            )
            field = Field("zip", READ[width][0], confidence=READ[width][1])
            is_audited = bool(every) and number % every == 0
            draft = Draft((0,), None, (field,), (), is_audited=is_audited)
            queue.append(QueuedDocument(verdict(draft, {}, f"{number}.png")))
        text = as_csv(queue, Columns(["zip"], 1 / every if every else 0)).decode("utf-8-sig")
        rows = list(csv.DictReader(text.splitlines()))
        for number, row in enumerate(rows):
            if row["needs review"] == "yes" or number in also_checked:
                row.update(checked="x", zip=KEY)
        with (tmp_path / "review.csv").open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])

    return run


@pytest.fixture
def select(cli, tmp_path):
    def run(*flags):
        files = "--truth", tmp_path / "review.csv", "--write", tmp_path / "f.toml"
        return cli("select", tmp_path, *files, "--pipeline", "ledger:read_by_width", *flags)

    return run


@pytest.mark.parametrize("also_checked", [(), range(1, 30)])
def test_without_an_audit_no_bound_is_stated_and_no_threshold_lowered(
    reviewed, select, tmp_path, also_checked
):
    reviewed(0, also_checked)
    before = (tmp_path / "f.toml").read_text()
    status, output, errors = select("--max-error", 0.2, "--html", tmp_path / "r.html")
    assert (status, (tmp_path / "f.toml").read_text()) == (1, before)
    for text in (output + errors, (tmp_path / "r.html").read_text()):
        assert text.count("audit = 0.02") == 1
        assert "95% confidence" not in text
    status, output, errors = select("--json")
    assert (status, json.loads(output)["acceptance"]) == (0, None)
    assert "audit = 0.02" in errors


@pytest.mark.parametrize(("also_checked", "unsampled"), [((), 0), ((1, 2, 3, 5), 4)])
def test_an_audited_row_stands_for_those_that_passed_unseen(
    reviewed, select, tmp_path, also_checked, unsampled
):
    reviewed(4, also_checked)
    status, output, _ = select("--max-error", 0.2, "--json")
    seen = json.loads(output)["acceptance"]
    assert (status, seen["documents"], seen["wrong"], seen["unsampled"]) == (0, 30, 1, unsampled)
    assert seen["error_seen"] == seen["unattended_error"] == pytest.approx(4 / 60)
    assert seen["error_bound"] > 3.75 / 15  # ten audited documents, and twenty at a quarter
    assert tomllib.loads((tmp_path / "f.toml").read_text())["fields"]["zip"] == {
        "min_confidence": 0.8
    }


def test_members_that_make_no_difference_are_not_listed(reviewed, select):
    reviewed(4)
    output = " ".join(select()[1].split())
    assert "66.7% of the mail needs no person. The error is 10% among those documents" in output
    assert "lax" not in output


def test_a_config_chooses_no_thresholds_on_a_table_without_an_audit(reviewed, tmp_path):
    reviewed(0)
    context = '[select]\nmax_error = 0.2\n[context]\ndata = "."\ntruth = "review.csv"\n'
    (tmp_path / "f.toml").write_text((tmp_path / "f.toml").read_text() + context)
    with pytest.raises(FieldFilterError, match="no bound is stated"):
        FieldFilter.from_config(tmp_path / "f.toml", pipeline=read)


def test_where_nothing_is_written_the_figures_are_of_the_thresholds_that_stay(
    reviewed, select, tmp_path
):
    reviewed(4)
    (tmp_path / "f.toml").write_text('pool = "pool"\n[fields.zip]\n')
    status, output, _ = select("--max-error", 0.001, "--json")
    seen = json.loads(output)["acceptance"]
    assert (status, seen["fields"]["zip"]["min_confidence"], seen["error_seen"]) == (1, 0.9, 0.1)
