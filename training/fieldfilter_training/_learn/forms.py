"""From keyed pages to forms: a blank image for each layout that recurs, and its zones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import BadPage
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._locate.forms.printing import block
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._read.cut_outs import is_cut_out
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Box, Progress
from fieldfilter_training._autolabel.document import keyed_values, pages_of_scan
from fieldfilter_training._learn.blank import blank_of, wiped
from fieldfilter_training._learn.extents import zones_of
from fieldfilter_training._learn.handwriting import WrittenLine, added_ink, written_lines
from fieldfilter_training._learn.history import KeyedDocument
from fieldfilter_training._learn.layouts import LEAST_PAGES, LayoutImage, PageId, recurring_layouts
from fieldfilter_training._learn.zones import Copy, Spellings, find_sites
from fieldfilter_training._workers import Workers

_MOST_PAGES = 1000  # among which layouts are sought: time grows with their square
_MOST_COPIES = 24  # of a form that are laid on each other


class FoundForm(NamedTuple):
    image: bytes  # a PNG
    zones: dict[str, Box]
    documents: list[str]  # their keys

    def named(self, name: str) -> Form:
        return Form(name, self.image, self.zones)


class _Laid(NamedTuple):
    darkness: np.ndarray
    values: Mapping[str, list[Spellings]]


def find_forms(
    documents: Sequence[KeyedDocument],
    rules: Sequence[CompiledRule],
    known: KnownForms,
    pool: Pool,
    workers: Workers,
    progress: Progress,
) -> list[FoundForm]:
    """Among the pages that are none of the `known` forms; the commonest first."""
    advance = progress("Sorting pages", len(documents))
    owners: dict[PageId, KeyedDocument] = {}
    with workers.holding(known) as run:
        for document, pages in zip(documents, run(_unknown_pages, documents), strict=True):
            owners |= dict.fromkeys(pages, document)
            advance(1)
    values = {page: _spellings(document, rules) for page, document in owners.items()}
    found = []
    for sheet, pages in recurring_layouts(
        list(owners)[:_MOST_PAGES], pool.detector, workers, progress
    ):
        advance, sample = progress("Finding zones", 1), _sample(pages, values)
        with workers.holding(sheet) as run:
            laid = zip(sample, run(_lay, sample), strict=True)
            copies = [
                _Laid(darkness, values[page]) for page, darkness in laid if darkness is not None
            ]
        editions = list(_editions(copies, pool.recognizer, workers))
        for form, own in zip(editions, _pages_of(editions, pages), strict=True):
            found.append(form._replace(documents=list(dict.fromkeys(owners[p].key for p in own))))
        advance(1)
    return sorted(found, key=lambda form: -len(form.documents))


def _unknown_pages(known: KnownForms, document: KeyedDocument) -> list[PageId]:
    return [
        PageId(document.scan.path, page.index)
        for page in pages_of_scan(document.scan)
        if not (isinstance(page, BadPage) or is_cut_out(page) or known.place(page))
    ]


def _spellings(
    document: KeyedDocument, rules: Sequence[CompiledRule]
) -> dict[str, list[Spellings]]:
    spellings: dict[str, list[Spellings]] = {r.name: [] for r in rules if r.name in document.values}
    for name, _, wanted in keyed_values(document.scan, rules):
        if wanted and name in spellings:
            spellings[name].append(wanted.spellings)
    return spellings


def _editions(
    laid: Sequence[_Laid], recognizer: Recognizer, workers: Workers
) -> Iterator[FoundForm]:
    """Mostly one. None where no field keeps its place, as in letters under one letterhead."""
    if len(laid) < LEAST_PAGES:
        return
    images = [one.darkness for one in laid]
    blank, alphabet = blank_of(images), recognizer.entry.alphabet
    copies, inked = [], np.zeros(blank.shape, np.float32)
    with workers.holding((blank, recognizer)) as run:
        for one, (ink, lines) in zip(laid, run(_read, images), strict=True):
            copies.append(Copy(lines, one.values))
            inked += cv2.dilate(ink, block(15, 15)) / np.float32(len(laid))
    columns = list(dict.fromkeys(name for copy in copies for name in copy.values))
    sites = find_sites(copies, alphabet, columns)
    for name, site in sites.items():
        strays = [copies[place] for place in sorted(site.strays)]
        moved = (
            find_sites(strays, alphabet, [name]).get(name) if len(strays) >= LEAST_PAGES else None
        )
        if moved and len(moved.writing) >= LEAST_PAGES and not moved.window.overlaps(site.window):
            for side in (False, True):
                own = [one for place, one in enumerate(laid) if (place in site.strays) == side]
                yield from _editions(own, recognizer, workers)
            return
    blank = wiped(blank, (site.writing for site in sites.values()), inked)
    form = FoundForm(
        cv2.imencode(".png", 255 - blank)[1].tobytes(), zones_of(sites, blank, inked), []
    )
    if sites and _is_usable(form.named("found")):
        yield form


def _pages_of(editions: Sequence[FoundForm], pages: Sequence[PageId]) -> list[Sequence[PageId]]:
    if len(editions) < 2:
        return [pages] * len(editions)
    known = KnownForms(form.named(str(number)) for number, form in enumerate(editions))
    names = {page: own.form for page in pages if (own := known.place(page.read()))}
    return [[page for page in names if names[page] == form.name] for form in known]


def _sample(
    pages: Sequence[PageId], values: Mapping[PageId, Mapping[str, list[Spellings]]]
) -> list[PageId]:
    """In which each column has its share, however seldom it is filled in."""
    filled: dict[str, int] = {}
    ranks = {}
    for page in pages:
        names = [name for name, own in values[page].items() if own]
        ranks[page] = min((filled.get(name, 0) for name in names), default=len(pages))
        filled |= {name: filled.get(name, 0) + 1 for name in names}
    return sorted(pages, key=ranks.__getitem__)[:_MOST_COPIES]


def _lay(sheet: LayoutImage, page: PageId) -> np.ndarray | None:
    return sheet.lay(page.read())


def _read(
    shared: tuple[np.ndarray, Recognizer], darkness: np.ndarray
) -> tuple[np.ndarray, list[WrittenLine]]:
    ink = added_ink(darkness, shared[0])
    return ink, written_lines(darkness, ink, shared[1])


def _is_usable(form: Form) -> bool:
    """Too little may be printed on it to know it by."""
    try:
        KnownForms([form])
    except FieldFilterError:
        return False
    return True
