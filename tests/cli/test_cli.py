import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fieldfilter._io.files import unique_stems
from helpers import COMMAND, LETTER, LETTER_FIELDS, SAMPLES, records, run

LETTERS = sorted(SAMPLES.glob("*.png"))
READERS = """
import os
from fieldfilter import Reading

def is_second(regions):
    return any(region.box in SECOND for region in regions)

def raises(regions):
    print("chatter")
    if is_second(regions):
        raise RuntimeError("jammed")
    return [Reading("12345", 1.0) for _ in regions]

def dies(regions):
    return os._exit(9) if is_second(regions) else raises(regions)
"""


def test_json_lines_agree_with_the_library_for_any_number_of_jobs(cli, result):
    status, output, errors = cli("filter", *LETTERS, "--jsonl", "--jobs", "2")
    assert (status, errors) == (0, "")
    assert output == cli("filter", *LETTERS, "--jsonl", "--jobs", "1")[1]
    first = records(output)[0]
    assert (first["image"], first["member"], first["pool"]) == (
        str(LETTER),
        result.member,
        result.pool,
    )
    assert [(tuple(c["box"]), c["accepted"]) for c in first["components"]] == [
        (c.box, c.accepted) for c in result.components
    ]


def test_extract_prints_a_summary(cli):
    status, output, _ = cli("extract", LETTER)
    assert status == 0
    assert all(f"{name}  {value}" in output for name, value in LETTER_FIELDS.items())


def test_the_batch_goes_on_after_bad_files(cli, tmp_path):
    (tmp_path / "empty.jpg").touch()
    status, output, errors = cli("filter", tmp_path / "empty.jpg", "gone.png", LETTER, "--jsonl")
    lines = records(output)
    assert status == 1
    assert lines[0] == {
        "image": str(tmp_path / "empty.jpg"),
        "page": 0,
        "error": "the file is empty",
    }
    assert lines[1]["error"] == "no such file or directory"
    assert lines[2]["regions"]
    assert "empty.jpg: the file is empty" in errors


@pytest.mark.parametrize(("reader", "cause"), [("raises", "jammed"), ("dies", "died")])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_reader_that_fails_costs_one_file(digits, tmp_path, reader, cause, jobs):
    second = [tuple(region.box) for region in digits.filter(SAMPLES / "letter-2.png").regions]
    (tmp_path / "mine.py").write_text(f"SECOND = {second}{READERS}")
    done = run(
        "extract", *LETTERS, "--reader", f"mine:{reader}", "--jsonl", "--jobs", jobs, cwd=tmp_path
    )
    lines = records(done.stdout)
    assert done.returncode == 1
    assert ["fields" in line for line in lines] == [True, False] + [True] * 7
    assert cause in lines[1]["error"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["extract", LETTER, "--field", "n=("],
        ["extract", LETTER, "--reader", "nowhere:read"],
        ["filter", LETTER, "--member", "nobody"],
        ["filter", LETTER, "--config", "f.toml", "--member", "a"],
        ["filter", LETTER, "--jobs", "-1"],
        ["extract", LETTER, "--split", "0"],
        ["extract", LETTER, "--audit", "2"],
        ["select"],
        ["select", "--min-tpr", "0.9", "--metric", "f1"],
        ["train", SAMPLES, "--out", "x", "--steps", "5"],
    ],
)
def test_wrong_usage(cli, arguments):
    status, output, errors = cli(*arguments)
    assert (status, output) == (2, "")
    assert errors


def test_outputs_of_inputs_with_one_name_stay_apart(cli, tmp_path, result):
    for name in ("a/x.png", "b/x.png", "b/X.tif", os.fsdecode(b"b/caf\xe9.png")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(LETTER, tmp_path / name)
    for _ in range(2):  # the second run must not take the first one's outputs for scans
        assert (
            cli("filter", tmp_path, "--overlay", tmp_path / "o", "--crops", tmp_path / "c")[0] == 0
        )
    assert len(list((tmp_path / "o").iterdir())) == 4
    assert len(list((tmp_path / "c").iterdir())) == 4 * len(result.regions)
    assert unique_stems(["x.png", "x.jpg", "x~2.png", "-.png"]) == ["x", "x~2", "x_2", "_"]


@pytest.mark.parametrize(("ending", "status"), [("pipe", 141), ("interrupt", 130)])
def test_it_ends_cleanly(ending, status):
    with subprocess.Popen(
        [*COMMAND, "filter", *[str(SAMPLES)] * 50, "--jsonl"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        if ending == "pipe":
            process.stdout.close()
        else:
            os.killpg(process.pid, signal.SIGINT)
            process.stdout.read()
        assert b"Traceback" not in process.stderr.read()  # which ends when the workers have too
        assert process.wait(60) == status


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk():
    with Path("/dev/full").open("w") as full:
        done = run("filter", LETTER, "--jsonl", stdout=full)
    assert (done.returncode, done.stderr) == (
        1,
        "fieldfilter: standard output: no space left on device\n",
    )


def test_a_folder_that_cannot_be_written(cli, tmp_path):
    (tmp_path / "file").touch()
    status, _, errors = cli("filter", LETTER, "--overlay", tmp_path / "file")
    assert status == 1
    assert "cannot be written" in errors
