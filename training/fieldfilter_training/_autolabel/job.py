"""`label`: the job's placing of keyed values alone, written as pages with COCO labels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fieldfilter._documents.types import check_types
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._extractor import page_reader
from fieldfilter._io.datasets.coco import LABELS, UNLABELLED
from fieldfilter._io.files import unique_stems
from fieldfilter._io.pages.read import find_scans, page_at
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import rights_of
from fieldfilter._rules.compiled import Fields, parse_fields
from fieldfilter._types import Progress, Reader
from fieldfilter_training._autolabel import folder
from fieldfilter_training._autolabel.document import Label, PlacedDocument, Placer
from fieldfilter_training._job.split import Sample, keyed_sample
from fieldfilter_training._workers import LocalWorkers, each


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
    rules, known = None if fields is None else parse_fields(fields), KnownForms(forms)
    # A bad form, or a reader that cannot be had, is reported now and not once per page.
    check_types((), [rule.rule for rule in page_reader(rules, reader, False).rules], known)
    placer = Placer(pool, {rule.name: rule for rule in rules or ()}, known, reader)
    workers = LocalWorkers(1 if reader else jobs)  # a user's reader need not be safe on threads
    folder.check_folder(out, paths)
    keyed = read_keyed(table, find_scans(paths, skip=[out]), rules, paths)
    samples = [keyed_sample(scan, keyed.fields) for scan in keyed.scans]
    tasks = zip(samples, unique_stems(sample.path for sample in samples), strict=True)
    labelled = each(workers, progress("Scans", len(samples)), _label_scan, (placer, out), tasks)
    pages, unplaced, total = [], [], 0
    errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
    for scan, (placed, saved) in zip(keyed.scans, labelled, strict=True):
        page = "" if scan.index is None else str(scan.index)
        unplaced += [(str(scan.path), page, *entry) for entry in placed.unplaced]
        pages += saved
        errors += placed.errors
        total += placed.keyed
    folder.write_unplaced(out, unplaced, rights_of(table))
    if pages:
        folder.write_labels(out, pages, rights_of(table))
    else:
        errors.append(f"no value could be placed, so {out / LABELS} was not written")
    return Labelled(len(pages), total, total - len(unplaced), errors)


def _label_scan(
    shared: tuple[Placer, Path], task: tuple[Sample, str]
) -> tuple[PlacedDocument, list[tuple[dict[str, Any], list[Label]]]]:
    (placer, out), (sample, stem) = shared, task
    placed, saved, path = placer.place(sample), [], Path(sample.path)
    for labelled in placed.pages:
        page = page_at(path, labelled.index)
        part = f", page {sample.pages[0]}" if sample.pages else ""  # a batch has many writers
        image = {
            "file_name": folder.save_page(page, path, stem, out),
            "width": page.width,
            "height": page.height,
            "writer": sample.writer or "/".join(path.parts[-2:]) + part,
            UNLABELLED: labelled.unsure,
        }
        saved.append((image, labelled.labels))
    return placed, saved
