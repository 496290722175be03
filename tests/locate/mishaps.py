"""What happens to a form on its way. Each gives a Page, and a map of points (n, 2) onto it."""

import cv2
import numpy as np

from fieldfilter._types import Page


def _through(image, matrix, size, ground=255):
    matrix = np.vstack([matrix, [0, 0, 1]])[:3]
    moved = cv2.warpPerspective(image, matrix, size, borderValue=ground)
    return moved, lambda points: cv2.perspectiveTransform(np.array([points], float), matrix)[0]


def scanned(image):
    return Page(image), np.array


def turned(image, degrees=37):
    side = round(np.hypot(*image.shape))
    matrix = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), degrees, 1)
    matrix[:, 2] += (side - np.array(image.shape[::-1])) / 2
    moved, landing = _through(image, matrix, (side, side))
    return Page(moved), landing


def upside_down(image):
    return Page(image[::-1, ::-1].copy()), lambda points: image.shape[::-1] - np.array(points)


def coarse(image, zoom=0.55):
    small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return Page(small), lambda points: np.array(points) * zoom


def fine(image):
    return coarse(image, 3)


def faxed(image, zoom=(1.36, 0.68)):
    small = cv2.resize(image, None, fx=zoom[0], fy=zoom[1], interpolation=cv2.INTER_AREA)
    bilevel = np.where(small > 190, 255, 0).astype(np.uint8)
    bilevel[np.random.default_rng(0).random(bilevel.shape) < 0.001] = 0
    return Page(bilevel, pixel_aspect=zoom[0] / zoom[1]), lambda points: np.array(points) * zoom


def faint(image):
    return Page(255 - (255 - image) // 3), np.array


def inverted(image):
    return Page(255 - image), np.array


def on_a_larger_sheet(image):
    height, width = image.shape
    size = round(1.3 * width), round(2.2 * height)
    moved, landing = _through(image, np.array([[1, 0, 60], [0, 1, 90]], float), size)
    return Page(moved), landing


def photographed(image):
    """On a dark desk, from one side, curled, out of focus and half in shadow."""
    size = np.array(image.shape[::-1])

    def lift(x, y):
        return 0.012 * size[1] * np.sin(5 * x / size[0]) * (0.3 + y / size[1])

    rows, columns = np.indices(image.shape, np.float32)
    bent = (rows - lift(columns, rows)).astype(np.float32)
    curled = cv2.remap(image, columns, bent, cv2.INTER_LINEAR, borderValue=255)
    sheet = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * size)
    seen = np.float32([[0.2, 0.12], [1.12, 0.06], [1.26, 1.2], [0.05, 1.14]] * size)
    matrix = cv2.getPerspectiveTransform(sheet, seen)
    photo, landing = _through(curled, matrix, (size * 1.3).astype(int).tolist(), 50)
    rows, columns = np.indices(photo.shape, np.float32)
    light = 0.62 + 0.2 * np.tanh((columns + 0.4 * rows - 0.6 * size[0]) / 20)
    grain = np.random.default_rng(0).normal(0, 2, photo.shape)
    photo = (cv2.GaussianBlur(photo, None, 1) * light + grain).clip(0, 255).astype(np.uint8)
    return Page(photo), lambda points: landing([(x, y + lift(x, y)) for x, y in points])


def stamped(image, at=(0.56, 0.2)):
    stamp = np.full_like(image, 255)
    x, y = round(at[0] * image.shape[1]), round(at[1] * image.shape[0])
    cv2.rectangle(stamp, (x, y, 330, 100), 90, 5)
    cv2.putText(stamp, "RECEIVED", (x + 20, y + 75), cv2.FONT_HERSHEY_SIMPLEX, 1.9, 90, 5)
    return Page(np.minimum(image, stamp)), np.array


def with_a_sticker(image):
    image = image.copy()
    height, width = image.shape
    image[: height // 7, width // 2 :] = 245
    bars = np.random.default_rng(0).random(width // 3 // 4).repeat(4) < 0.5
    image[height // 30 : height // 9, width * 4 // 7 :][:, np.flatnonzero(bars)] = 0
    return Page(image), np.array


ALL = (
    scanned, turned, upside_down, coarse, fine, faxed, faint, inverted, on_a_larger_sheet,
    photographed, stamped, with_a_sticker,
)  # fmt: skip
