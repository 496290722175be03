"""What is active: a pipeline, its member and the thresholds, swapped as one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from fieldfilter._config.config import Config
from fieldfilter._documents.document import Document, PageRecord
from fieldfilter._documents.verdict import MIN_CONFIDENCE, Thresholds, verdict
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.rating import Rating
from fieldfilter._evaluate.thresholds import untested_threshold
from fieldfilter._io.pages.read import BadPage, PageLike, as_page, each_page, is_source
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline, ReadPage
from fieldfilter._pool.manifest import digest
from fieldfilter._pool.pool import Pool
from fieldfilter._types import Field, FilterResult, Page, PageReading


@dataclass(frozen=True, eq=False)
class Active:
    """Replaced as a whole, so that a page never sees half of a swap."""

    config: Config
    pipeline: Pipeline
    member: str
    reason: str
    thresholds: Thresholds
    checksums: Mapping[Path, str]  # of the config's files, as they were loaded
    window: tuple[Rating, ...] = ()  # the latest documents of the [context] and of feedback
    figures: Mapping[str, float] = field(default_factory=dict)  # that feedback has for `reason`
    served: Counter[bool] = field(default_factory=Counter)  # fields, by whether they were accepted

    @property
    def pool(self) -> Pool:
        return self.pipeline.pool

    @property
    def default_threshold(self) -> float:
        """Of the fields that a user's pipeline gives, and that have none in `thresholds`."""
        max_error = self.config.policy.max_error
        return untested_threshold(max_error) if max_error else MIN_CONFIDENCE

    @property
    def declared(self) -> object:
        """What says how a page is read, less the thresholds and the lists' contents."""
        pipeline, images = self.pipeline, [self.checksums[path] for path in self.config.images]
        rules = [replace(rule.rule, min_confidence=None) for rule in pipeline.rules]
        types = pipeline.settings.types
        return rules, list(pipeline.forms), images, types, pipeline.reader.second_opinion

    def rates_as(self, other: "Active") -> bool:
        """Whether a page's ratings mean the same under both. A list's upkeep hardly moves them."""
        return (self.pool.fingerprint, self.declared) == (other.pool.fingerprint, other.declared)

    def filter(self, page: Page) -> FilterResult:
        with _naming(page):
            return PageWork(self.pool, page).result(self.member)

    def extract(self, page: Page) -> list[Field]:
        with _naming(page):
            return self.bare_fields(self.read_page(page).reading)

    def read_page(self, page: Page) -> ReadPage:
        read = self.pipeline.read(PageWork(self.pool, page), self.member)
        self.served.update([found.accepted for found in self.bare_fields(read.reading)])
        return read

    def bare_fields(self, reading: PageReading) -> list[Field]:
        return self.pipeline.bare_fields(reading, self.thresholds, self.default_threshold)

    def read(self, source: PageLike) -> Iterator[Document]:
        """The documents in `source`. Raises if none of its pages can be decoded."""
        pages = each_page(source) if is_source(source) else (as_page(p) for p in [source])
        with closing(pages):
            name, all_pages = _if_any_is_readable(pages)
            yield from self.documents(map(self._record, all_pages), name)

    def _record(self, page: Page | BadPage) -> PageRecord:
        if isinstance(page, BadPage):
            return PageRecord(page.index, failure=page.cause)
        try:
            return self.read_page(page).record
        except FieldFilterError as error:
            return PageRecord(page.index, failure=str(error))

    def documents(self, records: Iterable[PageRecord], source: str | None) -> Iterator[Document]:
        """One file's documents with their verdicts, each as soon as its end is known."""
        config = self.config.digest and digest([self.config.digest, *self.checksums.values()])
        for draft in self.pipeline.collator.drafts(records):
            document = verdict(draft, self.thresholds, source, default=self.default_threshold)
            yield replace(document, pool=self.pool.fingerprint, config=config)


@contextmanager
def _naming(page: Page) -> Iterator[None]:
    try:
        yield
    except FieldFilterError as error:
        if page.source is None:
            raise
        raise FieldFilterError(str(BadPage(page.source, page.index, str(error)))) from error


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
