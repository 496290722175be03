"""The names of the months, from CLDR."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product

from fieldfilter._rules.countries import locales

ROMAN = "[IVX]{1,4}"  # as in 3.IV.2025
_NUMERALS = "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"
_NOT_IN_CLDR = {"de": {"maerz": 3, "mrz": 3}, "es": {"setiembre": 9}}
_MISREAD = {"oc": "0c", "ov": "0v", "eb": "e8"}  # as a reader may spell 0CT and FE8


def fold(text: str) -> str:
    """`text` without accents, as our readers have none."""
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFD", text.lower().replace("ı", "i"))  # noqa: RUF001
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def month_numbers(countries: Sequence[str]) -> dict[str, int]:
    """The months of `countries` and of English, by each name and each clear abbreviation."""
    numbers: dict[str, set[int]] = {}
    for locale in (locale for country in (*countries, "GB") for locale in locales(country)):
        names = list(_NOT_IN_CLDR.get(locale.language, {}).items())
        for use, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
            names += [(locale.months[use][width][number], number) for number in range(1, 13)]
        for written, number in names:
            name = re.sub(r"^d[e’] ?(?<=\W)|\.$", "", fold(written).lower())
            for end in range(3, len(name) + 1) if name.isalpha() else ():
                numbers.setdefault(name[:end], set()).add(number)
    clear = {name: min(found) for name, found in numbers.items() if len(found) == 1}
    for (right, wrong), name in product(_MISREAD.items(), list(clear)):
        clear[name[:3].replace(right, wrong) + name[3:]] = clear[name]
    return clear | {numeral: number for number, numeral in enumerate(_NUMERALS, 1)}


def name_grammar(names: Iterable[str]) -> str:
    """The grammar of any word that starts as one of the months' `names` does."""
    starts = sorted({name[:3] for name in names if name not in _NUMERALS})
    return f"(?P<m>(?:{'|'.join(starts)})[a-zß-ӿ]{{0,9}})"
