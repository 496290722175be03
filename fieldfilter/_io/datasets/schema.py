"""The parts of a COCO file that are read. What a tool adds beside them is ignored."""

import re
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct

from fieldfilter._errors import FieldFilterError

NEEDS_SHAPE = "needs a bbox [x, y, width, height] or a polygon"

# A description is what the user is told when the key is missing or its value is wrong.
Bbox = tuple[float, float, float, float]
_Objects = Annotated[
    list[dict[str, Any]], Meta(description="not COCO: {} must be a list of objects")
]


class File(Struct):
    """Its entries are checked one by one, so that every problem is found at once."""

    images: _Objects
    annotations: _Objects
    categories: _Objects = []
    info: Any = None

    @property
    def is_label_studios(self) -> bool:
        return isinstance(self.info, dict) and self.info.get("contributor") == "Label Studio"


class Image(Struct):
    file_name: Annotated[str, Meta(pattern=r"\S", description="it has no {}")]
    page: Annotated[
        int, Meta(ge=0, description="its {} must be a whole number, counted from 0")
    ] = 0
    unlabelled: Annotated[list[Bbox] | None, Meta(description="its {} must be a list of boxes")] = (
        None
    )
    width: Any = None  # tools write null, 0 or "" for a size that they do not know
    height: Any = None
    writer: Any = None


class Annotation(Struct):
    bbox: Annotated[list[float | None] | str | None, Meta(description=NEEDS_SHAPE)] = None
    segmentation: Any = None  # looked at only where there is no bbox
    iscrowd: Any = 0
    attributes: Any = None

    def attribute(self, name: str) -> Any:
        return self.attributes.get(name) if isinstance(self.attributes, dict) else None


Part = TypeVar("Part", File, Image, Annotation)


def checked(entry: Any, part: type[Part]) -> Part:
    try:
        return msgspec.convert(entry, part, strict=False)
    except msgspec.ValidationError as error:
        key = re.search(r"(?:at `\$\.|required field `)(\w+)", str(error))
        if not key:
            raise FieldFilterError(
                "not COCO, which is an object with `images` and `annotations`; export it as COCO"
            ) from None
        meta = get_args(get_type_hints(part, include_extras=True)[key[1]])[-1]
        raise FieldFilterError(meta.description.format(f"`{key[1]}`")) from None
