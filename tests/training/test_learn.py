"""`learn` from end to end, on a synthetic form. The benchmarks have the real ones."""

import csv
import json
import os
import shutil
import sys
from datetime import date
from functools import partial

import cv2
import numpy as np
import openpyxl
import pytest
from distributed import LocalCluster

import tally
from fieldfilter import FieldFilter, FieldRule, Form
from fieldfilter._config.config import parse_config
from fieldfilter._decode.page import PageReader
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Page
from fieldfilter_training._job import reading
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._job.job import Job, Settings
from fieldfilter_training._job.networks import Networks
from fieldfilter_training._job.split import Sample
from fieldfilter_training._learn import forms, job
from fieldfilter_training._learn.layouts import LayoutImage
from fieldfilter_training._workers import LocalWorkers
from helpers import LETTER, ROOT, SAMPLES, edit_manifest, make_pool, wait_until

JOB = Job(Settings([], None), None, LocalWorkers(1), lambda *_: lambda done: None)
RELEASED = ROOT.parent / "shared/released/fbcd120"


@pytest.fixture
def untuned(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)


@pytest.fixture
def learn(cli, tmp_path):
    def run(folder, *options, truth=None):
        arguments = "--truth", truth or folder / "keyed.csv", "--config", tmp_path / "f.toml"
        return cli("learn", folder, *arguments, "--jobs", "1", *options)

    return run


def config_in(folder):
    return parse_config(folder / "f.toml", (folder / "f.toml").read_bytes())


def cut_outs(folder, count=8):
    folder.mkdir()
    for number in range(count):
        cell = np.full((50, 130), 255, np.uint8)
        cv2.putText(cell, str(2357 + 1111 * (number % 3) + number), (12, 38), 0, 1.2, 30, 2)
        cv2.imwrite(str(folder / f"{number}.png"), cell)
    rows = (f"{n}.png,{2357 + 1111 * (n % 3) + n}\n" for n in range(count))
    (folder / "keyed.csv").write_text("image,n\n" + "".join(rows))
    return folder


def test_from_history_to_a_service_and_round_again(learn, cli, tmp_path, untuned, monkeypatch):
    history = tally.write_history(tmp_path / "history", range(7))
    shutil.copy(LETTER, history)
    with (history / "keyed.csv").open("a") as table:
        table.write("letter-1.png,,,,,\n")
    config, old = tmp_path / "f.toml", "# Our tallies\n[documents]\naudit = 0.0  # none yet\n"
    config.write_text(old)

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(job.Placer, "place", killed)
        assert learn(history)[0] == 130
    assert config.read_text() == old
    assert not (tmp_path / "forms").exists()

    scan, values = tally.filled(99)
    with FieldFilter.from_config(config, watch=True) as digits, monkeypatch.context() as patch:
        patch.setattr(job, "find_forms", None)  # it resumes
        options = "--max-error", "0.01", "--html", tmp_path / "r.html"
        status, output, errors = learn(history, *options)
        assert status == 0, errors
        file = cv2.imencode(".png", scan)[1].tobytes()
        wait_until(lambda: next(digits.read(file)).forms)
        (document,) = digits.read(file)
    assert {field.name: field.value for field in document.fields} == values
    assert "Found form_1 in 7 documents, with apples, pears, plums, spoilt, total" in output
    assert "needs the `network` extra" in output
    report = (tmp_path / "r.html").read_text()
    assert "Form form_1" in report
    assert "csafe" not in report
    assert all(line in config.read_text() for line in old.splitlines())
    first, written = config_in(tmp_path), config.read_bytes()
    assert {(rule.kind, rule.max, rule.single) for rule in first.fields} == {("count", 999, True)}
    assert [(t.pages, t.required) for t in first.documents.types] == [(("form_1",), ())]
    blank = cv2.imread(str(first.forms[0].image), 0)
    for x, y, width, height in first.forms[0].zones.values():
        assert 3 * tally.CELL - 4 < width < 3 * tally.CELL + 12
        assert blank[y + 8 : y + height - 8, x + width - 30 : x + width - 9].min() > 200
    if os.name == "posix":
        folder = tmp_path / "f-learnt"
        private = *folder.glob("previous*"), folder / "history.json", *folder.glob(".scans/*/*")
        assert {path.stat().st_mode & 0o077 for path in (*private, first.forms[0].image)} == {0}

    shutil.rmtree(history)
    inbox, review = tally.write_history(tmp_path / "inbox", [20, 21]), tmp_path / "review.xlsx"
    assert cli("extract", inbox, "--config", config, "--table", review, "--jobs", "1")[0] == 0
    assert learn(inbox, truth=review)[0] == 1  # nobody has checked a row
    workbook = openpyxl.load_workbook(review)
    names = [cell.value for cell in workbook.active[1]]
    workbook.active.cell(2, names.index("checked") + 1).value = "yes"
    workbook.save(review)
    status, output, errors = learn(inbox, truth=review)
    assert "in 9 documents (8 from earlier runs)" in output, errors
    assert "no zone" not in output
    assert config_in(tmp_path).forms == first.forms

    config.write_text(config.read_text() + "# mine\n")
    assert cli("rollback", config)[0] == 0
    assert config.read_bytes() == written
    assert len(json.loads((tmp_path / "f-learnt/history.json").read_text())["documents"]) == 8
    assert "# mine" in (tmp_path / "f-learnt/undone.toml").read_text()
    assert "no earlier version" in cli("rollback", tmp_path / "f-learnt")[2]


def editions(
    count, top=lambda seed: 200, writer=lambda seed: None, print_on=lambda scan, seed: scan
):
    """The forms that are found among so many tally sheets."""
    sheet, laid = LayoutImage(tally.blank()), []
    for seed in range(count):
        scan, values = tally.filled(seed, top=top(seed))
        keyed = {name: [value] for name, value in values.items()}
        sample = Sample("", str(seed), None, (), writer(seed), keyed, False)
        laid.append(forms.Laid(print_on(sheet.lay(Page(scan)), seed), sample))
    rules = parse_fields(FieldRule(name, kind="count") for name in tally.COUNTS)
    return list(
        forms.find_editions(JOB, Pipeline(Pool.load(), PageReader(rules, None, False)), laid)
    )


def test_two_editions_are_two_forms():
    found = editions(10, top=lambda seed: 200 if seed % 2 else 244)
    assert [list(form.zones) for form in found] == [list(tally.COUNTS)] * 2


def test_what_one_sender_has_on_most_pages_stays_out_of_the_blank():
    def named(darkness, seed):
        return cv2.putText(darkness, "Ada Sample 4711" * (seed < 14), (60, 580), 2, 0.8, 220, 2)

    (form,) = editions(16, writer=lambda seed: str(max(seed, 13)), print_on=named)
    assert cv2.imdecode(np.frombuffer(form.image, np.uint8), 0)[555:590, 50:320].min() > 230
    assert [form.image for form in editions(5, writer=lambda seed: "ada")] == [b""]


def test_edits_during_the_run_and_max_error_stay(learn, tmp_path, untuned, monkeypatch):
    config, place = tmp_path / "f.toml", job._place
    config.write_text(
        "[select]\nmax_error = 0.05\n[fields.n]\npattern = '\\d{4}'\nmin_confidence = 0.95\n"
    )

    def editing(*arguments):
        config.write_text(config.read_text().replace("0.95", "0.999"))
        return place(*arguments)

    monkeypatch.setattr(job, "_place", editing)
    assert learn(cut_outs(tmp_path / "cells"))[0] == 0
    learnt = config_in(tmp_path)
    assert (learnt.fields[0].min_confidence, learnt.policy.max_error) == (0.999, 0.05)
    assert (learnt.documents.audit, bool(learnt.pool)) == (0.02, True)


def test_no_document_is_rated_under_a_confidence_that_it_helped_to_fit(monkeypatch):
    samples = [Sample("", str(n), None, (), f"w{n // 2}", {}) for n in range(14)]
    monkeypatch.setattr(reading, "_examples", lambda _, sample: sample.writer)
    monkeypatch.setattr(reading, "_fitted", lambda _, writers: set(writers))
    monkeypatch.setattr(reading, "_rate", lambda shared, s: (shared[2][s.digest], ""))
    rated = reading.cross_fit(JOB, "", None, samples, ["n"])
    assert len(rated.pipeline) == 7
    for sample, fitted_on in zip(samples, rated.ratings, strict=True):
        assert sample.writer not in fitted_on
        assert len(fitted_on) >= 5


@pytest.mark.parametrize("is_better", [True, False])
def test_tuned_readers_are_kept_only_where_they_read_better(
    learn, tmp_path, monkeypatch, is_better
):
    def swapped(manifest):
        for network in ("recognizer", "zone_reader"):
            table = manifest[network]
            table["alphabet"] = [{"3": "7", "7": "3"}.get(c, c) for c in table["alphabet"]]

    edit_manifest(make_pool(tmp_path / "worse"), swapped)
    good, worse = make_pool(tmp_path / "good"), tmp_path / "worse"
    (tmp_path / "f.toml").write_text(f"pool = '{worse}'\n")
    monkeypatch.setattr(job, "can_tune", lambda: True)
    monkeypatch.setattr(job, "networks_for", lambda _, base, *a, **k: Networks(base.detector, None))
    monkeypatch.setattr(job, "draft_pool", lambda *_: Pool.load(good if is_better else worse))
    status, output, errors = learn(cut_outs(tmp_path / "cells", 24))
    assert status == 0, errors
    assert ("Tuned the readers" in output, "showed no gain" in output) == (is_better, not is_better)
    kept = Pool.load(config_in(tmp_path).pool).zone_reader.alphabet
    assert kept == Pool.load(good if is_better else worse).zone_reader.alphabet


def test_on_dask_it_learns_what_it_learns_here(learn, tmp_path, untuned):
    cells, options = cut_outs(tmp_path / "cells"), {"host": "127.0.0.1", "dashboard_address": None}
    assert learn(cells)[0] == 0
    local = (tmp_path / "f.toml").read_text()
    (tmp_path / "f.toml").unlink()
    shutil.rmtree(tmp_path / "f-learnt")
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        assert learn(cells, "--scheduler", cluster.scheduler_address)[0] == 0
    assert (tmp_path / "f.toml").read_text() == local


@pytest.mark.skipif(not RELEASED.exists(), reason="needs ../shared")
def test_what_an_earlier_release_learnt_goes_on_learning(cli, tmp_path, untuned):
    folder = shutil.copytree(RELEASED, tmp_path / "old", copy_function=shutil.copyfile)
    for path in (folder, *folder.glob("**/")):
        path.chmod(0o755)
    config, history = folder / "fieldfilter.toml", folder / "fieldfilter-learnt/history.json"
    old, sides = (
        config.read_bytes(),
        [d["held_out"] for d in json.loads(history.read_text())["documents"]],
    )
    options = "--truth", folder / "keyed.csv", "--config", config, "--jobs", "1"
    status, _, errors = cli("learn", folder / "scans", *options)
    assert status == 0, errors
    assert [d["held_out"] for d in json.loads(history.read_text())["documents"]] == sides
    assert "versions/0002-" in config.read_text()
    assert cli("rollback", folder / "fieldfilter-learnt")[0] == 0
    assert config.read_bytes() == old


def test_a_table_that_is_out_of_step_teaches_nothing(learn, tmp_path, untuned):
    cells = cut_outs(tmp_path / "cells")
    with (cells / "keyed.csv").open("w", newline="") as table:
        csv.writer(table).writerows(
            [("image", "n"), *((f"{n}.png", 9_010_100 + n) for n in range(8))]
        )
    status, _, errors = learn(cells)
    assert (status, "only 0 of its 8 values" in errors) == (1, True)
    assert not [*tmp_path.glob("f.toml"), *tmp_path.glob("f-learnt/history.json")]


@pytest.mark.parametrize("day", ["2016-01-25", "8 Jul 2017", date(2016, 1, 25)])
def test_without_a_terminal_it_says_how_to_give_a_dates_country(learn, tmp_path, day):
    workbook = openpyxl.Workbook()
    for row in (("image", "born"), ("0.png", day)):
        workbook.active.append(row)
    workbook.save(tmp_path / "keyed.xlsx")
    status, _, errors = learn(cut_outs(tmp_path / "cells", 1), truth=tmp_path / "keyed.xlsx")
    assert (status, '[fields.born] with kind = "date"' in errors) == (2, True)


def test_enough_letters_give_new_members(learn, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the `network` extra")
    from fieldfilter_training._networks import specs

    shipped = Pool.load()
    monkeypatch.setattr(specs, "as_recognizer", lambda *_: shipped.recognizer)
    monkeypatch.setattr(specs, "as_detector", lambda *_: shipped.detector)
    quick = partial(Settings, population=4, generations=0, steps=1)
    monkeypatch.setattr(job, "Settings", quick)
    monkeypatch.setattr(job, "_MIN_LETTERS", 1)
    monkeypatch.setattr(job, "is_worse", lambda *_: True)  # as if the evidence favoured it
    rows = (SAMPLES / "keyed.csv").read_text().splitlines(keepends=True)
    (tmp_path / "keyed.csv").write_text("".join(rows))
    status, output, errors = learn(SAMPLES, truth=tmp_path / "keyed.csv")
    assert (status, "Found no form" in output) == (0, True), errors
    config = config_in(tmp_path)
    assert config.policy.member in set(Pool.load(config.pool).ids) - set(shipped.ids)


def test_keyed_zones_tune_both_readers_and_empty_ones_are_among_them(tmp_path):
    pytest.importorskip("torch", reason="needs the `network` extra")
    pool, (scan, values) = Pool.load(), tally.filled(0)
    cv2.imwrite(str(tmp_path / "scan.png"), scan)
    zones = dict(zip(tally.COUNTS, tally.boxes()[1:], strict=False)) | {"note": (700, 300, 120, 44)}
    form = Form("tally", cv2.imencode(".png", tally.blank())[1].tobytes(), zones)
    rules = {rule.name: rule for rule in parse_fields(FieldRule(n, kind="count") for n in zones)}
    keyed = {name: [value] for name, value in values.items()} | {"note": []}
    sample = Sample(str(tmp_path / "scan.png"), "", None, (), None, keyed)
    examples = job.Placer(pool, rules, KnownForms([form]), None, False).place(sample).zones
    assert [zone.spellings[0] for zone in examples] == [*values.values(), ""]

    settings = Settings([], tmp_path, network="tune", steps=2)
    tuning = Job(settings, Checkpoint(tmp_path), JOB.workers, JOB.progress)
    networks = job.networks_for(tuning, pool, [], examples, with_detector=False)
    tuned = job.draft_pool(tuning, pool, networks, None)
    changed = {name for name, model in tuned.models.items() if model != pool.models[name]}
    assert changed == {"recognizer.onnx", "zone_reader.onnx"}
    again = job.Placer(tuned, rules, KnownForms([form]), None, False).place(sample)
    assert np.median([zone.probability for zone in again.zones]) > 0.9


def test_two_pages_under_one_letterhead_are_two_forms_of_one_type(
    learn, tmp_path, untuned, monkeypatch
):
    rows = [("image", "first", "second")]
    for seed in range(6):
        front, first = tally.filled(seed)
        with monkeypatch.context() as patch:
            patch.setattr(tally, "ROWS", ("Hours worked", "Ladders out", "Baskets lost"))
            back, second = tally.filled(50 + seed, top=330)
        cv2.imwritemulti(str(tmp_path / f"{seed}.tif"), [front, back])
        rows.append((f"{seed}.tif", first["pears"], second["apples"]))
    with (tmp_path / "keyed.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)
    status, _, errors = learn(tmp_path)
    assert status == 0, errors
    config = config_in(tmp_path)
    zones = {form.name: list(form.zones) for form in config.forms}
    assert [[zones[page] for page in t.pages] for t in config.documents.types] == [
        [["first"], ["second"]]
    ]


def test_one_writer_a_torn_scan_and_no_audit_lose_nothing_and_claim_nothing(learn, cli, tmp_path):
    cells, review = cut_outs(tmp_path / "cells"), tmp_path / "review.csv"
    rows = (cells / "keyed.csv").read_text().splitlines()
    (cells / "torn.png").write_bytes((cells / "0.png").read_bytes()[:60])
    table = ["writer," + rows[0], *(f"clerk,{row}" for row in [*rows[1:], "torn.png,1234"])]
    (cells / "keyed.csv").write_text("\n".join(table))
    status, output, errors = learn(cells)
    assert (status, "torn.png" in errors, "Placed 8 of 9" in output) == (1, True, True)

    (cells / "torn.png").unlink()
    shutil.rmtree(tmp_path / "f-learnt")
    (tmp_path / "f.toml").write_text("[fields.n]\npattern = '\\d{4}'\nmin_confidence = 0.6\n")
    cli("extract", cells, "--config", tmp_path / "f.toml", "--table", review, "--jobs", "1")
    with review.open(encoding="utf-8-sig", newline="") as file:
        table = [row | {"checked": "yes"} for row in csv.DictReader(file)]
    next(row for row in table if row["needs review"] == "no")["checked"] = ""
    with review.open("w", newline="") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)
    status, output, errors = learn(cells, "--max-error", "0.2", truth=review)
    assert (status, "stay under" in output, "audit" in output) == (0, False, True), errors
    assert config_in(tmp_path).fields[0].min_confidence == 0.6
