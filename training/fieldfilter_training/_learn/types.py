"""The types of document, from the order of their pages; and which fields each must have."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

from fieldfilter._config.config import Config
from fieldfilter._documents.types import DocumentType
from fieldfilter_training._autolabel.document import PlacedDocument
from fieldfilter_training._job.split import Sample

Placements = Sequence[tuple[Sample, PlacedDocument]]

ALWAYS, MIN_DOCUMENTS = 0.98, 5
_MIN_ON_A_FORM = 20  # documents that have a value, before a form requires it
_MIN_OF_A_TYPE, _USUAL = 3, 0.25  # documents; and their share of those with the same first page


def always_filled(samples: Sequence[Sample], name: str, min_count: int = MIN_DOCUMENTS) -> bool:
    cells = [sample.values[name] for sample in samples if name in sample.values]
    return sum(map(bool, cells)) >= max(ALWAYS * len(cells), min_count)


def find_types(
    config: Config, placements: Placements, optional: Collection[str]
) -> tuple[DocumentType, ...]:
    """The config's types, and one for each usual order of forms that none of them has.

    A type also requires each field that is keyed for it and read nowhere on it, which sends its
    documents to review. Otherwise it requires none of the `optional` ones.
    """
    by_pages = defaultdict(list)
    for sample, placed in placements:
        if placed.forms and not placed.errors:
            by_pages[tuple(filter(None, placed.forms))].append((sample, placed))
    types = {kind.pages: kind for kind in config.documents.types}
    names = [rule.name for rule in config.fields or ()]
    in_text = [rule.name for rule in config.fields or () if rule.kind != "choice"]
    for pages in _new_orders(by_pages, types.keys()):
        teaching = [pair for pair in by_pages[pages] if not pair[0].held_out]
        samples = [sample for sample, _ in teaching]
        # A zone is seen to be empty, but a choice may have a box that nobody has marked yet.
        needed = dict.fromkeys(in_text, _MIN_ON_A_FORM if pages else MIN_DOCUMENTS)
        filled = [name for name in names if always_filled(samples, name, needed.get(name, 1))]
        required = [name for name in filled if name not in optional]
        sought = None
        if not pages:
            sought = tuple(name for name in in_text if any(s.values.get(name) for s in samples))
        elif sum(None in placed.forms for _, placed in teaching) > _USUAL * len(teaching):
            letters = (page for _, placed in teaching for page in placed.pages if not page.in_zones)
            placed_there = {label.name for page in letters for label in page.labels}
            sought = tuple(name for name in in_text if name in placed_there)
        name = pages[0] if len(pages) == 1 else "letter"
        taken = {kind.name for kind in types.values()}
        if len(pages) > 1 or name in taken:
            name = next(name for number in count(1) if (name := f"type_{number}") not in taken)
        types[pages] = DocumentType(name, pages, sought, tuple(required))
    for pages, kind in types.items():
        samples = [sample for sample, _ in by_pages[pages]]
        keyed = Counter(name for sample in samples for name in names if sample.values.get(name))
        missed = [n for n in unread(config, kind, names) if keyed[n] > (1 - ALWAYS) * len(samples)]
        types[pages] = replace(kind, required=tuple(dict.fromkeys([*kind.required, *missed])))
    return tuple(types.values())


def unread(config: Config, kind: DocumentType, names: Sequence[str]) -> list[str]:
    """Those of `names` that a type's forms have no zone for, and that it does not seek either."""
    zoned = {name for form in config.forms if form.name in kind.pages for name in form.zones}
    return [name for name in names if kind.pages and name not in {*zoned, *(kind.fields or ())}]


def _new_orders(
    by_pages: dict[tuple[str, ...], list[tuple[Sample, PlacedDocument]]],
    declared: Collection[tuple[str, ...]],
) -> Iterator[tuple[str, ...]]:
    """A rarer order has lost a page. A few pages that are no form may be forms that were missed."""
    taught = {
        pages: [sample for sample, _ in documents if not sample.held_out]
        for pages, documents in by_pages.items()
    }
    used = {form for pages in declared for form in pages}
    letters = sum(any(sample.values.values()) for sample in taught.get((), ()))
    if () not in declared and letters >= MIN_DOCUMENTS:
        yield ()
    new = set(used)
    for pages in sorted(filter(None, taught), key=lambda pages: (-len(taught[pages]), pages)):
        rivals = sum(len(taught[order]) for order in taught if order[:1] == pages[:1])
        is_usual = len(taught[pages]) >= max(_MIN_OF_A_TYPE, _USUAL * rivals)
        is_alone = len(pages) == 1 and pages[0] not in new
        if (is_usual or is_alone) and len(set(pages)) == len(pages) and not used.issuperset(pages):
            new.update(pages)
            yield pages
