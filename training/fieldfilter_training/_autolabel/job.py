"""Turn scans and their keyed values into a folder of pages with COCO labels."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from fieldfilter._datasets.coco import LABELS, UNLABELLED
from fieldfilter._datasets.keyed import EATEN_ZERO, KeyedScan, read_keyed
from fieldfilter._datasets.problems import MAX_LABEL_BYTES
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._fields.lines import reader_or_reference
from fieldfilter._fields.syntax import bare
from fieldfilter._files import read_json, unique_stems, write_atomically
from fieldfilter._pages.read import BadPage, each_page, find_scans
from fieldfilter._pool.pool import Pool
from fieldfilter._types import Box, Page, Progress, Reader
from fieldfilter_training._autolabel.place import PageSearch, Placed
from fieldfilter_training._workers import LocalWorkers

UNPLACED = "unplaced.csv"
_INFO = {"description": "Machine-placed by fieldfilter label, from keyed values; partly labelled"}


class Labelled(NamedTuple):
    pages: int
    keyed: int
    placed: int
    errors: list[str]


@dataclass
class _Outcome:
    pages: list[tuple[dict[str, Any], list[Placed]]] = field(default_factory=list)
    unplaced: list[tuple[str, str, str]] = field(default_factory=list)  # field, value, cause
    errors: list[str] = field(default_factory=list)


def label(
    paths: Sequence[str],
    table: Path,
    out: Path,
    pool: Pool,
    reader: Reader | None,
    jobs: int,
    progress: Progress,
) -> Labelled:
    # A user's reader need not be safe on threads.
    workers, reader = LocalWorkers(1 if reader else jobs), reader_or_reference(reader)
    _check_out_folder(out, paths)
    keyed = read_keyed(table, find_scans(paths, skip=[out]), None)
    stems = unique_stems(scan.path for scan in keyed.scans)
    advance = progress("Scans", len(stems))
    outcomes = []
    with workers.holding((pool, reader, out)) as run:
        for outcome in run(_label_scan, zip(keyed.scans, stems, strict=True)):
            outcomes.append(outcome)
            advance(1)

    pages = [page for outcome in outcomes for page in outcome.pages]
    unplaced = [
        (str(scan.path), "" if scan.index is None else str(scan.index), *entry)
        for scan, outcome in zip(keyed.scans, outcomes, strict=True)
        for entry in outcome.unplaced
    ]
    write_atomically(
        out / UNPLACED, _as_csv([("image", "page", "field", "value", "cause"), *unplaced])
    )
    errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
    errors += [error for outcome in outcomes for error in outcome.errors]
    if pages:
        write_atomically(out / LABELS, json.dumps(_as_coco(pages), indent=1).encode())
    else:
        errors.append(f"no value could be placed, so {out / LABELS} was not written")
    total = sum(len(_keyed_values(scan)) for scan in keyed.scans)
    return Labelled(len(pages), total, total - len(unplaced), errors)


def _check_out_folder(out: Path, paths: Sequence[str]) -> None:
    if out.resolve() in {(p if p.is_dir() else p.parent).resolve() for p in map(Path, paths)}:
        raise FieldFilterError(f"{out}: the scans are here; choose another --out")
    if (out / LABELS).exists():
        old = read_json(out / LABELS, MAX_LABEL_BYTES)
        if not isinstance(old, dict) or old.get("info") != _INFO:
            raise FieldFilterError(
                f"{out / LABELS}: `label` did not write it; choose another --out"
            )


def _keyed_values(scan: KeyedScan) -> list[tuple[str, str]]:
    """In a whole file, a value counts once."""
    return list(dict.fromkeys(scan.values)) if scan.index is None else scan.values


def _label_scan(shared: tuple[Pool, Reader, Path], task: tuple[KeyedScan, str]) -> _Outcome:
    (pool, reader, out), (scan, stem) = shared, task
    outcome = _Outcome()
    values = _keyed_values(scan)
    wanted = Counter(bare(value) for _, value in values if any(map(str.isdigit, value)))
    found: Counter[str] = Counter()
    causes: dict[str, str] = {}
    for page in each_page(scan.path, scan.index) if wanted else ():
        if isinstance(page, BadPage):
            outcome.errors.append(str(page))
            continue
        try:
            search = PageSearch(pool, pool.describe(page), reader)
            placed = search.place(wanted - found)
            found.update(one.value for one in placed)
            causes |= dict.fromkeys(search.doubtful, "only a doubtful match")
            if padded := Counter("0" + value for value in wanted - found):
                causes |= {one.value[1:]: EATEN_ZERO for one in search.place(padded)}
            unsure = search.maybe_numbers(placed, wanted - found) if placed else []
        except Exception as error:  # the user's reader may raise anything
            outcome.errors.append(str(BadPage(page.source, page.index, describe(error))))
            continue
        if placed:
            outcome.pages.append((_save_page(page, scan, stem, out, unsure), placed))
        if not wanted - found:
            break
    for name, value in values:
        found[bare(value)] -= 1
        if found[bare(value)] < 0:
            cause = "the scan could not be read" if outcome.errors else "not found"
            cause = causes.get(bare(value), cause) if bare(value) in wanted else "not a number"
            outcome.unplaced.append((name, value, cause))
    return outcome


def _save_page(
    page: Page, scan: KeyedScan, stem: str, out: Path, unsure: list[Box]
) -> dict[str, Any]:
    """Copy a plain image, and render any other, so that every tool sees the same pixels."""
    if _is_plain(scan.path):
        name, content = stem + scan.path.suffix, scan.path.read_bytes()
    else:
        buffer = io.BytesIO()
        Image.fromarray(page.image).save(buffer, "PNG", dpi=(200 * page.pixel_aspect, 200))
        name, content = f"{stem}~p{page.index}.png", buffer.getvalue()
    write_atomically(out / name, content)
    return {
        "file_name": name,
        "width": page.width,
        "height": page.height,
        "writer": scan.writer or "/".join(scan.path.parts[-2:]),
        UNLABELLED: unsure,
    }


def _is_plain(path: Path) -> bool:
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}.get(path.suffix.lower())
    try:
        with Image.open(path, formats=[kind] if kind else []) as image:
            return image.mode in ("1", "L", "RGB") and image.getexif().get(0x0112, 1) == 1
    except OSError:
        return False


def _as_coco(pages: list[tuple[dict[str, Any], list[Placed]]]) -> dict[str, Any]:
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, (image, placed) in enumerate(pages, 1):
        images.append({"id": image_id, **image})
        for value, box, confidence in placed:
            attributes = {"text": value, "machine_placed": True, "confidence": round(confidence, 3)}
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": 1,
                    "bbox": box,
                    "area": box.width * box.height,
                    "segmentation": [],
                    "iscrowd": int(not value.isdigit()),  # its letters must not pass for digits
                    "attributes": attributes,
                }
            )
    categories = [{"id": 1, "name": "number"}]
    return {"info": _INFO, "images": images, "annotations": annotations, "categories": categories}


def _as_csv(rows: Sequence[Sequence[str]]) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        ["'" * cell.lstrip().startswith(("=", "+", "-", "@")) + cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig", "backslashreplace")
