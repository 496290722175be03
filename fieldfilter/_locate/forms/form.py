"""What the user says about a form. `template.py` loads and checks it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Form:
    """A printed form, and where on it each field is written.

    `image` is the path or the bytes of a blank or a filled copy, in any format that a scan may
    have. Of a file with several pages, the first is the form. `zones` gives each field's name its
    x, y, width and height in that image's pixels.

    >>> reply = Form("reply", "forms/reply.png", zones={"born": (820, 310, 400, 70)})
    """

    name: str
    image: str | os.PathLike[str] | bytes
    zones: Mapping[str, Sequence[float]] = field(hash=False)

    def __post_init__(self) -> None:
        if isinstance(self.zones, Mapping):
            own = {k: tuple(v) if isinstance(v, Iterable) else v for k, v in self.zones.items()}
            object.__setattr__(self, "zones", own)
