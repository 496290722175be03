"""Correct four-digit fields in each form of a scan, as a share of the plain file's."""

import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from common import DATA, FOUR_DIGITS, SHARED, header, row
from fieldfilter import Extractor, FieldFilter, read_pages
from fieldfilter._evaluate.truth import judge, read_truth
from fieldfilter._rules.compiled import parse_fields

PAGES = 12


def to_plain(name, page, size):
    """The map from a form's pixels back to the plain file's, to check where boxes land."""
    shift = (np.array(size) - (page.width, page.height)) / 2
    if name == "skewed.jpg":
        turn = cv2.getRotationMatrix2D((page.width / 2, page.height / 2), -4, 1)
        return turn + np.column_stack([np.zeros((2, 2)), shift])
    if name == "black-border.jpg":
        return np.column_stack([np.eye(2), shift])
    if name.startswith("turned"):
        return {
            "turned-90.png": [[0, -1, size[0]], [1, 0, 0]],
            "turned-180.png": [[-1, 0, size[0]], [0, -1, size[1]]],
        }[name]
    return np.eye(2, 3) * [[size[0] / page.width], [size[1] / page.height]]


def main():
    digits, extractor = FieldFilter.load(), Extractor([FOUR_DIGITS])
    items = read_truth([DATA / "copiste" / "val"], None, parse_fields([FOUR_DIGITS])).items
    right = Counter()
    for item in [item for item in items if len(item.fields) >= 4][::2][:PAGES]:
        with tempfile.TemporaryDirectory() as folder, Image.open(item.path) as plain:
            subprocess.run(
                [sys.executable, SHARED / "scan_forms.py", item.path, folder], check=True
            )
            for degrees in (90, 180):
                turned = plain.rotate(degrees, expand=True)
                turned.save(f"{folder}/rough/turned-{degrees}.png", compress_level=1)
            for path in sorted(Path(folder).glob("*/*")):
                page = next(read_pages(path))
                matrix = np.array(to_plain(path.name, page, plain.size))
                middles = [
                    replace(
                        f,
                        box=(
                            *matrix @ [f.box.x + f.box.width / 2, f.box.y + f.box.height / 2, 1],
                            1,
                            1,
                        ),
                    )
                    for f in extractor(digits.filter(page))
                ]
                right[f"{path.parent.name}/{path.name}"] += len(item.fields) - len(
                    judge(middles, item.fields).missed
                )
    header("Form", "Correct, with the box's middle on the number", "Share")
    for name, count in right.items():
        row(name, count, count / right["same/plain.png"])


if __name__ == "__main__":
    main()
