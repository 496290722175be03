"""What the benchmarks share. FIELDFILTER_SHARED names the folder with data/ and score.py."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from fieldfilter import FieldRule, Form

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("FIELDFILTER_SHARED", ROOT.parent / "shared"))
DATA = SHARED / "data"
COMMAND = [sys.executable, "-m", "fieldfilter"]
FOUR_DIGITS = r"n4=\d{4}"
FIELDS = {
    **dict.fromkeys(["csafe", "copiste"], (FieldRule("n4", r"\d{4}"),)),
    **dict.fromkeys(["addresses", "printed"], (FieldRule("zip"), FieldRule("phone"))),
    **dict.fromkeys(["exams", "exam-photos"], (FieldRule("student", r"\d{5}"),)),
    **dict.fromkeys(["amounts", "cells"], (FieldRule("number", r"\d+([., ]\d+)*"),)),
    "photos": [FieldRule("code", r"\d{5,7}|\d{3} \d{3}")],
    "cheques": [FieldRule(kind, kind=kind, countries=["IN"]) for kind in ("date", "amount")],
}
EXAM = Form("exam", DATA / "exams/train/07a37543.jpg", {"student": (1195, 380, 305, 78)})
CHEQUES = [
    Form(f"bank-{number}", DATA / f"cheques/train/{name}.jpg", {"date": date, "amount": amount})
    for number, (name, date, amount) in enumerate([
        ("0818ccb4", (1203, 62, 325, 54), (1133, 274, 400, 74)),
        ("0c366bb7", (1173, 56, 364, 56), (1126, 267, 390, 72)),
        ("14b31efd", (1215, 59, 324, 50), (1124, 268, 412, 82)),
        ("31129442", (1217, 54, 331, 52), (1148, 261, 404, 78)),
    ])
]  # fmt: skip
FORMS = {"exams/val": [EXAM], "exam-photos/val": [EXAM], "cheques/val": CHEQUES}

cv2.setNumThreads(1)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    text = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
    print("| " + " | ".join(text) + " |", flush=True)


def cpu_seconds(function, *arguments):
    """(seconds, result)"""
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def fieldfilter(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=-1, text=True).stdout


def measured(*arguments):
    """Run a command of ours: (wall seconds, peak MB over all its processes)."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.03)
    if process.returncode:
        print(f"exit status {process.returncode}: {arguments}", file=sys.stderr)
    return time.perf_counter() - start, peak / 2**20


def score(kind, folder, lines):
    """Rate JSON Lines with the scorer that shares no code with the product."""
    command = [sys.executable, SHARED / "score.py", kind, folder]
    return json.loads(subprocess.run(command, input=lines, check=True, stdout=-1, text=True).stdout)


def quality(folder, *options):
    """The filter's and the four-digit fields' figures on a labelled folder."""
    filtered = fieldfilter("filter", folder, "--jsonl", *options)
    fields = fieldfilter("extract", folder, "--jsonl", "--field", FOUR_DIGITS, *options)
    return score("filter", folder, filtered) | score("fields", folder, fields)


def synthetic_mail(folder):
    """Forms, marked letters and letterheads, from the pen strokes of the test writers."""
    command = [sys.executable, SHARED / "make_mail.py", DATA / "pen" / "test.npz", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return Path(folder)


def scans(folder):
    return sorted(path for path in folder.iterdir() if path.suffix in (".jpg", ".png"))


def as_lines(found):
    """JSON Lines for the scorer, from each scan's fields."""
    keys = "name", "value", "box", "confidence"
    records = (
        {"image": scan.name, "fields": [{key: getattr(f, key) for key in keys} for f in fields]}
        for scan, fields in found.items()
    )
    return "\n".join(map(json.dumps, records))


def field_scores(folder, found):
    return score(
        "fields" if (folder / "labels.json").exists() else "keyed", folder, as_lines(found)
    )


def read_table(name):
    """Rows and 0/1 labels of a UCI table. The rarer class is 1; a missing cell is the median."""
    import pandas as pd

    table = pd.read_csv(DATA / "uci" / f"{name}.csv", na_values="?")
    labels = table.pop("label")
    table = table.drop(columns="id", errors="ignore")
    return table.fillna(table.median()).to_numpy(float), (
        labels == labels.value_counts().idxmin()
    ).to_numpy(int)


def component_rows(folder):
    """Labelled feature rows for a folder of pages: a fixed table to compare methods on."""
    from fieldfilter._io.datasets.coco import read_coco
    from fieldfilter._pool.pool import Pool
    from fieldfilter_training._job.rows import rows_of
    from fieldfilter_training._job.split import as_samples
    from fieldfilter_training._workers import LocalWorkers

    samples = as_samples(read_coco([folder]))
    return rows_of(
        samples,
        Pool.load().detector,
        LocalWorkers(),
        lambda *_: lambda _: None,
        "",
    )


def whole_page_ocr():
    """The peer: RapidOCR's default models on a whole page, on one thread. Gives (text, box)s."""
    from rapidocr import RapidOCR

    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    engine = RapidOCR(params={"Global.log_level": "error", **threads})

    def read(path):
        result = engine(str(path))
        boxes = [cv2.boundingRect(np.float32(box)) for box in result.boxes] if result.txts else []
        return list(zip(result.txts or (), boxes, strict=True))

    return read
