"""Find the digits in handwritten letters, so that the reader sees a few small regions."""

import logging as _logging

from fieldfilter._documents.document import Document
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.evaluate import evaluate
from fieldfilter._extractor import Extractor
from fieldfilter._filter import FieldFilter
from fieldfilter._io.pages.read import read_pages
from fieldfilter._locate.forms.form import Form
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Character, Field, FilterResult, Reading

__all__ = [
    "Character",
    "Document",
    "Extractor",
    "Field",
    "FieldFilter",
    "FieldFilterError",
    "FieldRule",
    "FilterResult",
    "Form",
    "Reading",
    "evaluate",
    "read_pages",
]

_logging.getLogger("fieldfilter").addHandler(_logging.NullHandler())
