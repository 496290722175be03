"""What an operator keyed for a document, checked and waiting to be rated."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import PageLike, as_page, is_source, read_pages
from fieldfilter._rules.format import strip_separators
from fieldfilter._types import FilterResult, Page

KeyedValues = Mapping[str, str | Iterable[str] | None]
PagesLike = PageLike | FilterResult | Iterable[PageLike | FilterResult]

FED_BACK = Path()  # stands for the file, in the ratings of feedback
_MAX_WAITING_BYTES = 2**29


class Feedback(NamedTuple):
    pages: Sequence[Page]
    values: Mapping[str, Sequence[str]]  # for each field that the operator looked for

    @property
    def size(self) -> int:
        return sum(page.image.nbytes for page in self.pages)


def feedback_of(document: PagesLike, truth: KeyedValues) -> Feedback:
    values: dict[str, list[str]] = {}
    try:
        for name, given in truth.items():
            texts = [given] if isinstance(given, str) else () if given is None else given
            values.setdefault(name.strip(), []).extend(
                text for text in texts if strip_separators(text)
            )
    except (AttributeError, TypeError):
        raise FieldFilterError(
            'truth must map field names to text, as in {"zip": ["01234"]}: '
            "numbers would lose their leading zeros"
        ) from None
    pages: list[Page] = []
    size = 0
    for page in _pages(document):
        size += page.image.nbytes
        if pages and size > _MAX_WAITING_BYTES:
            raise FieldFilterError(
                f"the document has over {_MAX_WAITING_BYTES // 2**20} MB of pixels; "
                "hand it over page by page"
            )
        pages.append(page)
    if not pages:
        raise FieldFilterError("the document has no pages")
    return Feedback(pages, values)


def _pages(document: PagesLike) -> Iterator[Page]:
    if is_source(document):
        yield from read_pages(document)
        return
    for page in document if isinstance(document, Sequence | Iterator) else [document]:
        yield page.page if isinstance(page, FilterResult) else as_page(page)  # type: ignore[arg-type]


def enqueue(waiting: deque[Feedback], keyed: Feedback) -> int:
    """Add a document to those that wait to be rated. Returns how many old ones had to go."""
    waiting.append(keyed)
    size, dropped = sum(document.size for document in waiting), 0
    while len(waiting) > 2 and size > _MAX_WAITING_BYTES:
        size -= waiting[1].size  # the first is being rated
        del waiting[1]
        dropped += 1
    return dropped
