"""The fields that a user asks for, as a callable on a filter result; and its pipeline."""

from collections.abc import Iterable

from fieldfilter._decode.page import PageReader
from fieldfilter._documents.types import check_types
from fieldfilter._errors import UsageError
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._locate.work import work_of
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._read import rapid
from fieldfilter._rules.advice import warn_of_indistinguishable
from fieldfilter._rules.compiled import Fields, parse_fields
from fieldfilter._types import Field, FilterResult, Reader, UserPipeline


class Extractor:
    """Turns a filter result into fields.

    `fields` holds `FieldRule`s, built-in names (`zip`, `phone`, `customer_code`; by default all
    three) and `NAME=PATTERN`s. `reader` maps a list of regions to one `Reading` each, and takes
    the place of the pool's recognizer. `second_opinion` asks RapidOCR, from the `ocr` extra, about
    doubtful values. On a page that is one of the `forms`, each field is read in its zone; what is
    read on any other page is then not accepted.

    >>> result = FieldFilter.load().filter("samples/letter-1.png")  # doctest: +SKIP
    >>> [field.value for field in Extractor(["zip"])(result)]  # doctest: +SKIP
    ['70472']
    """

    def __init__(
        self,
        fields: Fields | None = None,
        reader: Reader | None = None,
        *,
        second_opinion: bool = False,
        forms: Iterable[Form] = (),
    ) -> None:
        self._reader = page_reader(fields, reader, second_opinion)
        self._forms = forms if isinstance(forms, KnownForms) else KnownForms(forms)
        check_types((), [rule.rule for rule in self._reader.rules], self._forms)
        if not self._forms:
            warn_of_indistinguishable(self._reader.rules)

    def __call__(self, result: FilterResult) -> list[Field]:
        work = work_of(result)
        pipeline = work.once(self, lambda: Pipeline(work.pool, self._reader, self._forms))
        reading = pipeline.read(work, result.member, result).reading
        return pipeline.bare_fields(reading, pipeline.thresholds)


def page_reader(fields: Fields | None, reader: Reader | None, second_opinion: bool) -> PageReader:
    """A reader of `fields`, once they are compiled and the rest is checked."""
    rules = parse_fields(fields)
    if second_opinion and reader is not None:
        raise UsageError("a second opinion is on the pool's recognizer; leave out the reader")
    if second_opinion:
        rapid.model_path()  # a missing extra is reported now, and not once per page
    return PageReader(rules, reader, second_opinion)


def as_pipeline(
    pool: Pool, given: UserPipeline | None = None, fields: Fields | None = None
) -> Pipeline:
    """The pipeline of an `Extractor`, of a user's own callable, or of None for `fields` alone.

    A callable's values are judged by `fields`. A subclass of `Extractor` may do anything in its
    call, so it counts as one.
    """
    if given is None:
        given = Extractor(fields)
    if type(given) is Extractor:
        return Pipeline(pool, given._reader, given._forms)
    rules = given._reader.rules if isinstance(given, Extractor) else ()
    return Pipeline(
        pool, PageReader(parse_fields(fields) if fields else rules, None, False), custom=given
    )
