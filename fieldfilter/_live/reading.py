"""Read a source's documents with what is active."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain

from fieldfilter._documents.collation import collate, record_page
from fieldfilter._documents.document import Document, PageRecord
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.pages.read import BadPage, PageLike, as_page, each_page, is_source
from fieldfilter._live.active import Active
from fieldfilter._types import Field, Page


def read_documents(
    active: Active, source: PageLike, count: Callable[[Active, Sequence[Field]], None]
) -> Generator[Document, None, None]:
    """`count` is told of each page's fields."""

    def record(page: Page | BadPage) -> PageRecord:
        if isinstance(page, BadPage):
            return PageRecord(page.index, failure=page.cause)
        try:
            result = active.filter(page, for_reading=True)
        except FieldFilterError as error:
            return PageRecord(page.index, failure=cause_of(error, page))
        reading = active.read_page(result)
        count(active, reading.fields)
        return record_page(page, reading, active.documents)

    with closing(_pages(source)) as pages:
        name, all_pages = _if_any_is_readable(pages)
        yield from collate(name, map(record, all_pages), active.rules, active.documents)


def cause_of(error: Exception, page: Page) -> str:
    """Less the page's name, which `Active.filter` puts before it."""
    return describe(error).removeprefix(str(BadPage(page.source, page.index, "")))


def _pages(source: PageLike) -> Generator[Page | BadPage, None, None]:
    if is_source(source):
        yield from each_page(source)
    else:
        yield as_page(source)


def _if_any_is_readable(
    pages: Iterator[Page | BadPage],
) -> tuple[str | None, Iterator[Page | BadPage]]:
    """The source's name, and the same pages."""
    seen = []
    for page in pages:
        seen.append(page)
        if isinstance(page, Page):
            return page.source, chain(seen, pages)
    raise FieldFilterError(str(seen[0]))
