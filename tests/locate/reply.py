"""The sample form, and editions of it that are cut and pasted from its images."""

import csv
import tomllib

import cv2
import numpy as np

from fieldfilter import Form, read_pages
from helpers import SAMPLES

FOLDER = SAMPLES / "reply"
ZONES = tomllib.loads((FOLDER / "fieldfilter.toml").read_text())["forms"]["reply"]["zones"]
REPLY = Form("reply", FOLDER / "blank.png", ZONES)
with (FOLDER / "keyed.csv").open() as _file:
    KEYED = {row.pop("image"): row for row in csv.DictReader(_file)}


def image_of(path):
    return next(read_pages(FOLDER / path)).image.copy()


def as_form(name, image, zones=ZONES):
    return Form(name, cv2.imencode(".png", image)[1].tobytes(), zones)


def window(x, y, width, height):
    return np.s_[y : y + height, x : x + width]


def swapped(image, first, second):
    """With two boxes of one size in each other's place."""
    other = image.copy()
    other[window(*first)], other[window(*second)] = image[window(*second)], image[window(*first)]
    return other


def moved(image, box, across, down):
    x, y, width, height = box
    other = image.copy()
    other[window(*box)] = 255
    other[window(x + across, y + down, width, height)] = image[window(*box)]
    return other


def written(image, text, x, baseline, shade=30, scale=1.4):
    """Upright single-stroke figures, which are enough to tell whose ink is whose."""
    ink = np.full_like(image, 255)
    cv2.putText(ink, text, (x, baseline), cv2.FONT_HERSHEY_SIMPLEX, scale, shade, 2, cv2.LINE_AA)
    return np.minimum(image, ink)


BLANK = image_of("blank.png")
PHONE_AND_FAX_SWAPPED = swapped(BLANK, (75, 592, 200, 32), (655, 592, 200, 32))
OLD_AND_NEW_SWAPPED = swapped(BLANK, (75, 442, 200, 32), (655, 442, 200, 32))
