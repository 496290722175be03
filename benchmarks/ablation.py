"""Field F1 with one part of the runtime taken out at a time."""

import tempfile
from contextlib import nullcontext
from unittest.mock import patch

from common import DATA, FIELDS, field_scores, header, row, scans, synthetic_mail
from fieldfilter import Extractor, FieldFilter
from fieldfilter._decode import page
from fieldfilter._pool import detector
from fieldfilter._read import search
from fieldfilter._segment import layout

TAKEN_OUT = {
    "Nothing": nullcontext(),
    "The second view": patch.dict(page._IN_DOUBT, second_view=(1, 0)),
    "Look-alikes": patch.object(search, "_MOST_LOOKALIKES", 0),
    "The detector's map of clutter": patch.object(detector, "_without_clutter", lambda own, _: own),
    "All colour": patch.object(
        layout, "measure_tint", lambda chroma, _: 0 * chroma + layout.NO_TINT
    ),
}


def main(mail):
    names = "copiste", "addresses", "photos", "exams", "amounts", "cells"
    sets = {DATA / name / "val": FIELDS[name] for name in names}
    sets |= {mail / "forms": None, mail / "marked": None}
    digits = FieldFilter.load()
    header(
        "Taken out", *("/".join(folder.parts[-2:]).removeprefix(f"{mail.name}/") for folder in sets)
    )
    for name, change in TAKEN_OUT.items():
        with change:
            found = {
                folder: {scan: Extractor(fields)(digits.filter(scan)) for scan in scans(folder)}
                for folder, fields in sets.items()
            }
        row(name, *(field_scores(folder, own)["f1"] for folder, own in found.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        main(synthetic_mail(made))
