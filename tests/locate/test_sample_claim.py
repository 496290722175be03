"""The sample form of two pages, which the README reads."""

import csv

from fieldfilter import FieldFilter
from helpers import SAMPLES


def test_accepted_values_are_the_keyed_ones_and_the_first_claim_needs_nobody():
    folder = SAMPLES / "claim"
    with (folder / "keyed.csv").open() as file:
        keyed = {row.pop("image"): row for row in csv.DictReader(file)}
    with FieldFilter.from_config(folder / "fieldfilter.toml") as digits:
        for image, values in keyed.items():
            (document,) = digits.read(folder / "scans" / image)
            accepted = {field.name: field.value for field in document.fields if field.accepted}
            assert document.type == "claim"
            assert accepted.items() <= values.items()
            assert document.needs_review == (accepted != values)
            assert image != "claim-1.tif" or not document.needs_review
