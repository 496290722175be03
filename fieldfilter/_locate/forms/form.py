"""What the user says about a form. `template.py` loads and checks it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Form:
    """A printed form, and where on it each field is written.

    `image` is the path or the bytes of a blank or a filled copy, in any format that a scan may
    have. Of a file with several pages, the first is the form. `zones` gives each field's name its
    x, y, width and height in that image's pixels; a choice has such a box for each of its options.

    >>> cause = {"theft": (120, 970, 40, 40), "fire": (1040, 970, 40, 40)}
    >>> claim = Form("claim", "claim.png", zones={"born": (820, 310, 400, 70), "cause": cause})
    """

    name: str
    image: str | os.PathLike[str] | bytes
    zones: Mapping[str, Sequence[float] | Mapping[str, Sequence[float]]] = field(hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "zones", _copied(self.zones))


class FormBox(NamedTuple):
    """A field's zone, or one box of a choice."""

    field: str
    option: str | None
    box: Sequence[float]

    @property
    def name(self) -> str:
        return self.field if self.option is None else f"{self.field}.{self.option}"


def boxes_of(form: Form) -> list[FormBox]:
    """The zones of `form` in their order, a choice's boxes one by one."""
    boxes: list[FormBox] = []
    for name, zone in form.zones.items():
        if isinstance(zone, Mapping):
            boxes += (FormBox(name, option, box) for option, box in zone.items())
        else:
            boxes.append(FormBox(name, None, zone))
    return boxes


def _copied(zones: object) -> object:
    """Dicts and tuples of our own, so that equal forms compare equal."""
    if isinstance(zones, Mapping):
        return {name: _copied(zone) for name, zone in zones.items()}
    return tuple(zones) if isinstance(zones, Iterable) else zones
