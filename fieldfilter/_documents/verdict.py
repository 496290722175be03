"""Apply the thresholds, and say whether a person must look. Nothing before this knows of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fieldfilter._decode.values import LIKELY
from fieldfilter._documents.document import Document, Draft, distinct_values
from fieldfilter._documents.reasons import Code, Reason
from fieldfilter._io.tables import column_key
from fieldfilter._types import Doubt, Field

Thresholds = Mapping[str, float]  # each field's `min_confidence`, by name

MIN_CONFIDENCE = 0.9  # of a field that has none of its own
# Well under a half: a needless look costs a clerk seconds, and a value dropped is gone for good.
MAX_GUESS = 0.25
_ABOUT_THE_PAGE = Code.NOT_A_FORM, Code.PRINT_DIFFERS  # objections that have a doubt of their own
_EXPLAINS_ANY_ABSENCE = Code.FAILED, Code.PAGE_MISSING


def verdict(
    draft: Draft,
    thresholds: Thresholds,
    source: str | None = None,
    *,
    default: float = MIN_CONFIDENCE,
    audit: bool = True,
) -> Document:
    """A draft's document. `default` is the threshold of the fields that `thresholds` lacks.

    >>> draft = Draft((), None, (Field("zip", "76801", confidence=0.8),), ())
    >>> verdict(draft, {}).reasons, verdict(draft, {"zip": 0.7}).reasons
    (('zip 76801 is doubtful',), ())
    """
    fields = apply_thresholds(draft.fields, thresholds, default)
    fields = tuple(field for field in fields if not is_guess(field, draft.required))
    doubts = standing_doubts(draft.doubts, thresholds, default)
    found = dict.fromkeys(field.name for field in fields)
    explained = {doubt.field for doubt in doubts}
    for name in found:
        doubts += _doubts_about(distinct_values(fields, name), name in draft.single)
    if not any(doubt.code in _EXPLAINS_ANY_ABSENCE for doubt in doubts):
        absent = (name for name in draft.required if name not in found and name not in explained)
        doubts += (Doubt(Code.MISSING, name) for name in absent)
    if not doubts and not fields:
        doubts.append(Doubt(Code.NO_VALUES))
    if not doubts and audit and draft.is_audited:
        doubts.append(Doubt(Code.AUDIT))
    reasons = tuple(dict.fromkeys(map(Reason.of, doubts)))
    return Document(source, draft.pages, fields, reasons, draft.forms, draft.type)


def apply_thresholds(
    fields: Iterable[Field], thresholds: Thresholds, default: float = MIN_CONFIDENCE
) -> tuple[Field, ...]:
    """A field that is refused already, such as one that fails its check, stays refused."""
    by_key = {column_key(name): threshold for name, threshold in thresholds.items()}
    return tuple(
        f if f.confidence >= by_key.get(column_key(f.name), default) else replace(f, accepted=False)
        for f in fields
    )


def standing_doubts(
    doubts: Iterable[Doubt], thresholds: Thresholds, default: float = MIN_CONFIDENCE
) -> list[Doubt]:
    """All but the zones that are surely enough empty."""
    return [
        doubt
        for doubt in doubts
        if doubt.confidence is None or doubt.confidence < thresholds.get(str(doubt.field), default)
    ]


def is_worth_reporting(field: Field, thresholds: Thresholds) -> bool:
    """Without a verdict to go with it, a doubtful value is given only where a threshold is set."""
    is_refuted = field._objection and field._objection.code in (Code.CHECK_FAILED, Code.NOT_LISTED)
    return field.name in thresholds or (field.confidence > LIKELY and not is_refuted)


def is_guess(field: Field, required: Sequence[str]) -> bool:
    """Whether it is a doubtful value of a field that is neither expected nor likely to be there.

    The alternatives count, since a smudged number is there whichever way it reads.
    """
    if field.accepted or field.form is not None or field._label or field.name in required:
        return False
    return field.confidence + sum(field.alternatives.values()) < MAX_GUESS


def _doubts_about(values: Sequence[Field], is_single: bool) -> Iterator[Doubt]:
    """`values` are the distinct ones of one field."""
    values = [f for f in values if not (f._objection and f._objection.code in _ABOUT_THE_PAGE)]
    for field in values:
        if field.accepted:
            continue
        rivals = sorted(field.alternatives, key=field.alternatives.__getitem__)[-1:]
        code, detail = field._objection or (Code.DOUBTFUL, tuple(rivals))
        if code == Code.AMBIGUOUS_FIELD:  # in the same words for each of them, so it is said once
            detail = (" or ".join(sorted({field.name, *detail})),)
        yield Doubt(code, field.name, field.box, (field.value, *detail), field.page)
    if is_single and len(values) > 1:
        yield Doubt(Code.SEVERAL_VALUES, values[0].name, detail=(str(len(values)),))
