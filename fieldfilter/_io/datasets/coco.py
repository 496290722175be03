"""Read COCO labels, and find and check the scans that they describe."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.datasets.digits import is_one_digit, join_digits, without_nested_digits
from fieldfilter._io.datasets.names import USUAL_FOLDERS, ScanIndex
from fieldfilter._io.datasets.numbers import Number, read_box, read_number
from fieldfilter._io.datasets.problems import MAX_LABEL_BYTES, raise_problems
from fieldfilter._io.datasets.schema import Annotation, File, Image, checked
from fieldfilter._io.files import decode_text, read_json
from fieldfilter._io.pages.metadata import is_stored_sideways
from fieldfilter._io.pages.read import find_scans, page_at
from fieldfilter._types import Page

log = logging.getLogger("fieldfilter")

LABELS = "labels.json"
UNLABELLED = "unlabelled"  # an image's key: boxes of ink that may or may not be digits
NO_TEXT = (
    "no box has a text (Label Studio leaves transcriptions out of its COCO export); "
    "put the values in a table with a column `image`, and give that with --truth"
)
_BOX_PER_DIGIT = 0.8  # the share of single digits over which boxes are joined into numbers
_SAME_SHAPE = 0.02  # how far a reduced copy's proportions may be off


@dataclass(frozen=True)
class LabelledPage:
    path: Path
    index: int
    writer: str | None
    numbers: tuple[Number, ...]


def read_coco(sources: Iterable[str | os.PathLike[str]]) -> list[LabelledPage]:
    """The pages of some COCO files or folders. Raises once, with every problem of every file."""
    pages, failures = [], []
    for source in sources:
        try:
            pages += _read_file(_find_labels(Path(source)))
        except FieldFilterError as error:
            failures.append(str(error))
    if failures:
        raise FieldFilterError("\n".join(failures))
    return pages


def _find_labels(source: Path) -> Path:
    if not source.is_dir():
        return source
    if (source / LABELS).exists():
        return source / LABELS
    found = sorted([*source.glob("[!.]*.[jJ][sS][oO][nN]"), *source.glob("annotations/[!.]*.json")])
    if len(found) > 1:
        found = [path for path in found if _mentions_annotations(path)]
    if not found:
        raise FieldFilterError(
            f"{source}: no COCO file here; name the file, or give keyed values with --truth"
        )
    if len(found) > 1:
        raise FieldFilterError(
            f"{source}: several COCO files, such as a CVAT project has for its subsets; "
            f"in place of the folder, name one or more of {', '.join(map(str, found))}"
        )
    return found[0]


def _mentions_annotations(path: Path) -> bool:
    try:
        return "annotations" in read_json(path, MAX_LABEL_BYTES, decode_text)
    except (FieldFilterError, TypeError):
        return False


def _read_file(path: Path) -> list[LabelledPage]:
    content = read_json(path, MAX_LABEL_BYTES, decode_text)
    try:
        coco = checked(content, File)
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None
    problems = [] if coco.images else ["it lists no images"]
    numbers = _numbers_by_image(coco, problems)
    entries = _finished(path, coco, problems)
    names = [name for entry in entries if isinstance(name := entry.get("file_name"), str)]
    scans = _find_images(path, names)

    pages, seen = [], set()
    for position, entry in enumerate(entries):
        key = _key(entry.get("id"))
        on_page = numbers.pop(key, [])
        try:
            if key in seen:
                raise FieldFilterError(f"its id {key} is used twice")
            seen.add(key)
            image = checked(entry, Image)
            scan = scans.get(image.file_name)
            if not isinstance(scan, Path):
                raise scan or FieldFilterError(
                    "no such file in, under or beside the labels' folder"
                )
            pages.append(_checked_page(scan, image, on_page, coco.is_label_studios))
        except FieldFilterError as error:
            problems.append(f"image {entry.get('file_name') or position!r}: {error}")
    problems += [f"annotations name image id {key}, which is not listed" for key in numbers]
    raise_problems(path, problems)
    return pages


def _finished(path: Path, coco: File, problems: list[str]) -> list[dict[str, Any]]:
    """Label Studio lists a task that nobody has done just as one whose page has no numbers."""
    if not coco.is_label_studios:
        return coco.images
    annotated = {_key(annotation.get("image_id")) for annotation in coco.annotations}
    finished = [entry for entry in coco.images if _key(entry.get("id")) in annotated]
    if coco.images and not finished:
        problems.append("no task has a box; finish some, and export again")
    elif left_out := len(coco.images) - len(finished):
        log.warning(
            "%s: %d image(s) without a box are left out, since Label Studio lists unfinished "
            "tasks too; if they truly have no numbers, delete the file's `info` to keep them",
            path,
            left_out,
        )
    return finished


def _find_images(path: Path, names: list[str]) -> dict[str, Path | FieldFilterError]:
    above = path.absolute().parent.parent
    homes, other_subsets = [path.parent], []
    if path.parent.name == "annotations":
        # CVAT keeps the images of instances_Train.json in images/Train.
        subsets = {
            labels.name: above / "images" / labels.stem.partition("_")[2]
            for labels in path.parent.glob("*_?*.json")
        }
        homes += filter(None, [subsets.get(path.name)])
        other_subsets = [folder for folder in subsets.values() if folder not in homes]
        folders = [above]
    else:
        folders = [
            path.parent,
            *(above / name for name in USUAL_FOLDERS if (above / name).is_dir()),
        ]
    found: dict[str, Path | FieldFilterError] = {
        name: scan
        for home in reversed(homes)
        for name in names
        if os.path.isfile(scan := home / name.replace("\\", "/"))  # noqa: PTH113 (never raises)
    }
    if len(found) == len(set(names)):
        return found
    scans = [str(Path(scan).absolute()) for scan in find_scans(folders, skip=other_subsets)]
    roots = [*homes, *folders, *(folder / name for folder in folders for name in USUAL_FOLDERS)]
    return ScanIndex(scans, roots).match(names) | found


def _key(value: object) -> str:
    """Tools write one id as 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _numbers_by_image(coco: File, problems: list[str]) -> dict[str, list[Number]]:
    annotations = coco.annotations
    names = {_key(entry.get("id")): str(entry.get("name", "")) for entry in coco.categories}
    only_category = len({_key(annotation.get("category_id")) for annotation in annotations}) == 1
    numbers = defaultdict(list)
    for position, annotation in enumerate(annotations):
        category = names.get(_key(annotation.get("category_id")), "").strip()
        try:
            if number := read_number(annotation, category, only_category):
                numbers[_key(annotation.get("image_id"))].append(number)
        except FieldFilterError as error:
            problems.append(f"annotation {annotation.get('id', position)}: {error}")
    pages = {key: without_nested_digits(on_page) for key, on_page in numbers.items()}
    single = [is_one_digit(number) for number in chain(*pages.values()) if not number.loose]
    if sum(single) > _BOX_PER_DIGIT * len(single):
        return {key: join_digits(on_page) for key, on_page in pages.items()}
    return pages


def _zoom(scan: Path, image: Image, page: Page, by_label_studio: bool) -> float:
    """The page's pixels to one of the labels'. Tools often label a reduced copy."""
    width, height = image.width, image.height
    if not all(isinstance(side, int | float) and 1 <= side < 1e9 for side in (width, height)):
        return 1.0

    def fits(width: float, height: float) -> bool:
        return abs(page.width / width * height / page.height - 1) <= _SAME_SHAPE

    if fits(width, height):
        return page.width / width
    remedy = "was it rotated or cropped since?"
    if fits(height, width) and is_stored_sideways(scan):
        if by_label_studio:  # it states the stored size, though its boxes are on the upright photo
            return page.width / height
        remedy = (
            "the tool has ignored the photo's EXIF rotation; if it showed the photo upright, swap "
            "`width` and `height`, and if not, remove the photo's orientation tag"
        )
    raise FieldFilterError(
        f"labelled at {width} × {height} pixels, but a viewer shows it at "
        f"{page.width} × {page.height}; {remedy}"
    )


def _checked_page(
    scan: Path, image: Image, numbers: list[Number], by_label_studio: bool
) -> LabelledPage:
    unlabelled = (read_box(Annotation(list(box))) for box in image.unlabelled or ())
    numbers = numbers + [Number(box, None, loose=True) for box in unlabelled]
    page = page_at(scan, image.page)
    zoom = _zoom(scan, image, page, by_label_studio)
    clipped, outside = [], []
    for number in numbers:
        x, y, width, height = (zoom * value for value in number.box)
        right, bottom = min(x + width, page.width), min(y + height, page.height)
        x, y = max(x, 0), max(y, 0)
        if right <= x or bottom <= y:
            outside.append(list(number.box))
        clipped.append(number._replace(box=(x, y, right - x, bottom - y)))
    if outside:
        raise FieldFilterError(f"boxes wholly outside the page: {outside}")
    writer = None if image.writer in (None, "") else str(image.writer)
    return LabelledPage(scan, image.page, writer, tuple(clipped))
