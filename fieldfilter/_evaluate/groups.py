"""Which rated pages are copies, which make a document, and whose errors go together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.splitting import split_pages
from fieldfilter._documents.types import Split
from fieldfilter._evaluate.trial import Tally

_LONGEST_LETTER = 10  # pages; a longer file that nothing splits is taken for a scanner's batch


class RatedFile(NamedTuple):
    """Pages that are split into documents together."""

    records: list[PageRecord]  # one member's
    tallies: dict[int, int]  # for each rated page's index, the place of its tally
    split: Split


def originals(tallies: Sequence[Tally]) -> list[int]:
    """The tallies' places, less those of copies. The last copy stands: it may be a correction."""
    last = {
        (tuple(record.digest for record in tally.records[0]), frozenset(tally.names)): place
        for place, tally in enumerate(tallies)
    }
    return sorted(last.values())


def rated_files(tallies: Sequence[Tally], member: int) -> Iterator[RatedFile]:
    """A file's pages that were labelled one by one come together again."""
    by_file = defaultdict(list)
    for place, item in enumerate(tally.item for tally in tallies):
        by_file[item.path if item and item.index is not None else place].append(place)
    for places in by_file.values():
        records = [record for place in places for record in tallies[place].records[member]]
        owners = {record.index: place for place in places for record in tallies[place].records[0]}
        first = tallies[places[0]]
        if first.item and first.item.index is not None:
            # A page with no label keeps its place, and may well be the separator.
            rated, blank = {record.index: record for record in records}, first.split == "blank"
            records = [
                rated.get(index, PageRecord(index, is_blank=blank))
                for index in range(max(rated) + 1)
            ]
        yield RatedFile(records, owners, first.split)


def page_groups(tallies: Sequence[Tally]) -> list[dict[int, int]]:
    """For each tally, the group of each page, by its index: its writer, or else its document."""
    keys: dict[tuple[int, int], object] = {}
    for number, file in enumerate(rated_files(tallies, 0)):
        is_batch = file.split is None and len(file.records) > _LONGEST_LETTER
        for pages in split_pages(
            file.records, 1 if is_batch else file.split, tallies[0].pipeline.collator.catalogue
        ):
            for index in {page.index for page in pages} & file.tallies.keys():
                keys[file.tallies[index], index] = number, pages[0].index
    numbers: dict[object, int] = {}

    def group(place: int, index: int) -> int:
        item = tallies[place].item
        key = (item and item.writer) or keys.get((place, index), (place, index, "separator"))
        return numbers.setdefault(key, len(numbers))

    return [
        {record.index: group(place, record.index) for record in tally.records[0]}
        for place, tally in enumerate(tallies)
    ]
