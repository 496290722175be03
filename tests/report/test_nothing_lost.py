"""Writing, publishing and stopping keep what is there, and leave nothing behind."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest

from fieldfilter import FieldFilterError
from fieldfilter._io.files import write_atomically
from fieldfilter._pool.pool import Pool, roll_back
from fieldfilter._pool.session import Session
from fieldfilter._pool.versions import editing_history, read_history
from fieldfilter_training._job import publish
from fieldfilter_training._job.checkpoint import Checkpoint, only_job
from helpers import edit_manifest, wait_until

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
JOB = {"fieldfilter": "1", "data": "a"}


@posix
def test_a_replaced_file_keeps_its_owner_and_mode_but_not_its_time(tmp_path):
    path = tmp_path / "config"
    path.write_text("old")
    path.chmod(0o640)
    os.utime(path, (1, 1))
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    old = path.stat()
    write_atomically(path, b"")
    new = path.stat()
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)
    assert (new.st_size, new.st_mtime > 1) == (0, True)


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(tmp_path / "pipe", b"report")
        assert reader.read() == b"report"


@posix
def test_every_account_may_take_a_lock(tmp_path):
    with only_job(tmp_path), editing_history(tmp_path):
        modes = [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(".*.lock")]
    assert modes == [0o666, 0o666]


def test_a_users_checkpoint_folder_survives_a_job(tmp_path):
    theirs = tmp_path / "checkpoint/model.ckpt"
    write_atomically(theirs, b"weeks of work")
    for _ in range(2):
        checkpoint = Checkpoint.open(tmp_path, JOB, resume=False)
        checkpoint.network("detector").touch()
    checkpoint.discard()
    assert list(theirs.parent.iterdir()) == [theirs]


@pytest.mark.parametrize("name", ["job.json", "network.pt", "pool/notes.txt"])
def test_a_users_file_under_one_of_our_names_stops_the_job(tmp_path, name):
    write_atomically(tmp_path / "checkpoint" / name, b"{}")
    with pytest.raises(FieldFilterError, match="did not write it"):
        Checkpoint.open(tmp_path, JOB, resume=True)
    assert (tmp_path / "checkpoint" / name).read_bytes() == b"{}"


def test_resuming_starts_afresh_once_the_labels_have_changed(tmp_path, caplog):
    Checkpoint.open(tmp_path, JOB, resume=True).network("detector").touch()
    assert Checkpoint.open(tmp_path, JOB, resume=True).network("detector").exists()
    assert not caplog.text
    assert (
        not Checkpoint.open(tmp_path, JOB | {"data": "b"}, resume=True).network("detector").exists()
    )
    assert "starting afresh, because these have changed: data" in caplog.text


def test_no_failure_leaves_the_last_summary(cli, tmp_path):
    path = tmp_path / "summary.json"
    with publish.job_summary(tmp_path) as summary:
        summary.update(status="published", reason="")
    assert cli("train", tmp_path / "gone.json", "--out", tmp_path)[0] == 1
    summary = json.loads(path.read_text())
    assert (summary["status"], "gone.json" in summary["reason"]) == ("failed", True)
    with publish.job_summary(tmp_path):
        assert "killed" in path.read_text()  # as SIGKILL would leave it

    path.write_text("[1]")
    assert "did not write it" in cli("train", tmp_path / "gone.json", "--out", tmp_path)[2]
    assert path.read_text() == "[1]"


def publish_copy(folder, out):
    stored = publish.store_version(out, out / "draft", Pool.load(folder))
    publish.point_at(out, stored)
    return stored.path


def test_one_pool_is_published_once_and_rollback_always_changes_it(pool, tmp_path):
    out = tmp_path / "out"
    first = publish_copy(pool, out)
    edit_manifest(pool, lambda manifest: manifest.update(default="lax"))
    second = publish_copy(pool, out)
    assert publish_copy(pool, out) == second != first
    assert len(read_history(out)) == len(list(first.parent.iterdir())) == 2

    publish.point_at(out, Pool.load(shutil.copytree(second, out / "versions/0003-copy")))
    assert roll_back(out).path == first


@posix
def test_a_version_is_on_disk_before_the_pointer_names_it(pool, tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    out = tmp_path / "out"
    publish_copy(pool, out)
    assert synced[-3:] == [p.stat().st_ino for p in (out / "versions", out / "current.json", out)]


def test_a_model_with_external_data_is_refused(tmp_path, monkeypatch):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> allocation (float[2] x) => (float[2] y) '
        "{ y = Add(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(2, "f4"), "w"))
    assert Session(model.SerializeToString())(np.ones(2, "f4"))[0].tolist() == [2, 2]
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "model.onnx", save_as_external_data=True, location="w", size_threshold=0)
    with pytest.raises(FieldFilterError, match="external data"):
        Session(Path("model.onnx").read_bytes()).start()


HANGING = """
import os, time
from fieldfilter._cli.workers import run_in_order

def job(task):
    os.write(1, b"%d\\n" % os.getpid())
    yield time.sleep(60)

list(run_in_order(job, [1, 2], jobs=2, fork_safe=True))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_the_command(name):
    def has_ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with subprocess.Popen([sys.executable, "-c", HANGING], stdout=subprocess.PIPE) as command:
        workers = [psutil.Process(int(command.stdout.readline())) for _ in range(2)]
        command.send_signal(signal.Signals[name])
        assert command.wait(30) == -signal.Signals[name]
    wait_until(lambda: all(map(has_ended, workers)), 30)
