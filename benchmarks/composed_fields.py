"""Synthetic ZIP codes, phone numbers and customer codes, composed into the real `val` pages.

The digits are by the four writers that the shipped pool never saw. Each number takes the place
of a stretch of a line. The pages live in a temporary folder only.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

import cv2
import numpy as np

from common import DATA, ROOT, header, row, whole_page_ocr
from fieldfilter import Extractor, Field, FieldFilter
from fieldfilter._datasets.coco import read_coco
from fieldfilter._fields.meaning import find_matches
from fieldfilter._fields.syntax import bare, parse_fields
from fieldfilter._pages.read import page_at
from fieldfilter._segment.layout import segment
from fieldfilter._selection.truth import TrueField, missed
from fieldfilter._types import overlap

sys.path.append(str(ROOT / "training"))
from shipped_pool import HELD_OUT_WRITERS

FORMS = {
    "zip": ["#####"],
    "phone": ["##########", "## ## ## ## ##", "##.##.##.##.##", "###-###-####", "### ### ####"],
    "customer_code": ["########"],
}


def write(text, hand, size, random):
    """The darkness of a number, from 0 to 1."""
    strip, x = np.zeros((round(1.3 * size), 20 * size), np.float32), 0
    for character in text:
        if character.isdigit():
            ink = 1 - random.choice(hand[int(character)]) / np.float32(255)
            left, top, width, height = cv2.boundingRect((ink > 0.3 * ink.max()).view("u1"))
            zoom = size / height * random.uniform(0.9, 1.1)
            ink = cv2.resize(
                ink[top : top + height, left : left + width],
                None,
                fx=zoom,
                fy=zoom,
                interpolation=cv2.INTER_AREA,
            )
            top = random.randrange(len(strip) - len(ink) + 1) // 2 + size // 12
            strip[top : top + len(ink), x : x + ink.shape[1]] = ink / ink.max()
            x += ink.shape[1] + round(size * random.uniform(0.03, 0.25))
            continue
        y, length = (round(1.05 * size), 1) if character == "." else (round(0.65 * size), size // 3)
        if character != " ":
            cv2.line(strip, (x + 3, y), (x + 3 + length, y), 0.8, max(2, size // 12))
        x += length + size // 4
    return strip[:, :x]


def compose(labelled, hands, random):
    page = page_at(labelled.path, 0)
    layout, image = segment(page), page.image.copy()
    size = round(layout.writing_height * layout.to_page[0, 0])
    anchors = [box for box in layout.page_boxes(layout.boxes).tolist() if 0.6 < box[3] / size < 1.3]
    hand, true = random.choice(hands), []
    for name, forms in FORMS.items():
        text = "".join(random.choice("0123456789") if c == "#" else c for c in random.choice(forms))
        ink = write(text, hand, size, random)
        for x, y, _, height in random.sample(anchors, len(anchors)):
            y += (height - len(ink)) // 2
            gap = round(0.6 * size)
            cleared = x - gap, y - size // 4, ink.shape[1] + 2 * gap, len(ink) + size // 2
            inside = (
                min(cleared[:2]) >= 0
                and cleared[0] + cleared[2] < page.width
                and cleared[1] + cleared[3] < page.height
            )
            if inside and not any(
                overlap(cleared, other.box) for other in (*true, *labelled.numbers)
            ):
                area = image[
                    cleared[1] : cleared[1] + cleared[3], cleared[0] : cleared[0] + cleared[2]
                ]
                area[:] = np.percentile(area, 70)
                area = image[y : y + len(ink), x : x + ink.shape[1]]
                area[:] = area * (1 - 0.85 * ink)
                true.append(TrueField(name, bare(text), (x, y, ink.shape[1], len(ink))))
                break
    syntaxes = parse_fields(None)
    own = [
        TrueField(s.name, n.text, n.box)
        for n in labelled.numbers
        for s in syntaxes
        if s.fits(n.text)
    ]
    return image, true + own


def main():
    with np.load(DATA / "swiss_digits.npz") as file:
        images, names, writers = file["images"], file["digits"], file["writers"]
    hands = [[images[(writers == w) & (names == d)] for d in range(10)] for w in HELD_OUT_WRITERS]
    digits, extractor, peer = FieldFilter.load(), Extractor(), whole_page_ocr()
    syntaxes = parse_fields(None)
    ways = {
        "Ours": lambda path: extractor(digits.filter(path)),
        "Whole-page RapidOCR": lambda path: [
            Field(match.syntax.name, match.value, box)
            for text, box in peer(path)
            for match in find_matches(text, syntaxes)
        ],
    }
    pages = read_coco(DATA / corpus / "val" for corpus in ("csafe", "poilus", "copiste"))
    counts = {(way, name): np.zeros(2) for way in ways for name in FORMS}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.jpg")
        for index, labelled in enumerate(pages):
            image, true = compose(labelled, hands, Random(index))
            cv2.imwrite(str(path), image)
            for way, read in ways.items():
                found = read(path)
                for name in FORMS:
                    wanted, given = (
                        [f for f in fields if f.name == name] for fields in (true, found)
                    )
                    counts[way, name] += (
                        len(wanted) - len(missed(wanted, given)),
                        len(wanted) + len(given),
                    )
    header(f"F1 on {len(pages)} pages (synthetic fields)", *FORMS)
    for way in ways:
        row(way, *(2 * counts[way, name][0] / counts[way, name][1] for name in FORMS))


if __name__ == "__main__":
    main()
