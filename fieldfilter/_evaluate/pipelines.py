"""Give a pipeline other rules or thresholds, be it an `Extractor` or a user's own callable."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeGuard

from fieldfilter._decode import extractor
from fieldfilter._decode.extractor import Extractor, with_rules
from fieldfilter._decode.thresholds import accepts
from fieldfilter._errors import FieldFilterError
from fieldfilter._io.tables import column_key
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Box, Field, FilterResult, PageReading, Pipeline

Thresholds = Mapping[str, float]  # each field's `min_confidence`, by name


def is_stock(pipeline: Pipeline | None) -> TypeGuard[Extractor]:
    """A subclass may do anything in its call, so it counts as a user's own."""
    return type(pipeline) is Extractor


def rules_of(pipeline: Pipeline | None) -> tuple[CompiledRule, ...]:
    return extractor.rules_of(pipeline) if isinstance(pipeline, Extractor) else ()


def thresholds_of(rules: Iterable[FieldRule]) -> dict[str, float]:
    return {rule.name: rule.min_confidence for rule in rules if rule.min_confidence is not None}


def with_thresholds(
    pipeline: Pipeline, thresholds: Thresholds, others: float | None = None
) -> Pipeline:
    """`others` is for the fields that are not named; with None, those stay as they are."""
    if not thresholds and others is None:
        return pipeline
    if not is_stock(pipeline):
        return _Thresholded(pipeline, thresholds, others)
    wanted = ((rule, thresholds.get(rule.name, others)) for rule in rules_of(pipeline))
    return with_rules(pipeline, [r if p is None else r.with_threshold(p) for r, p in wanted])


def apply_thresholds(
    fields: Iterable[Field], thresholds: Thresholds, others: float | None = None
) -> tuple[Field, ...]:
    by_key = {column_key(name): least for name, least in thresholds.items()}
    return tuple(
        replace(f, accepted=accepts(f, by_key.get(column_key(f.name), others))) for f in fields
    )


@dataclass(frozen=True)
class _Thresholded:
    pipeline: Pipeline
    thresholds: Thresholds
    others: float | None

    def __call__(self, result: FilterResult) -> list[Field]:
        fields = map(as_field, self.pipeline(result))
        return list(apply_thresholds(fields, self.thresholds, self.others))


def read_page(pipeline: Pipeline, result: FilterResult) -> PageReading:
    """A user's pipeline tells only its fields, and is taken to read every region."""
    if is_stock(pipeline):
        return extractor.reading_of(pipeline, result)
    fields = tuple(replace(as_field(field), page=result.page.index) for field in pipeline(result))
    form = next((field.form for field in fields if field.form), None)
    return PageReading(fields, form, regions=result.regions)


def as_field(given: object) -> Field:
    """A user's pipeline may give anything that has a name and a value."""
    name, value = getattr(given, "name", None), getattr(given, "value", None)
    if not isinstance(name, str) or not isinstance(value, str):
        raise FieldFilterError(
            f"the pipeline must give fields with text .name and .value: {given!r}"
        )
    box, confidence = getattr(given, "box", None), getattr(given, "confidence", None)
    return replace(
        given if isinstance(given, Field) else Field(name, value),
        box=None if box is None else Box(*box),
        confidence=1.0 if confidence is None else float(confidence),
        accepted=bool(getattr(given, "accepted", True)),
    )
