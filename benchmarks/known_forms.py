"""Known forms: pages that are taken for one, and CPU.

python benchmarks/known_forms.py [strangers] [speed] [polls] [loading]
"""

import sys
from statistics import median

import cv2
from threadpoolctl import threadpool_limits

from common import (
    CHEQUES,
    DATA,
    EXAM,
    FIELDS,
    FORMS,
    cpu_seconds,
    header,
    row,
    scans,
    whole_page_ocr,
)
from fieldfilter import Extractor, FieldFilter, FieldRule, Form, read_pages
from fieldfilter._extractor import as_pipeline
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.pool import Pool

TIMED_PAGES = 10
POOL = Pool.load()


def page_of(path):
    return next(read_pages(path))


def read(extractor, page):
    """As `FieldFilter.read` does, with no detector on a form."""
    return as_pipeline(POOL, extractor).read(PageWork(POOL, page), POOL.manifest.default)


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
    for folder, forms in FORMS.items():
        rules = FIELDS[folder.partition("/")[0]]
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


def polls():
    """From the file to the document, with its 19 zones and their sum."""
    digits, peer = FieldFilter.from_config(DATA / "polls/sums.toml"), whole_page_ocr()
    ways = lambda scan: list(digits.read(scan)), peer
    seconds = [
        [cpu_seconds(way, scan)[0] for way in ways] for scan in scans(DATA / "polls/val")[::2]
    ]
    ours, theirs = map(sum, zip(*seconds[1:], strict=True))
    print(f"A poll sheet: 1/{theirs / ours:.1f} of whole-page RapidOCR")


def loading():
    def load(count):
        zones = {
            f"n{at}": (20 + 80 * (at % 20), 200 + 60 * (at // 20), 70, 40) for at in range(count)
        }
        rules = [FieldRule(name, kind="count") for name in zones]
        return as_pipeline(POOL, Extractor(rules, forms=[Form("many", EXAM.image, zones)]))

    few, many = (cpu_seconds(load, count)[0] for count in (50, 500))
    print(f"500 zones load in {many:.1f} s, {many / few:.1f}× the time of 50")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in (strangers, speed, polls, loading):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()
                print()
