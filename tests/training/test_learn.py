"""`learn` from end to end, on a synthetic form. The benchmarks have the real ones."""

import csv
import json
import shutil
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest

import tally
from fieldfilter import FieldFilter
from fieldfilter._config.config import parse_config
from fieldfilter._pool.pool import Pool
from fieldfilter._types import Page
from fieldfilter_training._learn import forms, job, tuning
from fieldfilter_training._learn.layouts import LayoutImage
from fieldfilter_training._workers import LocalWorkers
from helpers import LETTER, SAMPLES, edit_manifest, make_pool, wait_until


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
        patch.setattr(tuning.Tuning, "pool", killed)
        assert learn(history)[0] == 130
    assert config.read_text() == old
    assert not (tmp_path / "forms").exists()

    scan, values = tally.filled(99)
    with FieldFilter.from_config(config, watch=True) as digits, monkeypatch.context() as patch:
        patch.setattr(job, "find_forms", None)  # it resumes
        patch.setattr(job.Placer, "__call__", None)
        status, output, errors = learn(
            history, "--max-error", "0.01", "--html", tmp_path / "r.html"
        )
        assert status == 0, errors
        file = cv2.imencode(".png", scan)[1].tobytes()
        wait_until(lambda: any(field.form for field in next(digits.read(file)).fields))
        (document,) = digits.read(file)
    assert {field.name: field.value for field in document.fields} == values
    assert "Found form_1 in 7 documents, with apples, pears, plums, spoilt, total" in output
    assert "needs the `network` extra" in output
    assert "more keyed documents" in output
    assert "<h2>Form form_1</h2>" in (tmp_path / "r.html").read_text()
    assert all(line in config.read_text() for line in old.splitlines())
    first = config_in(tmp_path)
    assert {(rule.pattern, rule.single, rule.required) for rule in first.fields} == {
        (r"\d{1,3}", True, False)
    }
    blank = cv2.imread(str(first.forms[0].image), 0)
    for x, y, width, height in first.forms[0].zones.values():
        assert 3 * tally.CELL - 4 < width < 3 * tally.CELL + 12
        assert blank[y + 8 : y + height - 8, x + width - 30 : x + width - 9].min() > 200

    shutil.rmtree(history)
    inbox, review = tally.write_history(tmp_path / "inbox", [20, 21]), tmp_path / "review.xlsx"
    assert cli("extract", inbox, "--config", config, "--table", review, "--jobs", "1")[0] == 0
    assert "nobody has corrected" in learn(inbox, truth=review)[2]
    workbook = openpyxl.load_workbook(review)
    names = [cell.value for cell in workbook.active[1]]
    workbook.active.cell(2, names.index("needs review") + 1).value = "checked"
    workbook.save(review)
    status, output, errors = learn(inbox, truth=review)
    assert "in 10 documents (8 from earlier runs)" in output, errors
    assert "no zone" not in output
    assert config_in(tmp_path).forms == first.forms


def test_two_editions_are_two_forms():
    sheet, laid = LayoutImage(tally.blank()), []
    for seed in range(10):
        scan, values = tally.filled(seed, top=200 if seed % 2 else 244)
        keyed = {name: [[value]] for name, value in values.items()}
        laid.append(forms._Laid(sheet.lay(Page(scan)), keyed))
    found = forms._editions(laid, Pool.load().recognizer, LocalWorkers(1))
    assert [list(form.zones) for form in found] == [list(tally.COUNTS)] * 2


def test_a_pool_that_reads_worse_is_dropped(learn, tmp_path, untuned, monkeypatch):
    def shift(manifest):
        manifest["recognizer"]["alphabet"][1:11] = "1234567890"

    edit_manifest(make_pool(tmp_path / "worse"), shift)
    monkeypatch.setattr(tuning.Tuning, "pool", lambda *_: Pool.load(tmp_path / "worse"))
    status, output, _ = learn(cut_outs(tmp_path / "cells"))
    assert (status, config_in(tmp_path).pool) == (3, None)
    assert "reads worse" in output


def test_a_table_that_is_out_of_step_teaches_nothing(learn, tmp_path, untuned):
    cells = cut_outs(tmp_path / "cells")
    with (cells / "keyed.csv").open("w", newline="") as table:
        csv.writer(table).writerows(
            [("image", "n"), *((f"{n}.png", 9_010_100 + n) for n in range(8))]
        )
    status, _, errors = learn(cells)
    assert (status, "only 0 of its 8 values" in errors) == (1, True)
    assert not [*tmp_path.glob("f.toml"), *tmp_path.glob("f-learnt/history.json")]


def test_without_a_terminal_it_says_how_to_give_the_country(learn, tmp_path):
    cells = cut_outs(tmp_path / "cells", 1)
    (cells / "keyed.csv").write_text("image,born\n0.png,2016-01-25\n")
    status, _, errors = learn(cells)
    assert (status, '[fields.born] with kind = "date"' in errors) == (2, True)


def test_tuning_learns_keyed_strips_in_any_spelling_and_ignores_a_wrong_key():
    torch = pytest.importorskip("torch", reason="needs the `network` extra")
    from fieldfilter_training._networks.keyed import View, keyed_loss
    from fieldfilter_training._synthesis.texts import ALPHABET

    def pull(read, *spellings):
        """The loss's gradient on the logits of a network that is fairly sure of a text."""
        classes = torch.tensor([k for one in read for k in (ALPHABET.index(one), 0)])
        logits = (9.0 * torch.eye(len(ALPHABET))[classes].T)[None, :, None].requires_grad_()

        def network(_):
            return (logits,)

        network.frames = torch.nn.Conv2d(1, 1, 1)
        keyed_loss(network, [View(np.zeros((3, 32, 8), np.float32), spellings)]).backward()
        return logits.grad[0, :, 0]

    assert pull("25/1/16", "25012016", "25116").abs().max() < 0.05
    assert pull("1,250", "1250").abs().max() < 0.05
    assert pull("1,750", "1250")[ALPHABET.index("2")].sum() < -0.9
    assert pull("1,750", "3468").abs().max() < 0.05


def test_it_tunes_the_recognizer_and_remembers_on_which_pages(learn, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the `network` extra")
    from fieldfilter_training._networks import specs

    start, networks = Pool.load().recognizer, []
    monkeypatch.setattr(tuning, "_STEPS", (2, 2))
    # The export takes long, and `train`'s tests have it.
    monkeypatch.setattr(specs, "as_recognizer", lambda spec, _: networks.append(spec[0]) or start)
    status, output, _ = learn(cut_outs(tmp_path / "cells"))
    assert (status, "Tuned the reader on 6 of the values" in output) == (0, True)
    before = specs.RecognizerNetwork(len(specs.ALPHABET))
    specs.load_weights(before, start.session.model)
    old, new = (one.state_dict() for one in (before, *networks))
    assert not old["edges.0.weight"].equal(new["edges.0.weight"])
    assert old["edges.1.running_mean"].equal(new["edges.1.running_mean"])
    tuned, shipped = Pool.load(config_in(tmp_path).pool).manifest, Pool.load().manifest
    assert (tuned.detector.sha256, tuned.members) == (shipped.detector.sha256, shipped.members)
    history = json.loads(Path(tmp_path, "f-learnt/history.json").read_text())["documents"]
    teaching = {f"{one['digest']}/0" for one in history if not one["held_out"]}
    assert set(tuned.detector.trained_on) - set(shipped.detector.trained_on) == teaching


def test_enough_letters_give_new_members(learn, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the `network` extra")
    from fieldfilter_training._networks import specs

    shipped = Pool.load()
    monkeypatch.setattr(specs, "as_recognizer", lambda *_: shipped.recognizer)
    monkeypatch.setattr(specs, "as_detector", lambda *_: shipped.detector)
    monkeypatch.setattr(tuning, "Settings", partial(tuning.Settings, population=4, generations=0))
    monkeypatch.setattr(tuning, "_STEPS", (1, 1))
    for module in (tuning, job):
        monkeypatch.setattr(module, "FEWEST_LETTERS", 1)
    rows = (SAMPLES / "keyed.csv").read_text().splitlines(keepends=True)
    (tmp_path / "keyed.csv").write_text("".join(rows[:4]))
    status, output, errors = learn(SAMPLES, truth=tmp_path / "keyed.csv")
    assert (status, "Found no form" in output) == (0, True), errors
    config = config_in(tmp_path)
    assert config.policy.member in set(Pool.load(config.pool).ids) - set(shipped.ids)
