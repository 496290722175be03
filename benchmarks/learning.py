"""`learn` on real history, with no zone drawn; rated by the scorer on other pages.

    python benchmarks/learning.py WORK [polls polls2 exams cheques amounts cells copiste]

Every run starts from a cold cache. These pools are measured, and never shipped.
"""

import csv
import json
import os
import re
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from common import DATA, fieldfilter, header, measured, row, score
from fieldfilter._config.config import parse_config
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.pool import Pool

JOBS = "--jobs", 1
CHEQUE_FIELDS = "".join(
    f'[fields.{kind}]\nkind = "{kind}"\ncountries = ["IN"]\n' for kind in ("date", "amount")
)
NUMBER = "[fields.number]\npattern = '\\d+([., ]\\d+)*'\n"


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def halves(work, name):
    """Every other scan, in the order of its table. A name that ends in 2 takes the other half."""
    source, first = DATA / name.rstrip("2") / "val", int(name.endswith("2"))
    names, *rows = csv.reader((source / "keyed.csv").read_text().splitlines())
    for half, part in (("history", rows[first::2]), ("new", rows[1 - first :: 2])):
        (work / half).mkdir()
        write_table(work / half / "keyed.csv", [names, *part])
        for image, *_ in part:
            shutil.copy(source / image, work / half)
    fields = NUMBER if "number" in names else ""
    return work / "history", work / "history/keyed.csv", fields, [work / "new"]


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
    "polls": halves,
    "polls2": halves,
    "exams": forms,
    "cheques": forms,
    "amounts": halves,
    "cells": halves,
    "copiste": copiste,
}


def f1s(folder, *options):
    kind = "fields" if (folder / "labels.json").exists() else "keyed"
    kind = "counts" if "polls" in str(folder) else kind
    lines = fieldfilter("extract", folder, "--jsonl", "--min-confidence", 0.5, *JOBS, *options)
    scores = {key: value for key, value in score(kind, folder, lines).items() if key[:2] == "f1"}
    keys = list(scores)[1:] if len(scores) > 2 else ["f1"]
    return "; ".join(f"{scores[key]:.3f}" for key in keys)


def passing(folder, config):
    """Documents that need nobody under the config's thresholds, and those of them with an error."""
    if not (folder / "keyed.csv").exists():
        return ""

    def digits(texts):
        return {re.sub(r"\D", "", text.removesuffix(".00")).lstrip("0") for text in texts} - {""}

    table = config.with_name(f"{folder.parent.name}.jsonl")
    fieldfilter("extract", folder, "--config", config, "--table", table, *JOBS)
    keyed = {r["image"]: r for r in csv.DictReader((folder / "keyed.csv").read_text().splitlines())}
    passed = [d for d in map(json.loads, table.read_text().splitlines()) if not d["needs_review"]]
    wrong = sum(
        any(
            digits([cell]) != digits(f["value"] for f in document["fields"] if f["name"] == name)
            for name, cell in keyed[Path(document["image"]).name].items()
            if name not in ("image", "writer")
        )
        for document in passed
    )
    return f"{len(passed)} of {len(keyed)}; {wrong}"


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
        options = "--truth", table, "--config", config, "--html", work / "report.html", *JOBS
        seconds, peak = measured("learn", scans, *options)
    cpu, learnt = cpu_minutes() - start, parse_config(config, config.read_bytes())
    pool, shipped = Pool.load(learnt.pool), Pool.load()
    is_tuned = pool.models != shipped.models
    untuned = "--config", config, "--pool", shipped.path
    row(
        name,
        sum(len(form.zones) for form in learnt.forms),
        ", ".join(f1s(folder, "--config", config) for folder in rated),
        ", ".join(f1s(folder, *untuned) for folder in rated) if is_tuned else "not tuned",
        ", ".join(passing(folder, config) for folder in rated),
        addresses("--pool", learnt.pool) if is_tuned else "",
        f"{seconds / 60:.1f}; {cpu:.1f}",
        f"{peak / 1024:.2f}",
    )


if __name__ == "__main__":
    header(
        "History", "Zones", "F1 on other pages", "With the shipped pool", "Need nobody; wrong",
        "addresses/test", "Minutes; of CPU", "GB",
    )  # fmt: skip
    if len(sys.argv) == 2:
        row("none", 0, "", "", "", addresses(), "", "")
    for name in sys.argv[2:] or HISTORIES:
        learn(Path(sys.argv[1], name), name)
