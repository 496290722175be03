"""Numbers of a known meaning, and the rules that a user may ask for them by.

How often a number is written oddly, or is something else than it seems, is set here. The
confidence learns those rates.
"""

import re
import string
from collections.abc import Collection
from datetime import date, timedelta
from random import Random
from typing import NamedTuple

from stdnum import luhn

from fieldfilter import FieldRule
from fieldfilter._types import Page

COUNTRIES = "US", "US", "FR", "GB", "DE", "IN"
_BUILT_IN_FITS = "US", "FR"
LENGTHS = 3, 4, 4, 4, 5, 5, 6, 7
# n is any digit, m one from 2 to 9, and a a capital. The first spelling is the commonest.
_POSTCODES = {
    "US": "mnnnn mnnnn mnnnn mnnnn 0mnnn mnnnn-nnnn",
    "FR": "mnnnn mnnnn mnnnn mnnnn mnnnn 0mnnn mn_nnn",
    "GB": "LSn_nAB CF10_1EP SW1A_1JD Mm_nLZ OXn_nSB BSmn_nHG Gn_nRT NEmnnUW",
    "DE": "mnnnn mnnnn 0mnnn",
    "IN": "4nnnnn 5nnnnn 11nnnn 60n_nnn",
}
_PHONES = {
    "US": "(617)_mnn-nnnn 212-mnn-nnnn 808.mnn.nnnn 702_mnn_nnnn 206mnnnnnn 1-800-mnn-nnnn "
    "(mnn)_mnn-nnnn mnn-mnn-nnnn mnn-mnn-nnnn (mnn)mnn-nnnn mnn_mnn-nnnn 415_mnnnnn_n",
    "FR": "06_1n_nn_nn_nn 01.4n.nn.nn.nn 0m_nn_nn_nn_nn +33_6_1n_nn_nn_nn 061nnnnnnn "
    "33_6_1n_nn_nn_nn",
    "GB": "020_7nnn_nnnn 077nn_nnnnnn (0161)_4nn_nnnn +44_20_7nnn_nnnn 0113_2nn_nnnn",
    "DE": "030_mnnnnnnn 089/mnnnnnn 0171_mnnnnnn +49_30_mnnnnnn 040_mnnnn_nn",
    "IN": "+91_98nnn_nnnnn 98nnnnnnnn 022_2nnn_nnnn 080-2nnnnnnn",
}
_AMOUNTS = {
    "US": "$mn,nnn $mnn.nn mnn.nn mn,nnn $m,nnn.nn $mnn",
    "FR": "mnn,nn_€ m_nnn_€ mnn_€ mn,nn mnnn_euros",
    "GB": "£mn,nnn £mnn.nn £m,nnn.nn mnn.nn £mn",
    "DE": "mn.nnn,nn_€ mnn,- mnn,nn mn.nnn mnn_€",
    "IN": "m,nn,nnn/- mn,nnn/- m,nn,000 mn,nn,000 Rs_mnnn mnnn/- mnn,000/-",
}
_LOOKALIKE_AMOUNTS = {
    "US": "$mnnnn $_mnnnn mnnnn.nn mnnnn_USD",
    "FR": "mnnnn_€ mnnnn_EUR mnnnn_euros mnnnn,nn mn_nnn_€ mnnnnnnn_€",
    "GB": "£mnnnn mnnnn.nn GBP_mnnnn",
    "DE": "mnnnn_€ mnnnn,- EUR_mnnnn",
    "IN": "mnnnn/- mnnnnn/- Rs_mnnnn",
}
_LOOKALIKE_PHONES = (
    "077nn_nnnnnn 030_mnnnn 0171_mnnnn_nn 030_mnnnnnnn +49_30_mnn_mnnnn 02_mnnn_nnnn"
)
_DATES = {
    "US": "%m/%d/%Y %m/%d/%y %m-%d-%Y %Y-%m-%d %B_%d,_%Y %b._%d,_%Y",
    "FR": "%d/%m/%Y %d/%m/%y %d.%m.%Y %d_%m_%Y",
    "GB": "%d/%m/%Y %d/%m/%y %d.%m.%y %d-%m-%Y %d_%B_%Y %d_%b_%Y",
    "DE": "%d.%m.%Y %d.%m.%y %Y-%m-%d",
    "IN": "%d/%m/%Y %d-%m-%Y %d.%m.%Y",
}
_OTHER_NUMBERS = """
    m mn mnn mnnn mnnn 19nn 19nn 19nn 19nn 18nn 17nn 20nn
    19nn-19nn 19nn_19nn 19nn_m mn_19nn mnnnnn mnnnnnn mnnnnnnnn mn:nn
"""
_LOOKALIKES = """
    PO_BOX_mnnnn PO_Box_mnnnn #mnnnn m.nnnnn mnnnn_% 20nn-mnnnn mnnnn.mnn mnnnn-m nnnn-617-555-nnnn
    DEmn_mnnn_0nnn_0nnn_nnnn_nn GBmn_NWBK_nnnn_nnnn_nnnn_nn mn_mn_mn_mn_mn_mn_mn m_m_mn_mn_mn_mn
    mnnn_nnnn_nnnn_nnnn 19nn_19nn 19nn_m mn_mn_mn_mn_mn_mn_mn_mn_mn
    1m.0m.20nn_1n 2n.0m.20nn_mn 1m-0m-20nn_0n 19nn-19nn 19nn-20nn mnnn/mnnn mnnn.mnnn
"""
_DATE_BEFORE_A_NUMBER = re.compile(r"\d\d[.-]\d\d[.-]\d{4}(?= )")
_UNLISTED, _IN_GROUPS, _MISCOPIED = 0.1, 0.2, 0.04  # of the codes


class Mail(NamedTuple):
    """A kind of letter. Its reader asks for the kinds of number that it holds."""

    kinds: dict[str, float]  # with their sampling weights
    weight: float = 1.0  # of its examples, in the fit


# Numbers that pass for a field are rare in mail, but the fit must see many. So some letters are
# full of them, and count for less.
TRICKY = Mail({"lookalike": 10, "lookalike amount": 6, "lookalike phone": 6, "date": 4}, 0.2)
MAILS = [
    *[Mail({"digits": 10, "other": 1})] * 3,
    *[Mail({"postcode": 7, "phone": 4, "other": 3})] * 3,
    *[Mail({"postcode": 5, "phone": 4, "code": 6, "date": 3, "amount": 3, "other": 3})] * 3,
    *[TRICKY] * 4,
]


class Entry(NamedTuple):
    kind: str
    text: str


class MadeUpPage(NamedTuple):
    page: Page
    country: str
    entries: list[Entry]
    length: int = 0  # of the plain numbers that its reader is after
    mail: Mail = MAILS[0]


def entry(random: Random, country: str, kind: str, length: int = 0) -> Entry:
    if kind == "digits":
        return Entry(kind, filled(random, "n" * length))
    if kind == "date":
        day = date(1930, 1, 1) + timedelta(random.randrange(37_000))
        return Entry(kind, day.strftime(random.choice(_DATES[country].split())).replace("_", " "))
    if kind == "code":
        code = filled(random, "nnnnnnn")
        code += filled(random, "n") if random.random() < _MISCOPIED else luhn.calc_check_digit(code)
        return Entry(kind, f"{code[:4]} {code[4:]}" if random.random() < _IN_GROUPS else code)
    tables = {"postcode": _POSTCODES, "phone": _PHONES, "amount": _AMOUNTS}
    tables["lookalike amount"] = _LOOKALIKE_AMOUNTS
    anywhere = {
        "lookalike": _LOOKALIKES,
        "lookalike phone": _LOOKALIKE_PHONES,
        "other": _OTHER_NUMBERS,
    }
    formats = tables[kind][country] if kind in tables else anywhere[kind]
    return Entry(kind.split()[-1], filled(random, random.choice(formats.split())))


def filled(random: Random, format_: str) -> str:
    digits = {"n": string.digits, "m": string.digits[2:]}
    return re.sub("[nm]", lambda c: random.choice(digits[c[0]]), format_).replace("_", " ")


def rule_sets(random: Random, sheet: MadeUpPage) -> list[list[FieldRule]]:
    """What a user may ask of such a page. Each rule is named for the kind that it finds."""
    codes = [one.text.replace(" ", "") for one in sheet.entries if one.kind == "code"]
    listed = {"00000000"}
    for code in codes:
        near = [code[:at] + digit + code[at + 1 :] for at in range(8) for digit in string.digits]
        listed |= set(random.sample(near, random.choice([0, 0, 3, 30]))) - {code}
        listed |= {code} if random.random() > _UNLISTED else set()
    check, values = random.choice([("luhn", None), (None, listed), ("luhn", listed)])
    kinds = [
        FieldRule(kind, kind=kind, countries=[sheet.country])
        for kind in ("postcode", "phone", "date", "amount")
    ]
    built_in = [FieldRule(name) for name in ("zip", "phone", "customer_code")]
    asked = [*kinds, FieldRule("code", r"\d{8}", check=check, values=values)]
    pattern = rf"\d{{{sheet.length},{sheet.length + random.choice([0, 0, 0, 2])}}}"
    plain = FieldRule("digits", pattern)
    if sheet.mail is TRICKY:
        beside = random.sample(kinds[1:3], random.choice([0, 1, 2]))
        return [random.sample(asked, random.choice([2, 5])), built_in, [plain, *beside]]
    groups = [asked, built_in * (sheet.country in _BUILT_IN_FITS), [plain]]
    wanted = ([rule for rule in own if _kind_of(rule) in sheet.mail.kinds] for own in groups)
    return [random.sample(own, random.choice([1, len(own), len(own)])) for own in wanted if own]


def _kind_of(rule: FieldRule) -> str:
    return {"zip": "postcode", "customer_code": "code"}.get(rule.name, rule.name)


def true_texts(rule: FieldRule, entries: list[Entry], asked: Collection[str]) -> list[str]:
    if rule.name == "digits":  # a bare pattern takes any number that is no part of another field
        own = (one for one in entries if one.kind == rule.name or one.kind not in asked)
        runs = (run for one in own for run in re.findall(r"\d+", one.text))
        return [run for run in runs if re.fullmatch(str(rule.pattern), run)]
    texts = [one.text for one in entries if one.kind == _kind_of(rule)]
    if rule.kind == "date":  # one that passes for a phone with the number after it is still a date
        texts += [found[0] for one in entries if (found := _DATE_BEFORE_A_NUMBER.match(one.text))]
    return texts
