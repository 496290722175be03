"""A scan that is only one field, such as a cell cut out of a table, is its own zone."""

from fieldfilter._locate.forms.features import corners_of
from fieldfilter._types import Page, Zone

_MAX_HEIGHT = 400  # pixels: a box of 17 mm at 600 dpi
_ASPECTS = 0.4, 16  # any longer, it is a line of text, with other numbers in it


def is_cut_out(page: Page) -> bool:
    """Whether `page` has the size of one field. Only reading it can tell that it holds no more."""
    height = page.height * page.pixel_aspect
    return height <= _MAX_HEIGHT and _ASPECTS[0] <= page.width / height <= _ASPECTS[1]


def whole_page_zone(page: Page, field: str = "") -> Zone:
    return Zone(field, corners_of(0, 0, page.width, page.height) + 0.5)
