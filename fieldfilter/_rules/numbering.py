"""What `phonenumbers` knows of a row of digits. It is slow to import and to ask."""

import re
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

USUAL_DIGITS = 7  # shorter numbers exist, but so do many that are no phones
_MAX_DIGITS = 15  # with the country's code, says E.164
_KINDS = (
    "fixed_line", "mobile", "toll_free", "premium_rate", "shared_cost", "personal_number", "voip",
    "pager", "uan", "voicemail",
)  # fmt: skip


class PhoneNumber(NamedTuple):
    code: int  # the country's
    national: str  # what follows the code
    in_use: bool  # the others are still phones now and then, since the library's tables age

    @property
    def e164(self) -> str:
        return f"+{self.code}{self.national}"


class NumberingPlan(NamedTuple):
    """Enough of a country's plan to spare the library most questions."""

    country: str
    code: int
    trunk: str  # the prefix of a national number, if any
    min_digits: int  # digits, without a prefix
    exit: re.Pattern[str]  # what is dialled in place of a +
    possible: re.Pattern[str]  # matches every national number, and more
    in_use: re.Pattern[str]  # matches what follows the code
    plain: re.Pattern[str]  # a number in use that needs no parsing; the group `n` follows the code


def countries_with_phones() -> set[str]:
    import phonenumbers

    return set(phonenumbers.SUPPORTED_REGIONS)


def _metadata(code: int, country: str | None = None) -> Any:
    """That of the country, or else of the main one with this code."""
    import phonenumbers

    country = country or phonenumbers.region_code_for_country_code(code)
    return phonenumbers.PhoneMetadata.metadata_for_region_or_calling_code(code, country)


@cache
def numbering_plan(country: str) -> NumberingPlan:
    import phonenumbers

    code = phonenumbers.country_code_for_region(country)
    local, main = _metadata(code, country), _metadata(code)
    kinds = [kind for name in _KINDS if (kind := getattr(local, name)) and kind.example_number]
    any_number = "|".join(data.general_desc.national_number_pattern for data in (local, main))
    if local.national_prefix_transform_rule:  # the library rewrites such numbers
        any_number += r"|\d{5,}"
    min_digits = min(USUAL_DIGITS, *(len(kind.example_number) for kind in kinds))
    trunk, exit_code = local.national_prefix or "", f"(?:{local.international_prefix}|00)(?=[1-9])"
    in_use = "|".join(kind.national_number_pattern for kind in kinds)
    # Whether a first 1 is North America's prefix depends on the groups, so it is never plain.
    optional = "" if code == 1 else f"(?:{trunk})?"
    prefix = trunk if _needs_trunk(code, local.fixed_line.example_number, False) else optional
    prefix = rf"(?:\+{code}|(?!{exit_code}){prefix})(?!{local.national_prefix_for_parsing or '$'})"
    return NumberingPlan(
        country,
        code,
        trunk,
        min_digits,
        re.compile(exit_code),
        re.compile(f"(?:{local.national_prefix_for_parsing or ''})?(?:{any_number})"),
        re.compile(in_use),
        re.compile(
            rf"(?a){prefix}(?=\d{{{min_digits},{_MAX_DIGITS - len(str(code))}}}$)(?P<n>{in_use})"
        ),
    )


@lru_cache(maxsize=8192)
def parse(digits: str, country: str | None = None) -> PhoneNumber | None:
    """A country's national number or, without one, the digits that follow a +."""
    import phonenumbers

    try:
        parsed: Any = phonenumbers.parse(digits if country else f"+{digits}", country, True)
    except phonenumbers.NumberParseException:
        return None
    code, national = parsed.country_code, phonenumbers.national_significant_number(parsed)
    if len(f"{code}{national}") > _MAX_DIGITS:
        return None
    had_code = parsed.country_code_source != phonenumbers.CountryCodeSource.FROM_DEFAULT_COUNTRY
    # North America's 1 is both its code and its prefix.
    if country and had_code and digits != numbering_plan(country).trunk + national:
        return None
    home = phonenumbers.is_valid_number(parsed) and phonenumbers.region_code_for_number(parsed)
    if country and national == digits and _needs_trunk(code, national, bool(home)):
        return None
    if country and len(national) not in _metadata(code, country).general_desc.possible_length:
        return None  # such as Canada's seven digits from 310, which are a local number elsewhere
    if home:
        has_plan = home in phonenumbers.SUPPORTED_REGIONS
        is_short = has_plan and len(national) < numbering_plan(home).min_digits
        return None if is_short else PhoneNumber(code, national, True)
    any_number = _metadata(code).general_desc.national_number_pattern
    possible = len(national) >= USUAL_DIGITS and re.fullmatch(any_number, national)
    return PhoneNumber(code, national, False) if possible else None


def _needs_trunk(code: int, national: str, in_use: bool) -> bool:
    """Whether the country always writes this number with its prefix."""
    plan = _metadata(code)
    for layout in plan.number_format:
        leading = layout.leading_digits_pattern[-1] if layout.leading_digits_pattern else ""
        if re.fullmatch(layout.pattern, national) and re.match(leading, national):
            prefix = (layout.national_prefix_formatting_rule or "").replace(r"\1", "")
            optional = layout.national_prefix_optional_when_formatting
            return any(map(str.isdigit, prefix)) and not optional
    return not in_use and any(
        layout.national_prefix_formatting_rule for layout in plan.number_format
    )


@lru_cache(maxsize=1024)
def layouts(e164: str) -> tuple[str, str]:
    """As the number's own country writes it: at home, and for abroad."""
    import phonenumbers

    parsed, styles = phonenumbers.parse(e164), phonenumbers.PhoneNumberFormat
    return (
        phonenumbers.format_number(parsed, styles.NATIONAL),
        phonenumbers.format_number(parsed, styles.INTERNATIONAL),
    )


def gaps(text: str) -> set[int]:
    """Where its groups part, as numbers of digits from the end."""
    return set(accumulate(map(len, re.findall(r"\d+", text)[:0:-1])))


def without_extension(text: str) -> str:
    """A keyed number, up to its last digit before an "ext. 12" or the like."""
    import phonenumbers

    try:
        extension = phonenumbers.parse(text, "US").extension  # any country would do
    except phonenumbers.NumberParseException:
        return text
    return re.sub(rf"\D+{extension}\D*$", "", text) if extension else text
