"""Why a document needs review: each reason's code, and the one place where it is put in words."""

from enum import StrEnum, auto

from fieldfilter._types import Box, Doubt


class Code(StrEnum):
    DOUBTFUL = auto()
    CHECK_FAILED = auto()
    NOT_LISTED = auto()
    OUT_OF_RANGE = auto()
    OTHER_CURRENCY = auto()
    AMBIGUOUS_FIELD = auto()
    AMBIGUOUS_VALUE = auto()
    SUM_FAILS = auto()
    SEVERAL_VALUES = auto()
    PAGES_DISAGREE = auto()
    MISSING = auto()
    LABEL_WITHOUT_VALUE = auto()
    DOUBTFUL_EMPTY = auto()
    FITS_NO_VALUE = auto()
    STRUCK_OUT = auto()
    STRAY_DIGITS = auto()
    PRINT_DIFFERS = auto()
    NOT_A_FORM = auto()
    TWO_FORMS_ON_PAGE = auto()
    PAGE_MISSING = auto()
    PAGE_TWICE = auto()
    PAGE_OF_OTHER_TYPE = auto()
    PAGES_OUT_OF_ORDER = auto()
    TOO_FEW_PAGES = auto()
    END_UNKNOWN = auto()
    NO_VALUES = auto()
    FAILED = auto()
    AUDIT = auto()


# The numbers stand for a doubt's `detail`. In a doubt about a value, that value comes first.
_MESSAGES = {
    Code.DOUBTFUL: "{field} {0} is doubtful",
    Code.CHECK_FAILED: "{field} {0}: its check digit fails",
    Code.NOT_LISTED: "{field} {0} is not listed",
    Code.OUT_OF_RANGE: "{field} {0} is beyond its {1}, {2}",
    Code.OTHER_CURRENCY: "{field} {0} has the sign of another currency than {1}",
    Code.AMBIGUOUS_FIELD: "{0} may be {1}",
    Code.AMBIGUOUS_VALUE: "{field} {0} can be understood in two ways",
    Code.SUM_FAILS: "{field} {0} is not the sum of its terms, which is {1}",
    Code.SEVERAL_VALUES: "{field} has {0} different values",
    Code.PAGES_DISAGREE: "{field} is {0}",
    Code.MISSING: "{field} is missing",
    Code.LABEL_WITHOUT_VALUE: "what follows the label of {field} fits no value",
    Code.DOUBTFUL_EMPTY: "{field} may not be empty",
    Code.FITS_NO_VALUE: "{field} has ink that fits no value",
    Code.STRUCK_OUT: "{field} is struck out",
    Code.STRAY_DIGITS: "digits stand just outside the zone of {field}",
    Code.PRINT_DIFFERS: "the print round {field} does not fit the form {0}",
    Code.NOT_A_FORM: "page {page} is no known form",
    Code.TWO_FORMS_ON_PAGE: "page {page} has more than one form on it",
    Code.PAGE_MISSING: "its page {0} is missing",
    Code.PAGE_TWICE: "its page {0} is there {1} times",
    Code.PAGE_OF_OTHER_TYPE: "page {page} is {0}, which is no page of {1}",
    Code.PAGES_OUT_OF_ORDER: "its pages are out of order: {0}",
    Code.TOO_FEW_PAGES: "it has {0} of {1} pages",
    Code.END_UNKNOWN: "page {page} is no form, so it may be the start of another document",
    Code.NO_VALUES: "no value was found",
    Code.FAILED: "failed: {0}",
    Code.AUDIT: "audit: every value must be checked",
}
# What is added where the detail has one more item: a reading to offer the clerk.
_OFFERS = {
    Code.DOUBTFUL: " (or {1})",
    Code.DOUBTFUL_EMPTY: " (or {0})",
    Code.FITS_NO_VALUE: " (it reads {0})",
    Code.LABEL_WITHOUT_VALUE: " (it reads {0})",
}


class Reason(str):
    """Why a document needs review: a message for people, with attributes for programs."""

    code: Code
    field: str | None
    box: Box | None
    page: int  # that the box is on

    @classmethod
    def of(cls, doubt: Doubt) -> "Reason":
        """
        >>> reason = Reason.of(Doubt("doubtful", "zip", detail=("76801", "76807")))
        >>> reason, reason.field
        ('zip 76801 is doubtful (or 76807)', 'zip')
        """
        code = Code(doubt.code)
        message = _MESSAGES[code]
        if len(doubt.detail) > (code is Code.DOUBTFUL):
            message += _OFFERS.get(code, "")
        reason = cls(message.format(*doubt.detail, field=doubt.field, page=doubt.page))
        vars(reason).update(code=code, field=doubt.field, box=doubt.box, page=doubt.page)
        return reason
