"""Our PNG files carry a mark, so that no other program's is ever replaced."""

import struct
import zlib

import cv2
import numpy as np

_HEADER = 33  # bytes: the signature and the chunk IHDR
# By its name's capitals this chunk is private, and an editor that changes the pixels drops it.
_CHUNK = b"ffLT" + b"fieldfilter"
_MARK = struct.pack(">I", len(_CHUNK) - 4) + _CHUNK + struct.pack(">I", zlib.crc32(_CHUNK))


def encode_png(image: np.ndarray) -> bytes:
    png = bytes(cv2.imencode(".png", image)[1])
    return png[:_HEADER] + _MARK + png[_HEADER:]


def is_our_picture(head: bytes) -> bool:
    return head.startswith(_MARK, _HEADER)
