"""The one test of whether a value is accepted."""

from fieldfilter._types import Field


def accepts(field: Field, min_confidence: float | None) -> bool:
    """A field that was refused already, such as one that fails its check, stays refused."""
    return field.accepted and (min_confidence is None or field.confidence >= min_confidence)
