"""Read COCO labels, and find and check the scans that they describe."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fieldfilter._datasets.names import ScanIndex
from fieldfilter._datasets.numbers import (
    Number,
    is_one_digit,
    join_digits,
    read_box,
    read_number,
    without_nested_digits,
)
from fieldfilter._datasets.problems import MAX_LABEL_BYTES, raise_problems
from fieldfilter._errors import FieldFilterError
from fieldfilter._files import read_json
from fieldfilter._pages.read import find_scans, page_at

LABELS = "labels.json"
UNLABELLED = "unlabelled"  # an image's key: boxes of ink that may or may not be digits
_USUAL_FOLDERS = "images", "data", "img", "scans", "pages"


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
            f"{source}: several COCO files; name one of {', '.join(map(str, found))}"
        )
    return found[0]


def _mentions_annotations(path: Path) -> bool:
    try:
        return "annotations" in read_json(path, MAX_LABEL_BYTES)
    except (FieldFilterError, TypeError):
        return False


def _read_file(path: Path) -> list[LabelledPage]:
    coco = read_json(path, MAX_LABEL_BYTES)
    problems: list[str] = []
    images, annotations, categories = (
        _objects(coco, key, problems) for key in ("images", "annotations", "categories")
    )
    if not images and not problems:
        problems.append("it lists no images")
    numbers = _numbers_by_image(annotations, categories, problems)

    @cache
    def nearby() -> ScanIndex:
        above = path.absolute().parent.parent
        beside = [above / name for name in _USUAL_FOLDERS if (above / name).is_dir()]
        folders = [above] if path.parent.name == "annotations" else [path.parent, *beside]
        return ScanIndex(str(Path(scan).absolute()) for scan in find_scans(folders))

    pages, seen = [], set()
    for position, image in enumerate(images):
        key, name = _key(image.get("id")), image.get("file_name")
        own = numbers.pop(key, [])
        try:
            if key in seen:
                raise FieldFilterError(f"its id {key} is used twice")
            seen.add(key)
            if not isinstance(name, str) or not name.strip():
                raise FieldFilterError("it has no file_name")
            direct = path.parent / name.replace("\\", "/")
            scan = direct if os.path.isfile(direct) else nearby().find(name)  # noqa: PTH113
            if scan is None:
                raise FieldFilterError("no such file in, under or beside the labels' folder")
            pages.append(_checked_page(scan, image, own))
        except FieldFilterError as error:
            problems.append(f"image {name or position!r}: {error}")
    problems += [f"annotations name image id {key}, which is not listed" for key in numbers]
    raise_problems(path, problems)
    return pages


def _key(value: object) -> str:
    """Tools write one id as 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _objects(coco: Any, key: str, problems: list[str]) -> list[dict[str, Any]]:
    entries = coco.get(key, [] if key == "categories" else None) if isinstance(coco, dict) else None
    if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
        return entries
    problems.append(f"not COCO: {key!r} must be a list of objects")
    return []


def _numbers_by_image(
    annotations: list[dict[str, Any]], categories: list[dict[str, Any]], problems: list[str]
) -> dict[str, list[Number]]:
    names = {_key(category.get("id")): str(category.get("name", "")) for category in categories}
    only_category = len({_key(annotation.get("category_id")) for annotation in annotations}) == 1
    numbers = defaultdict(list)
    for position, annotation in enumerate(annotations):
        category = names.get(_key(annotation.get("category_id")), "").strip()
        try:
            if number := read_number(annotation, category, only_category):
                numbers[_key(annotation.get("image_id"))].append(number)
        except FieldFilterError as error:
            problems.append(f"annotation {annotation.get('id', position)}: {error}")
    pages = {key: without_nested_digits(own) for key, own in numbers.items()}
    single = [is_one_digit(number) for own in pages.values() for number in own if not number.loose]
    box_per_digit = sum(single) > 0.8 * len(single)
    return {key: join_digits(own) for key, own in pages.items()} if box_per_digit else pages


def _checked_page(scan: Path, image: dict[str, Any], numbers: list[Number]) -> LabelledPage:
    index = image.get("page", 0)
    if type(index) is not int or index < 0:
        raise FieldFilterError("its `page` must be a whole number, counted from 0")
    unlabelled = image.get(UNLABELLED) or []
    if not isinstance(unlabelled, list):
        raise FieldFilterError(f"its `{UNLABELLED}` must be a list of boxes")
    numbers = numbers + [Number(read_box({"bbox": box}), None, loose=True) for box in unlabelled]
    page = page_at(scan, index)
    stated = image.get("width"), image.get("height")
    zoom = 1.0
    if all(isinstance(side, int | float) and 1 <= side < 1e9 for side in stated):
        zoom = page.width / image["width"]  # tools often label a reduced copy
        if abs(zoom * image["height"] / page.height - 1) > 0.02:
            raise FieldFilterError(
                f"labelled at {stated[0]} × {stated[1]} pixels, but a viewer shows it at "
                f"{page.width} × {page.height}; was it rotated or cropped since?"
            )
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
    writer = image.get("writer")
    return LabelledPage(scan, index, None if writer in (None, "") else str(writer), tuple(clipped))
