"""Turn scans and their keyed values into a folder of pages with COCO labels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fieldfilter._evaluate.keyed import KeyedScan, read_keyed
from fieldfilter._extractor import Extractor
from fieldfilter._io.datasets.coco import LABELS, UNLABELLED
from fieldfilter._io.files import unique_stems
from fieldfilter._io.pages.read import find_scans, page_at
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import Fields, parse_fields
from fieldfilter._types import Progress, Reader
from fieldfilter_training._autolabel.document import Label, PlacedDocument, Placer, keyed_values
from fieldfilter_training._autolabel.folder import UNPLACED as UNPLACED
from fieldfilter_training._autolabel.folder import (
    check_folder,
    save_page,
    write_labels,
    write_unplaced,
)
from fieldfilter_training._workers import LocalWorkers


class Labelled(NamedTuple):
    pages: int
    keyed: int
    placed: int
    errors: list[str]


def label(
    paths: Sequence[str],
    table: Path,
    out: Path,
    pool: Pool,
    reader: Reader | None,
    jobs: int,
    progress: Progress,
    fields: Fields | None = None,
    forms: Iterable[Form] = (),
) -> Labelled:
    """With `fields`, only their columns count, and each value is sought in all its spellings."""
    rules = None if fields is None else parse_fields(fields)
    # A bad form, or a reader that cannot be had, is reported now and not once per page.
    placer = Placer(pool, rules or (), Extractor(rules, reader, forms=forms)._forms, reader)
    workers = LocalWorkers(1 if reader else jobs)  # a user's reader need not be safe on threads
    check_folder(out, paths)
    keyed = read_keyed(table, find_scans(paths, skip=[out]), rules, paths)
    stems = unique_stems(scan.path for scan in keyed.scans)
    advance = progress("Scans", len(stems))
    pages, unplaced = [], []
    errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
    with workers.holding((placer, out)) as run:
        labelled = run(_label_scan, zip(keyed.scans, stems, strict=True))
        for scan, (placed, saved) in zip(keyed.scans, labelled, strict=True):
            page = "" if scan.index is None else str(scan.index)
            unplaced += [(str(scan.path), page, *entry) for entry in placed.unplaced]
            pages += saved
            errors += placed.errors
            advance(1)

    write_unplaced(out, unplaced)
    if pages:
        write_labels(out, pages)
    else:
        errors.append(f"no value could be placed, so {out / LABELS} was not written")
    total = sum(len(keyed_values(scan, placer.rules)) for scan in keyed.scans)
    return Labelled(len(pages), total, total - len(unplaced), errors)


def _label_scan(
    shared: tuple[Placer, Path], task: tuple[KeyedScan, str]
) -> tuple[PlacedDocument, list[tuple[dict[str, Any], list[Label]]]]:
    (placer, out), (scan, stem) = shared, task
    placed, saved = placer(scan), []
    for own in placed.pages:
        page = page_at(scan.path, own.index)
        part = f", page {scan.pages[0]}" if scan.pages else ""  # a batch has many writers
        image = {
            "file_name": save_page(page, scan.path, stem, out),
            "width": page.width,
            "height": page.height,
            "writer": scan.writer or "/".join(scan.path.parts[-2:]) + part,
            UNLABELLED: own.unsure,
        }
        saved.append((image, own.labels))
    return placed, saved
