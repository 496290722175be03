"""`learn` on real history, with no zone drawn; rated by the scorer on other pages.

    python benchmarks/learning.py WORK [exams] [cheques] [amounts] [cells] [copiste]

Every run starts from a cold cache. These pools are measured, and never shipped.
"""

import csv
import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from common import DATA, fieldfilter, header, measured, row, score
from fieldfilter._config.config import parse_config
from fieldfilter._io.datasets.coco import read_coco

CHEQUE_FIELDS = "".join(
    f'[fields.{kind}]\nkind = "{kind}"\ncountries = ["IN"]\n' for kind in ("date", "amount")
)
NUMBER = "[fields.number]\npattern = '\\d+([., ]\\d+)*'\n"


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def halves(work, name):
    """Every other crop, in the order of its table."""
    source = DATA / name / "val"
    names, *rows = csv.reader((source / "keyed.csv").read_text().splitlines())
    for half, own in (("history", rows[::2]), ("new", rows[1::2])):
        (work / half).mkdir()
        write_table(work / half / "keyed.csv", [names, *own])
        for image, *_ in own:
            shutil.copy(source / image, work / half)
    return work / "history", work / "history/keyed.csv", NUMBER, [work / "new"]


def copiste(work, _):
    scans = DATA / "copiste/train"
    rows = [
        (page.path.name, 0, page.writer, text)
        for page in read_coco([scans])
        for text in [number.text for number in page.numbers if len(number.text) == 4] or [""]
    ]
    write_table(work / "keyed.csv", [("image", "page", "writer", "n4"), *rows])
    return scans, work / "keyed.csv", "", [DATA / "copiste/test"]


def forms(_, name):
    scans, fields = DATA / name / "train", CHEQUE_FIELDS * (name == "cheques")
    rated = [DATA / name / "val", *[DATA / "exam-photos/val"] * (name == "exams")]
    return scans, scans / "keyed.csv", fields, rated


HISTORIES = {
    "exams": forms,
    "cheques": forms,
    "amounts": halves,
    "cells": halves,
    "copiste": copiste,
}


def f1s(folder, *options):
    kind = "fields" if (folder / "labels.json").exists() else "keyed"
    scores = score(kind, folder, fieldfilter("extract", folder, "--jsonl", *options))
    return "; ".join(f"{key} {value:.3f}" for key, value in scores.items() if key.startswith("f1"))


def addresses(*options):
    """No history here has ZIP codes or phones, and they must not be forgotten."""
    return f1s(DATA / "addresses/test", "--field", "zip", "--field", "phone", *options)


def cpu_minutes():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / 60


def learn(work, name):
    work.mkdir(parents=True)
    scans, table, fields, rated = HISTORIES[name](work, name)
    config, start = work / "fieldfilter.toml", cpu_minutes()
    if fields:
        config.write_text(fields)
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        seconds, peak = measured(
            "learn", scans, "--truth", table, "--config", config, "--html", work / "report.html"
        )
    cpu, learnt = cpu_minutes() - start, parse_config(config, config.read_bytes())
    row(
        name,
        len(learnt.forms),
        ", ".join(f"{folder.parent.name}: {f1s(folder, '--config', config)}" for folder in rated),
        addresses(*["--pool", learnt.pool] * bool(learnt.pool)),
        f"{seconds / 60:.1f}",
        f"{cpu:.1f}",
        f"{peak / 1024:.2f}",
    )


if __name__ == "__main__":
    header("History", "Forms", "On other pages", "addresses/test", "Minutes", "CPU minutes", "GB")
    row("none", 0, "", addresses(), "", "", "")
    for name in sys.argv[2:] or HISTORIES:
        learn(Path(sys.argv[1], name), name)
