"""Resize images."""

import cv2
import numpy as np


def rescale(image: np.ndarray, scale_x: float, scale_y: float) -> np.ndarray:
    """Resize without aliasing. Halving first is several times faster than one area resize."""
    height, width = image.shape[:2]
    size = max(1, round(width * scale_x)), max(1, round(height * scale_y))
    while image.shape[1] >= 2 * size[0] - 1 > 1 and image.shape[0] >= 2 * size[1] - 1 > 1:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
