"""What users buy: the documents that need nobody, and the errors among them, by default.

    python benchmarks/verdicts.py [--second-opinion] [NAME...]

F1 is the independent scorer's. A real form's image is one filled page that is not rated, on which
its zones were drawn once.
"""

import csv
import json
import re
import sys
import tempfile
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import numpy as np
import tomlkit

from common import DATA, FIELDS, FORMS, as_lines, header, row, scans, score
from fieldfilter import FieldFilter

IN_ZONES = "exams/val", "exam-photos/val", "cheques/val"
CONFIGS = {
    "polls/val, with its sum": "polls/sums.toml",
    "polls/val, without it": "polls/fieldfilter.toml",
    "surveys/val": "surveys/fieldfilter.toml",
    "labelled/val": "labelled/fieldfilter.toml",
}
AS_LETTERS = "amounts/val", "cells/val", "copiste/val", "copiste/test", "csafe/test"
AS_LETTERS += "addresses/val", "addresses/test", "printed/val", "photos/val", *IN_ZONES
BINS = 10


def settings():
    """Each row's name, and its config."""
    for name, path in CONFIGS.items():
        config = tomlkit.parse((DATA / path).read_text()).unwrap()
        for form in config.get("forms", {}).values():
            form["image"] = str((DATA / path).with_name(form["image"]))
        yield name, config
    for name in IN_ZONES:
        forms = {form.name: {"image": str(form.image), "zones": form.zones} for form in FORMS[name]}
        yield f"{name}, in zones", {"fields": tables(name), "forms": forms}
    yield from ((name, {"fields": tables(name)}) for name in AS_LETTERS)


def tables(name):
    return {
        rule.name: {
            key: getattr(rule, key)
            for key in ("pattern", "kind", "countries")
            if getattr(rule, key)
        }
        for rule in FIELDS[name.partition("/")[0]]
    }


def true_values(folder):
    values = defaultdict(list)
    if (folder / "labels.json").exists():
        coco = json.loads((folder / "labels.json").read_text())
        names = {image["id"]: image["file_name"] for image in coco["images"]}
        for number in coco["annotations"]:
            if len(text := number["attributes"]["text"]) == 4:
                values[names[number["image_id"]]].append(("n4", text))
        return values
    with (folder / "keyed.csv").open(newline="") as file:
        for keyed in csv.DictReader(file):
            image, _ = keyed.pop("image"), keyed.pop("writer", None)
            values[image] += [pair for pair in keyed.items() if pair[1]]
    return values


def bare(pairs, are_counts):
    """As the scorer compares them. Among counts, 0 is the same as no value."""
    if are_counts:
        return {(name, int(value)) for name, value in pairs if int(value)}
    return {
        (name, Decimal(value) if name == "amount" else re.sub(r"\W", "", value.upper()))
        for name, value in pairs
    }


def rate(name, config):
    folder, are_counts = DATA / name.partition(",")[0], name.startswith("polls")
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "fieldfilter.toml")).write_text(tomlkit.dumps(config))
        digits = FieldFilter.from_config(path)
    documents = {scan: next(digits.read(scan)) for scan in scans(folder)}
    truth, passed, values = true_values(folder), [], []
    for scan, document in documents.items():
        true = bare(truth[scan.name], are_counts)
        if not document.needs_review:
            passed.append(bare([(f.name, f.value) for f in document.fields], are_counts) == true)
        for field in document.fields:
            for pair in bare([(field.name, field.value)], are_counts):
                values.append((field.confidence, field.accepted, pair in true))
    confidence, accepted, right = map(np.array, zip(*values, strict=True))
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    kind = "counts" if are_counts else "fields" if (folder / "labels.json").exists() else "keyed"
    figures = score(kind, folder, as_lines({s: d.fields for s, d in documents.items()}))
    each = {key[3:]: value for key, value in figures.items() if key.startswith("f1_")}
    row(
        name, len(documents), len(passed), passed.count(False), figures["fields"], figures["f1"],
        accepted.sum(), (accepted & ~right).sum(), figures["recall_at_99"],
        np.abs(np.bincount(bins, confidence - right)).sum() / len(right),
        each if 1 < len(each) < 4 else "",
    )  # fmt: skip


if __name__ == "__main__":
    wanted = [word for word in sys.argv[1:] if word[0] != "-"]
    header(
        "Pages", "Documents", "Need nobody", "Wrong", "Values", "F1", "Accepted", "Wrong", "At 99%",
        "Calibration error", "F1 by field",
    )  # fmt: skip
    for name, config in settings():
        if not wanted or any(word in name for word in wanted):
            rate(name, config | {"second_opinion": "--second-opinion" in sys.argv})
