"""Known forms: F1 on real forms, values in a wrong column, false matches, and CPU.

    python benchmarks/known_forms.py [quality] [columns] [strangers] [speed]

Each real form's image is one filled page of a `train` folder, on which its zones were drawn once.
"""

import csv
import sys
from collections import Counter
from dataclasses import replace
from statistics import median

import cv2

from common import DATA, ROOT, cpu_seconds, header, row, scans
from fieldfilter import Extractor, FieldRule, Form, read_pages
from fieldfilter._config.config import parse_config
from fieldfilter._extractor import as_pipeline
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.pool import Pool

sys.path += [str(ROOT / "samples"), str(ROOT / "tests" / "forms")]

SYNTHETIC_COPIES = 48
TIMED_PAGES = 10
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
EXAM_RULES = [FieldRule("student", r"\d{5}")]
CHEQUE_RULES = [FieldRule(kind, kind=kind, countries=["IN"]) for kind in ("date", "amount")]
REAL = [
    ("exams/val", EXAM_RULES, [EXAM]),
    ("exam-photos/val", EXAM_RULES, [EXAM]),
    ("cheques/val", CHEQUE_RULES, CHEQUES),
]
POOL = Pool.load(None)


def page_of(path):
    return next(read_pages(path))


def read(extractor, page):
    """As `FieldFilter.read` does, with no detector on a form."""
    pipeline = as_pipeline(POOL, extractor)
    reading = pipeline.read(PageWork(POOL, page), POOL.manifest.default).reading
    return replace(reading, fields=pipeline.bare_fields(reading, {}))


def quality():
    header("Pages", "Field", "Values", "Precision", "Recall", "F1", "Not placed", "Zones unfit")
    for folder, rules, forms in REAL:
        extractor, counts = Extractor(rules, forms=forms), Counter()
        with (DATA / folder / "keyed.csv").open() as file:
            for keyed in csv.DictReader(file):
                reading = read(extractor, page_of(DATA / folder / keyed["image"]))
                counts["not placed"] += reading.form is None
                counts.update((zone.field, "unfit") for zone in reading.zones if not zone.fits)
                counts.update((rule.name, "true") for rule in rules if keyed[rule.name])
                for field in reading.fields:
                    counts[field.name, "found"] += 1
                    counts[field.name, "right"] += field.value == keyed[field.name]
        for rule in rules:
            right, found, true = (counts[rule.name, key] for key in ("right", "found", "true"))
            rates = right / max(found, 1), right / true, 2 * right / (found + true)
            row(folder, rule.name, true, *rates, counts["not placed"], counts[rule.name, "unfit"])


def columns():
    """The synthetic sample form, filled afresh and put through each mishap in turn."""
    import mishaps

    from generate_form import filled

    path = ROOT / "samples/reply/fieldfilter.toml"
    config = parse_config(path, path.read_bytes())
    extractor, counts = Extractor(config.fields, forms=config.forms), Counter()
    for seed in range(100, 100 + SYNTHETIC_COPIES):
        scan, values = filled(seed)
        page, _ = mishaps.ALL[seed % len(mishaps.ALL)](scan)
        counts["Written"] += len(values)
        counts["Left blank"] += len(config.fields) - len(values)
        for field in read(extractor, page).fields:
            if not field.accepted:
                continue
            if field.name not in values:
                counts["In a blank"] += 1
            elif field.value == values[field.name]:
                counts["Accepted and right"] += 1
            else:
                counts["In a wrong column" if field.value in values.values() else "Misread"] += 1
    names = (
        "Written",
        "Left blank",
        "Accepted and right",
        "Misread",
        "In a wrong column",
        "In a blank",
    )
    header("Synthetic copies", *names)
    row(SYNTHETIC_COPIES, *(counts[name] for name in names))


def strangers():
    known = KnownForms([EXAM, *CHEQUES])
    header("Pages", "Count", "Taken for a form", "ms to dismiss one")
    for folder in ("copiste/val", "printed/val"):
        timed = [cpu_seconds(known.place, page_of(path)) for path in scans(DATA / folder)]
        taken = sum(placement is not None for _, placement in timed)
        row(folder, len(timed), taken, round(1000 * median(seconds for seconds, _ in timed)))


def other_forms(count, zones):
    """Real printed pages, and then their mirror images, as forms that no page here is."""
    images = [page_of(path).image for path in scans(DATA / "printed/val")]
    images += [cv2.flip(image, 1) for image in images]
    places = {name: (100, 200 + 60 * place, 200, 40) for place, name in enumerate(zones)}
    return [
        Form(f"other-{number}", cv2.imencode(".png", image)[1].tobytes(), places)
        for number, image in enumerate(images[:count])
    ]


def speed():
    header("Pages", "ms as a letter", "ms as a form", "Form / letter", "Fifty forms / one")
    for folder, rules, forms in REAL:
        one = KnownForms(forms[:1])
        fifty = KnownForms([*forms, *other_forms(50 - len(forms), forms[0].zones)])
        pages = [page for page in map(page_of, scans(DATA / folder)) if one.place(page)]
        extractors = [Extractor(rules, forms=known) for known in ((), one, fifty)]
        seconds = [
            [cpu_seconds(read, e, p)[0] for e in extractors] for p in pages[: TIMED_PAGES + 1]
        ]
        letter, form, many = map(sum, zip(*seconds[1:], strict=True))  # the first warms up
        row(
            folder,
            *(round(1000 * s / TIMED_PAGES) for s in (letter, form)),
            form / letter,
            many / form,
        )


if __name__ == "__main__":
    for part in (quality, columns, strangers, speed):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
            print()
