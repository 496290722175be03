import json
import os
import shutil
import sys

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from fieldfilter import FieldFilterError
from fieldfilter._decode.letter import rate as rate_line
from fieldfilter._evaluate.roc import non_dominated
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.manifest import Member
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import parse_fields
from fieldfilter_training._job import rows
from fieldfilter_training._job.checkpoint import Checkpoint, only_job
from fieldfilter_training._job.job import Job, Settings
from fieldfilter_training._job.members import Exported, default_member
from fieldfilter_training._job.publish import point_at
from fieldfilter_training._job.rating import rate
from fieldfilter_training._job.reading import calibrate
from fieldfilter_training._job.split import Split, as_samples, split_writers
from fieldfilter_training._job.train import compare, numbers_pipeline
from fieldfilter_training._workers import LocalWorkers
from helpers import (
    QUICK,
    ROOT,
    SAMPLES,
    edit_manifest,
    make_pool,
    write_labels,
)
from lines import line_of

JOB = Job(Settings([], None), None, LocalWorkers(), lambda *_: lambda done: None)


def manifest_of(out):
    return (Pool.load(out).path / "manifest.json").read_text()


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def test_both_methods_make_one_pool_and_the_same_seed_makes_it_again(cli, tmp_path, monkeypatch):
    arguments = "train", SAMPLES, *QUICK, "--method", "level-set", "--method", "nsga2", "--out"
    assert cli(*arguments, tmp_path / "a", "--jobs", "2")[0] == 0
    monkeypatch.setattr(rows, "page_features", None)  # the second run must live off the cache
    assert cli(*arguments, tmp_path / "b", "--jobs", "1")[0] == 0
    assert manifest_of(tmp_path / "a") == manifest_of(tmp_path / "b")
    members = Pool.load(tmp_path / "a").manifest.members
    for method in ("nsga2", "level-set"):
        rates = np.array([(m.tpr, m.fpr) for m in members if m.method == method])
        assert len(non_dominated(rates)) == len(rates) > 0
    assert all(m.tpr >= 0.97 and m.fresh.tpr_lower < m.fresh.tpr for m in members)


def test_the_floor_counts_digits_that_segmentation_lost(cli, tmp_path):
    def box_on_blank_paper(coco):
        coco["annotations"][2]["bbox"] = [900, 800, 150, 35]

    validation = write_labels(tmp_path / "val", [8], box_on_blank_paper)
    status, _, errors = cli(
        "train", SAMPLES, "--validation", validation, "--out", tmp_path / "out", *QUICK
    )
    assert status == 1
    assert "no ink for 5 of the validation digits" in errors
    assert summary_of(tmp_path / "out")["status"] == "failed"
    with pytest.raises(FieldFilterError, match="no pool here"):
        Pool.load(tmp_path / "out")


def test_a_member_that_missed_nothing_by_luck_is_not_the_default():
    def svm(name, tpr, fpr, penalty):
        rates = {"tpr": tpr, "fpr": fpr, "numbers_whole": tpr}
        own = {"method": "nsga2", "file": "m", "sha256": "", "parameters": {"c_positive": penalty}}
        return Exported(Member(id=name, **rates, **own), b"")

    front = [svm("strict", 0.975, 0.05, 1), svm("mild", 0.985, 0.12, 1), svm("lucky", 1, 0.23, 9)]
    assert default_member(front, 500, 0).id == "mild"
    assert default_member(front, 50_000, 0).id == "lucky"
    assert default_member(front, 500, 0.2).id == "lucky"


def test_rates_by_hand():
    numbers = np.array([0, 0, 1, 1, -1, -1, -1, -1])
    labelled = rows.Rows(None, numbers, np.arange(8) % 2, lost=np.array([[1, 1], [0, 0]]))
    rates = rate(labelled, np.array([1, 1, 1, -1, 1, -1, -1, 0]))
    assert (rates.tpr, rates.fpr, rates.numbers_whole) == (3 / 5, 1 / 4, 1 / 3)


def test_no_writer_has_two_parts_and_no_learnt_page_rates(tmp_path):
    def pair_up(coco):
        for image in coco["images"]:
            image["writer"] = image["id"] % 4

    samples = as_samples(read_coco([write_labels(tmp_path, range(9), pair_up)]))
    learnt = [sample.digest for sample in samples if sample.writer == "1"][:1]
    split = split_writers(samples, [], samples[:1] if samples[0].writer != "1" else [], learnt, [])
    parts = [{sample.writer for sample in part} for part in split]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 4
    assert "1" in parts[0]
    with pytest.raises(FieldFilterError, match="have trained the network"):
        split_writers(samples, samples, [], learnt, [])
    with pytest.raises(FieldFilterError, match="no writer is left"):
        split_writers(samples, [], [], [sample.digest for sample in samples], [])


def test_a_worse_pool_is_left_aside(cli, tmp_path):
    def box_a_word_instead(coco):
        for annotation in coco["annotations"]:
            annotation["bbox"] = [70, 95, 1000, 45]

    out, check = tmp_path / "out", write_labels(tmp_path / "check", [1, 2])
    assert cli("train", SAMPLES, "--out", out, "--check", check, *QUICK)[0] == 0
    good = Pool.load(out).fingerprint
    wrong = write_labels(tmp_path / "wrong", range(3, 9), box_a_word_instead)
    status, output, _ = cli("train", wrong, "--out", out, "--check", check, *QUICK)
    summary = summary_of(out)
    assert (status, summary["status"], Pool.load(out).fingerprint) == (3, "not_published", good)
    assert "it is worse" in output
    assert Pool.load(summary["path"]).fingerprint == summary["pool"] != good
    assert "no earlier version" in cli("rollback", out)[2]


def test_a_second_job_is_turned_away(cli, tmp_path):
    with only_job(tmp_path):
        status, _, errors = cli("train", SAMPLES, "--out", tmp_path, *QUICK)
    assert (status, "another job" in errors) == (1, True)


def test_resuming_the_search(cli, tmp_path, monkeypatch):
    arguments = "train", SAMPLES, "--population", "6", "--generations", "3", "--resume", "--out"
    assert cli(*arguments, tmp_path / "unbroken")[0] == 0
    save = Checkpoint.save_ratings

    def save_then_stop(self, ratings):
        save(self, ratings)
        if len(ratings) > 6:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save_ratings", save_then_stop)
        assert cli(*arguments, tmp_path / "out")[0] == 130
    assert len(Checkpoint(tmp_path / "out/checkpoint").ratings()) > 6
    assert cli(*arguments, tmp_path / "out")[0] == 0
    assert manifest_of(tmp_path / "out") == manifest_of(tmp_path / "unbroken")


def test_a_job_stopped_while_tuning_resumes_to_the_same_weights(cli, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the `network` extra")
    from fieldfilter_training._networks import fit, specs

    shipped, weights, write = Pool.load(), [], fit.write_atomically

    def exported(network):
        """The export takes long, and the next test has it."""

        def export(spec, *about):
            weights.append((spec.network.state_dict(), about))
            return network

        return export

    def write_then_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(specs, "as_detector", exported(shipped.detector))
    monkeypatch.setattr(specs, "as_recognizer", exported(shipped.recognizer))
    arguments = "train", SAMPLES, *QUICK, "--network", "tune", "--steps", "2", "--resume", "--out"
    assert cli(*arguments, tmp_path / "unbroken")[0] == 0
    with monkeypatch.context() as patch:
        patch.setattr(fit, "write_atomically", write_then_stop)
        assert cli(*arguments, tmp_path / "out")[0] == 130
    assert list((tmp_path / "out/checkpoint").glob("network-*.pt"))
    assert not (tmp_path / "out/current.json").exists()
    assert cli(*arguments, tmp_path / "out")[0] == 0
    for (unbroken, _), (resumed, _) in zip(weights[:2], weights[2:], strict=True):
        assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)
    new_pages = set(weights[0][1][0]) - set(shipped.detector.entry.trained_on)
    assert len(new_pages) == Pool.load(tmp_path / "out").manifest.training["training"]["pages"] == 5


def test_new_networks_learn_from_a_file_of_digits(cli, tmp_path, page):
    pytest.importorskip("torch", reason="needs the `network` extra")
    glyphs = tmp_path / "digits.npz"
    np.savez(glyphs, images=page.image[None, 510:560, 250:290], digits=[7], writers=["a"])
    options = "--network", "new", "--steps", "30", "--glyphs", glyphs, "--min-tpr", "0.5"
    assert cli("train", SAMPLES, *QUICK, *options, "--out", tmp_path)[0] == 0
    manifest = Pool.load(tmp_path).manifest
    for network in (manifest.detector, manifest.recognizer):
        assert network.provenance["glyphs"] == ["digits.npz"]
        assert network.provenance["started_from"] is None
    assert str(ROOT).encode() not in Pool.load(tmp_path).detector.session.model


@pytest.mark.parametrize("stored", [None, ROOT / "tests/compatibility/stored/v1/pool"])
def test_tuning_starts_from_what_a_stored_detector_computes(stored, page):
    torch = pytest.importorskip("torch", reason="needs the `network` extra")
    from fieldfilter_training._networks.exchange import load_weights
    from fieldfilter_training._networks.modules import DetectorNetwork

    detector, network = Pool.load(stored).detector, DetectorNetwork().eval()
    load_weights(network, detector.session.model)
    image = np.zeros((1, 3, 128, 256), np.float32)
    image[0, 0] = (255 - page.image[300:556:2, 400:912:2]) / 255
    logits = detector.session(image[:, : 3 if detector.entry.colour else 1])[0][0, -1]
    expected = network(torch.from_numpy(image))[0][0, -1].detach().numpy()
    ink = image[0, 0].reshape(32, 4, 64, 4).max(axis=(1, 3)) > 0.3  # no other logit is ever used
    assert np.corrcoef(logits[ink], expected[ink])[0, 1] > (0.99999 if stored else 0.99)


def test_a_pool_that_reads_worse_is_not_published(tmp_path):
    good = Pool.load(make_pool(tmp_path / "good"))
    # The same filter, with a recognizer that takes each digit for the next.
    shifted = make_pool(tmp_path / "shifted")

    def shift(manifest):
        manifest["recognizer"]["alphabet"][1:11] = "1234567890"

    edit_manifest(shifted, shift)
    split = Split([], [], [], as_samples(read_coco([write_labels(tmp_path / "check", [1, 2])])))
    is_kept, _, figures = compare(JOB, Pool.load(shifted), good, split)
    new, current = figures["new"], figures["current"]
    assert (is_kept, new["loss"], new["f1"]) == (False, current["loss"], 0)
    assert current["f1"] > 0.9


def test_confidence_is_calibrated_on_the_users_pages(tmp_path, pool):
    def key_half_wrongly(coco):
        for annotation in coco["annotations"][::2]:
            annotation["attributes"]["text"] = "0" * len(annotation["attributes"]["text"])

    def sureness(change):
        samples = as_samples(read_coco([write_labels(tmp_path / "pages", range(9), change)]))
        pipeline = calibrate(JOB, numbers_pipeline(Pool.load(pool), samples), samples)
        model = pipeline.pool.manifest.confidence
        return rate_line(line_of("70472"), parse_fields([r"n=\d{5}"]), model)[0].confidence

    assert sureness(lambda coco: None) > 0.95
    assert 0.35 < sureness(key_half_wrongly) < 0.85


def test_keyed_values_alone_do_not_make_the_default_stricter(cli, tmp_path):
    def by_label(coco):
        for annotation in coco["annotations"]:
            annotation["attributes"]["machine_placed"] = True

    def default_of(pool):
        return pool.manifest.members[pool.ids.index(pool.manifest.default)]

    keyed = write_labels(tmp_path / "keyed", range(9), by_label)
    assert cli("train", keyed, *QUICK, "--out", tmp_path / "out")[0] == 0
    assert default_of(Pool.load(tmp_path / "out")).fpr >= default_of(Pool.load()).fpr


def test_without_pytorch_it_says_how_to_install_it(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, _, errors = cli("train", SAMPLES, "--network", "tune", "--out", tmp_path)
    assert status == 2
    assert "'.[network]'" in errors


def test_dask_gives_the_local_pool_though_a_worker_is_killed(cli, tmp_path, monkeypatch):
    arguments = "train", SAMPLES, *QUICK, "--out"
    assert cli(*arguments, tmp_path / "local")[0] == 0
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        doomed, save = [min(client.run(os.getpid).values())], Checkpoint.save_ratings

        def save_then_kill(self, ratings):
            save(self, ratings)
            while doomed:
                psutil.Process(doomed.pop()).kill()

        monkeypatch.setattr(Checkpoint, "save_ratings", save_then_kill)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cold"))
        assert cli(*arguments, tmp_path / "dask", "--scheduler", cluster.scheduler_address)[0] == 0
    assert not doomed
    assert manifest_of(tmp_path / "dask") == manifest_of(tmp_path / "local")


def test_rollback_refuses_a_damaged_version(cli, tmp_path):
    assert cli("train", SAMPLES, "--out", tmp_path, *QUICK)[0] == 0
    current = shutil.copytree(Pool.load(tmp_path).path, tmp_path / "versions/0002-copy")
    point_at(tmp_path, Pool.load(current))
    edit_manifest(min(current.parent.iterdir()), lambda manifest: manifest.pop("members"))
    assert cli("rollback", tmp_path)[0] == 1
    assert Pool.load(tmp_path).path == current
