"""Whole synthetic pages with COCO labels, to fit and rate members on what real pages lack."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np

from fieldfilter._io.files import write_atomically
from fieldfilter_training._synthesis import clutter
from fieldfilter_training._synthesis.augmentation import scan
from fieldfilter_training._synthesis.canvas import SOME_DIGIT, Canvas
from fieldfilter_training._synthesis.lines import Drawn, compose, draw_line
from fieldfilter_training._synthesis.writing import LineSynthesizer

_CANVAS, _PAGE, _UNIT = (1200, 1000), (720, 600), 40
_PRINTED, _RULED, _WITH_A_NUMBER = 0.2, 0.25, 0.4
_PAPER, _STROKE = 245, 180  # grey levels: the paper's, and how much darker a stroke is


def write_pages(folder: Path, synthesizer: LineSynthesizer, count: int, seed: str) -> None:
    images, annotations = [], []
    for index in range(count):
        image, numbers = _page(Random(f"{seed}/{index}"), synthesizer)
        name = f"{index:04}.png"
        write_atomically(folder / name, bytes(cv2.imencode(".png", image)[1]))
        size = {"width": _PAGE[1], "height": _PAGE[0]}
        images.append({"id": index, "file_name": name, **size, "writer": f"synthetic {seed}"})
        annotations += [{"image_id": index, "category_id": 1, **number} for number in numbers]
    coco = {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "number"}],
    }
    write_atomically(folder / "labels.json", json.dumps(coco).encode())


def _page(random: Random, synthesizer: LineSynthesizer) -> tuple[np.ndarray, list[dict[str, Any]]]:
    canvas = Canvas(_CANVAS, _UNIT, target=np.zeros(_CANVAS, np.uint8))
    style = (
        synthesizer.print(random) if random.random() < _PRINTED else synthesizer.handwriting(random)
    )
    pitch = _UNIT * random.uniform(2.1, 3)
    numbers: list[dict[str, Any]] = []
    for baseline in np.arange(pitch, _CANVAS[0] - _UNIT, pitch):
        run = compose(random, synthesizer, style, _CANVAS[1] / _UNIT - 1, _WITH_A_NUMBER)
        for drawn in draw_line(random, canvas, synthesizer, run, baseline, _UNIT, 0):
            numbers += _numbers(canvas, drawn, baseline)
    if random.random() < _RULED:
        clutter.draw_paper(random, canvas, pitch, pitch, 0)
    darkness, blue, red = _STROKE * scan(random, canvas, _PAGE, gently=True)
    planes = np.dstack([_PAPER - darkness, 128 + red, 128 + blue]).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR), numbers


def _numbers(canvas: Canvas, drawn: Drawn, baseline: float) -> Iterator[dict[str, Any]]:
    """A box for each run of digits. Those inside a line that a pen wrote whole are loose."""
    assert canvas.target is not None
    run, left, size = drawn
    # Glyphs hold no spaces, so the run's text tells where its numbers part.
    owners = iter([one for one in run.placed for _ in one.glyph.text.replace(" ", "")])
    characters = [(character, None if character == " " else next(owners)) for character in run.text]
    for is_number, own in groupby(characters, lambda pair: pair[0].isdecimal()):
        if is_number:
            digits, placed = zip(*own, strict=True)
            loose = not all(one.glyph.text.isdecimal() for one in placed)
            start, end = (
                left + size * (placed[0].left - 0.15),
                left + size * (placed[-1].right + 0.15),
            )
            box = np.array([max(start, 0), baseline - 1.4 * size, end - start, 1.9 * size], int)
            x, y, width, height = box
            ink = canvas.target[y : y + height, x : x + width] >= SOME_DIGIT
            if not loose and ink.any():
                box = np.add(cv2.boundingRect(ink.view(np.uint8)), (x, y, 0, 0))
            bbox = (box * _PAGE[0] / _CANVAS[0]).round(1).tolist()
            yield {"bbox": bbox, "iscrowd": int(loose), "attributes": {"text": "".join(digits)}}
