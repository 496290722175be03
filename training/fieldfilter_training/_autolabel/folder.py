"""Write the labelled folder. Nothing in it is replaced unless `label` wrote it, just as it is."""

import csv
import hashlib
import io
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.datasets.coco import LABELS
from fieldfilter._io.datasets.problems import MAX_LABEL_BYTES
from fieldfilter._io.files import read_json, read_limited, write_atomically
from fieldfilter._io.pages.metadata import orientation_of, quietly
from fieldfilter._pool.versions import rights_of
from fieldfilter._types import Page
from fieldfilter_training._autolabel.document import Label

UNPLACED = "unplaced.csv"
_HEADER = "image", "page", "field", "value", "cause"
_DESCRIPTION = "Machine-placed by fieldfilter label, from keyed values; partly labelled"


def check_folder(out: Path, scans: Sequence[str]) -> None:
    if out.resolve() in {(p if p.is_dir() else p.parent).resolve() for p in map(Path, scans)}:
        raise FieldFilterError(f"{out}: the scans are here; choose another --out")
    labels, unplaced = out / LABELS, out / UNPLACED
    if os.path.lexists(labels):
        old = read_json(labels, MAX_LABEL_BYTES)
        info = old.get("info") if isinstance(old, dict) else None
        if not isinstance(info, dict) or info.get("description") != _DESCRIPTION:
            raise FieldFilterError(f"{labels}: `label` did not write it; choose another --out")
        if info.get("checksum", _checksum(old)) != _checksum(old):
            raise FieldFilterError(f"{labels}: it has been edited; choose another --out")
    header = _as_csv([_HEADER])
    if os.path.lexists(unplaced) and not read_limited(unplaced, MAX_LABEL_BYTES).startswith(header):
        raise FieldFilterError(f"{unplaced}: `label` did not write it; choose another --out")


def save_page(page: Page, scan: Path, stem: str, out: Path) -> str:
    """Copy a plain image, and render any other, so that every tool sees the same pixels."""
    if _is_plain(scan):
        suffix, content = scan.suffix, scan.read_bytes()
    else:
        buffer = io.BytesIO()
        Image.fromarray(page.image).save(buffer, "PNG", dpi=(200 * page.pixel_aspect, 200))
        stem, suffix, content = f"{stem}~p{page.index}", ".png", buffer.getvalue()
    # Another file of the same name may be someone's scan, so this one steps aside.
    for name in (stem + suffix, f"{stem}~{hashlib.sha256(content).hexdigest()[:12]}{suffix}"):
        if not os.path.lexists(out / name):
            write_atomically(out / name, content, rights_of(scan))
            return name
        if (out / name).is_file() and (out / name).read_bytes() == content:
            return name
    raise FieldFilterError(f"{out / name}: `label` did not write it; choose another --out")


def _is_plain(path: Path) -> bool:
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}.get(path.suffix.lower())
    try:
        with quietly():
            image = Image.open(path, formats=[kind] if kind else [])
        with image:
            return image.mode in ("1", "L", "RGB") and orientation_of(image) == 1
    except OSError:
        return False


def write_labels(out: Path, pages: Sequence[tuple[dict[str, Any], list[Label]]], mode: int) -> None:
    images = []
    categories: dict[str, int] = {}
    annotations: list[dict[str, Any]] = []
    for image_id, (image, placed) in enumerate(pages, 1):
        images.append({"id": image_id, **image})
        for name, text, box, confidence in placed:
            attributes = {"text": text, "machine_placed": True, "confidence": round(confidence, 3)}
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": categories.setdefault(name, len(categories) + 1),
                    "bbox": box,
                    "area": box.width * box.height,
                    "segmentation": [],
                    "iscrowd": int(not text.isdigit()),  # its letters must not pass for digits
                    "attributes": attributes,
                }
            )
    coco = {"images": images, "annotations": annotations}
    coco["categories"] = [{"id": number, "name": name} for name, number in categories.items()]
    info = {"description": _DESCRIPTION, "checksum": _checksum(coco)}
    write_atomically(out / LABELS, json.dumps({"info": info, **coco}, indent=1).encode(), mode)


def _checksum(coco: dict[str, Any]) -> str:
    """Tells labels that a person has corrected from those that may be made again."""
    labels = {key: value for key, value in coco.items() if key != "info"}
    return hashlib.sha256(json.dumps(labels, sort_keys=True).encode()).hexdigest()


def write_unplaced(out: Path, rows: Sequence[Sequence[str]], mode: int) -> None:
    write_atomically(out / UNPLACED, _as_csv([_HEADER, *rows]), mode)


def _as_csv(rows: Sequence[Sequence[str]]) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        ["'" * cell.lstrip().startswith(("=", "+", "-", "@")) + cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig", "backslashreplace")
