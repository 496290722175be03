"""Part a file's pages into documents, as they come."""

from collections.abc import Iterable, Iterator

from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.types import Catalogue, Split


def split_pages(
    pages: Iterable[PageRecord], split: Split, catalogue: Catalogue
) -> Iterator[list[PageRecord]]:
    """Each document's pages, as soon as its last one is known. Separators belong to none.

    A file of nothing but separators is one document, so that no file goes without a trace.
    """
    document, separators, has_document = list[PageRecord](), list[PageRecord](), False
    for page in pages:
        is_separator = split == "blank" and page.is_blank
        is_first = split == "type" and _is_first(page, document, catalogue)
        if document and (is_separator or is_first):
            yield document
            document = []
        (separators if is_separator else document).append(page)
        has_document |= not is_separator
        if len(document) == split:
            yield document
            document = []
    if last := document if has_document else separators:
        yield last


def _is_first(page: PageRecord, document: list[PageRecord], catalogue: Catalogue) -> bool:
    """A type's first page is; and so is a letter, after a whole document that takes none."""
    if page.is_blank or page.failure or all(earlier.is_blank for earlier in document):
        return False
    forms = catalogue.forms_among(document)
    if page.form is not None or not catalogue.letter.name:
        # One type's first page may be a later page of another.
        longer = (*forms, page.form)
        goes_on = forms and any(kind.pages[: len(longer)] == longer for kind in catalogue.types)
        return not goes_on and any(kind.pages[:1] == (page.form,) for kind in catalogue.types)
    kind = catalogue.type_of(document)
    return kind.fields is None and set(kind.pages) <= set(forms)
