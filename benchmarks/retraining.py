"""Retraining on Copiste: from its true boxes, from keyed values alone, and at ten times its size.

    python benchmarks/retraining.py WORK [boxes] [label] [keyed] [tenfold]

Every run starts from a cold cache. These pools are measured, and never shipped.
"""

import csv
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from common import DATA, fieldfilter, measured, quality, score
from fieldfilter._io.datasets.coco import read_coco

TRAIN, VAL, TEST = (DATA / "copiste" / part for part in ("train", "val", "test"))


def train(data, out, *options):
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        seconds, peak = measured("train", data, "--out", out, *options)
    print(f"{out.name}: {seconds / 60:.1f} minutes, {peak / 1024:.2f} GB", flush=True)
    return seconds


def rate(pool):
    """On Copiste, and on ZIP codes and phones, of which it has none: they must not be forgotten."""
    folder, fields = DATA / "addresses" / "test", ("--field", "zip", "--field", "phone")
    print(quality(TEST, "--pool", pool))
    print(
        score("keyed", folder, fieldfilter("extract", folder, *fields, "--jsonl", "--pool", pool))
    )


def boxes(work):
    train(TRAIN, work / "boxes", "--validation", VAL, "--network", "tune")
    rate(work / "boxes")


def iou(a, b):
    sides = np.minimum(np.add(a[:2], a[2:]), np.add(b[:2], b[2:])) - np.maximum(a[:2], b[:2])
    shared = sides.clip(0).prod()
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def is_right(found, true):
    """The same value, and an IoU of a half; a loose true box need only hold the found one."""
    least = 0.8 * np.prod(found.box[2:]) / np.prod(true.box[2:]) if true.loose else 0.5
    return found.text == true.text and iou(found.box, true.box) >= min(least, 0.5)


def label(work):
    truth = {page.path.name: page for page in read_coco([TRAIN])}
    rows = [
        (name, p.writer, n.text) for name, p in truth.items() for n in p.numbers if len(n.text) == 4
    ]
    with (work / "keyed.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("image", "page", "writer", "n4"), *((i, 0, *r) for i, *r in rows)]
        )
    print(fieldfilter("label", TRAIN, "--truth", work / "keyed.csv", "--out", work / "labelled"))
    right = [
        any(is_right(found, true) for true in truth[page.path.name].numbers)
        for page in read_coco([work / "labelled"])
        for found in page.numbers
        if found.text
    ]
    print(f"{np.mean(right):.3f} of {len(right)} boxes are right", flush=True)


def keyed(work):
    train(work / "labelled", work / "keyed", "--network", "tune")
    rate(work / "keyed")


def tenfold(work):
    """Ten copies of each page, made distinct by a trailing byte, under ten names of its writer."""
    coco, folder = json.loads((TRAIN / "labels.json").read_text()), work / "copies"
    folder.mkdir(exist_ok=True)
    images, annotations = [], []
    for copy in range(10):
        for image in coco["images"]:
            names = {key: f"{copy}-{image[key]}" for key in ("id", "file_name", "writer")}
            (folder / names["file_name"]).write_bytes(
                (TRAIN / image["file_name"]).read_bytes() + bytes([copy])
            )
            images.append(image | names)
        annotations += [a | {"image_id": f"{copy}-{a['image_id']}"} for a in coco["annotations"]]
    (folder / "labels.json").write_text(
        json.dumps(coco | {"images": images, "annotations": annotations})
    )
    options = "--network", "tune", "--steps", "200", "--generations", "2"
    once, ten_times = (
        train(TRAIN, work / "once", *options),
        train(folder, work / "tenfold", *options),
    )
    print(f"Ten times the components take {ten_times / once:.1f} times as long")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (boxes, label, keyed, tenfold)}
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
