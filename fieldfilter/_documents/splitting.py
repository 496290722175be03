"""Part a file's pages into documents, as they come."""

from collections.abc import Iterable, Iterator

from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.types import Catalogue, Split


def number_pages(
    pages: Iterable[PageRecord], split: Split, catalogue: Catalogue
) -> Iterator[tuple[int | None, PageRecord]]:
    """Each page with its document's number, from 0. A blank separator has None."""
    number, document = 0, list[PageRecord]()
    for page in pages:
        is_separator = split == "blank" and page.is_blank
        is_first = split == "type" and _is_first(page, document, catalogue)
        if document and (is_separator or is_first or len(document) == split):
            number, document = number + 1, []
        if not is_separator:
            document.append(page)
        yield None if is_separator else number, page


def _is_first(page: PageRecord, document: list[PageRecord], catalogue: Catalogue) -> bool:
    """A type's first page is; and so is a letter, after a whole document that takes none."""
    if page.is_blank or page.failure or all(earlier.is_blank for earlier in document):
        return False
    if page.form is not None or not catalogue.letter.name:
        return page.form in catalogue.first_pages
    kind = catalogue.type_of(document)
    return kind.fields is None and set(kind.pages) <= set(catalogue.forms_among(document))


def split_pages(
    pages: Iterable[PageRecord], split: Split, catalogue: Catalogue
) -> Iterator[list[PageRecord]]:
    """Each document's pages, as soon as its last one is known. Separators belong to none.

    A file of nothing but separators is one document, so that no file goes without a trace.
    """
    document: list[PageRecord] = []
    separators = []
    in_hand = None
    for number, page in number_pages(pages, split, catalogue):
        if document and number != in_hand:
            yield document
            document = []
        if number is None:
            separators.append(page)
            continue
        in_hand = number
        document.append(page)
        if len(document) == split:
            yield document
            document = []
    if last := separators if in_hand is None else document:
        yield last
