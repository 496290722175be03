"""The shipped default member on every set, by the independent scorer.

python benchmarks/quality.py [filter] [fields] [mail] [cropping] [cases]
"""

import csv
import sys
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np

from common import (
    DATA,
    FIELDS,
    SHARED,
    field_scores,
    fieldfilter,
    header,
    row,
    scans,
    score,
    synthetic_mail,
)  # fmt: skip
from fieldfilter import Extractor, FieldFilter, read_pages
from fieldfilter._evaluate.counting import problem_of
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._pool.pool import Pool

SETS = "copiste/test", "csafe/test", "addresses/test", "printed/val", "photos/val"
SETS += "exams/val", "exam-photos/val", "cheques/val", "amounts/val", "cells/val"
RATES = "recall", "precision", "f1", "recall_at_99"
BINS = 10


def rules_for(name):
    return FIELDS[name.partition("/")[0]]


def filter_rates():
    keys = "tpr", "fpr", "numbers_whole", "fpr_at_97", "fpr_at_99"
    header("Pages", *keys)
    for name in SETS[:2]:
        figures = score("filter", DATA / name, fieldfilter("filter", DATA / name, "--jsonl"))
        row(name, *(figures[key] for key in keys))


def calibration_error(name):
    """Over every value that a `min_confidence` of 0 reports, in bins of equal width."""
    folder, pool = DATA / name, Pool.load()
    pipeline, keyed = as_pipeline(pool, None, rules_for(name)), folder / "keyed.csv"
    truth = read_truth([folder], keyed if keyed.exists() else None, pipeline.rules)
    # Keyed rows name no page, but here each file is one, and may hold a value twice.
    items = [replace(item, index=0) for item in truth.items]
    ratings, _ = rate_all(pipeline, [pool.manifest.default], truth, items=items)
    outcomes = problem_of(ratings, 1).outcomes
    confidence, right = outcomes["confidence"], outcomes["right"]
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def field_rates():
    digits = FieldFilter.load()
    header("Pages", "Second opinion", "Fields", *RATES, "F1 by field", "Calibration error")
    for name in SETS:
        extractors = {own: Extractor(rules_for(name), second_opinion=own) for own in (False, True)}
        found = {False: {}, True: {}}
        for scan in scans(DATA / name):
            result = digits.filter(scan)
            for second, extractor in extractors.items():
                found[second][scan] = extractor(result)
        for second, fields in found.items():
            figures = field_scores(DATA / name, fields)
            each = {key[3:]: value for key, value in figures.items() if key.startswith("f1_")}
            error = calibration_error(name) if name in SETS[:3:2] and not second else ""
            row(name, second, figures["fields"], *(figures[key] for key in RATES), each, error)


def reported_cases():
    """The small inputs that bug reports describe: which come out exactly right."""
    digits = FieldFilter.load()
    for folder in (SHARED / "cases/reports", SHARED / "cases/scans"):
        with (folder / "expected.csv").open(newline="") as file:
            cases = [case for case in csv.DictReader(file) if case["values"] != "error"]
        wrong = {}
        for case in cases:
            extractor = Extractor(case["fields"].split())
            pages = read_pages(folder / case["file"])
            values = [field.value for page in pages for field in extractor(digits.filter(page))]
            if set(values) != set(case["values"].split()):
                wrong[case["file"]] = values
        print(f"{folder.name}: {len(cases) - len(wrong)} of {len(cases)} right; wrong: {wrong}")


def mail():
    header("Synthetic", "Fields", *RATES)
    with tempfile.TemporaryDirectory() as made:
        for folder in sorted(path for path in synthetic_mail(made).iterdir() if path.is_dir()):
            config = [f"--config={path}" for path in folder.glob("*.toml")]
            figures = score("keyed", folder, fieldfilter("extract", folder, "--jsonl", *config))
            row(folder.name, figures["fields"], *(figures[key] for key in RATES))


def cropping():
    """The values that a crop at the top and left loses or gains, over those of both versions."""
    digits = FieldFilter.load()
    header("Pages", "1 pixel", "3 pixels", "5 pixels")
    for name in SETS[:3:2]:
        extractor, changed, total = Extractor(rules_for(name)), Counter(), Counter()
        for scan in scans(DATA / name):
            image = next(read_pages(scan)).image
            found = {
                cut: Counter(f.value for f in extractor(digits.filter(image[cut:, cut:])))
                for cut in (0, 1, 3, 5)
            }
            for cut in (1, 3, 5):
                changed[cut] += max(
                    (found[0] - found[cut]).total(), (found[cut] - found[0]).total()
                )
                total[cut] += max(found[0].total(), found[cut].total())
        row(name, *(changed[cut] / total[cut] for cut in (1, 3, 5)))


PARTS = {
    "filter": filter_rates,
    "fields": field_rates,
    "mail": mail,
    "cropping": cropping,
    "cases": reported_cases,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
