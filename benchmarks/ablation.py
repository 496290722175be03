"""Field F1 with one part of the runtime taken out at a time."""

from contextlib import nullcontext
from unittest.mock import patch

from common import DATA, FIELDS, field_scores, header, row, scans
from fieldfilter import Extractor, FieldFilter
from fieldfilter._decode import lines
from fieldfilter._pool import detector
from fieldfilter._read import zones

TAKEN_OUT = {
    "Nothing": nullcontext(),
    "The second view": patch.dict(lines.IN_DOUBT, second_view=(1, 0)),
    "The close-up": patch.object(zones, "_SURE_DIGITS", 0),
    "The detector's map of clutter": patch.object(detector, "_without_clutter", lambda own, _: own),
}


def main():
    names = "copiste", "addresses", "photos", "exams", "amounts", "cells"
    sets = {DATA / name / "val": FIELDS[name] for name in names}
    digits = FieldFilter.load()
    header("Taken out", *names)
    for name, change in TAKEN_OUT.items():
        with change:
            found = {
                folder: {scan: Extractor(fields)(digits.filter(scan)) for scan in scans(folder)}
                for folder, fields in sets.items()
            }
        row(name, *(field_scores(folder, own)["f1"] for folder, own in found.items()))


if __name__ == "__main__":
    main()
