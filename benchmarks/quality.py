"""The shipped filter, synthetic mail and small cases, by the independent scorer.

python benchmarks/quality.py [filter] [mail] [cropping] [cases]
"""

import csv
import sys
import tempfile
from collections import Counter

from common import (
    DATA,
    FIELDS,
    SHARED,
    fieldfilter,
    header,
    row,
    scans,
    score,
    synthetic_mail,
)  # fmt: skip
from fieldfilter import Extractor, FieldFilter, read_pages

RATES = "recall", "precision", "f1"


def rules_for(name):
    return FIELDS[name.partition("/")[0]]


def filter_rates():
    keys = "tpr", "fpr", "numbers_whole", "fpr_at_97", "fpr_at_99"
    header("Pages", *keys)
    for name in ("copiste/test", "csafe/test"):
        figures = score("filter", DATA / name, fieldfilter("filter", DATA / name, "--jsonl"))
        row(name, *(figures[key] for key in keys))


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
    for name in ("copiste/test", "addresses/test"):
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
    "mail": mail,
    "cropping": cropping,
    "cases": reported_cases,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
