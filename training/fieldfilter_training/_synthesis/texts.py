"""What composed lines say, and how the recognizer is to transcribe it."""

import re
import string
import unicodedata
from random import Random

from fieldfilter._pool.recognizer import WORD
from fieldfilter._pool.zone_reader import FILLED, STRUCK, TICK

CURRENCY_WORD = "¤"
SEPARATORS = " .,-/():+#$%€£"
ALPHABET = ["", *string.digits, *string.ascii_uppercase, *SEPARATORS, WORD, CURRENCY_WORD, *"='"]
ALPHABET += [STRUCK, TICK, FILLED]
CURRENCY_SIGNS = "$€£₹¥"
FILLER = "*"  # printed before a sum, so that nothing can be added; it is not transcribed

ANY_DIGIT, ANY_CAPITAL = "n", "a"
RAISED = "^"  # in a format: the digits after it are cents, small and raised
# Each kind of format has its sampling weight. An underscore is a space, and y a year.
_FORMATS = {
    "nnnn nnnnn nnnnn nnnnn nnnnnn nnnnnnnn nnnnnnnn nnnnnnn nnnnnnnnnn nnnn nnnnnnnnn": 10,
    "n nn nn nnn nnn nnnn nnn": 3,
    "y y y y y y y y y nn_y y-y (y) (y-y)": 4.5,
    "(nnn)_nnn-nnnn (nnn)nnn-nnnn nnn-nnn-nnnn nnn.nnn.nnnn nnn_nnn_nnnn nnn/nnn-nnnn nnn-nnnn "
    "(nnn)_nnn_nnnn 1-nnn-nnn-nnnn (nnn)-nnn-nnnn (nnn)_nnn-nnnn (nnn)_nnn-nnnn nnn-nnn-nnnn "
    "(nnn)_nnn (nnn)nnn (nnn)_nn (nnn)n": 8,
    "0n_nn_nn_nn_nn 0n.nn.nn.nn.nn nn-nn-nn-nn-nn +nn_n_nn_nn_nn_nn +n_nnn_nnn_nnnn nnn_nnn "
    "nnn_nnnn_nnnn nnnn_nnn_nnnn (0nnn)_nnn_nnnn +nn_nn_nnnn_nnnn nnnnn_nnnnnn +nn_(0)nn_nnnn "
    "nnnn/nnnnnn +nnnnnnnnnnn nnnn_nnnn nn_nnn": 5,
    "nn/nn/y nn/nn/nn n/nn/nn nn.nn.y y-nn-nn nnnn-nnnn nn-nn-nn nn:nn nnnnn-nnnn": 2.5,
    "$n,nnn.nn $_nn.nn nnnnn_€ nnn,nn_€ nnnn€ €nnnnn £nnnn £nn.nn nn% n.n% #nnnnn "
    "nn,nnn n.nn nn.n nn,n n,nnn nnnn.n nn/n nnnnn_EUR nnnn_USD nnnnn_CHF GBP_nnn": 2.2,
    "aan_naa aann_naa an_naa ann_naa aana_naa ana_nan ananan nnnn_aa aa_nnnnn aannnnn a-nnnn "
    "aa-nnnnnn aan_naa aann_naa ann_naa aann_nnnn_nnnn aaannn na an "
    "aannnnnnnn aannnnnnnn aaa-nnnn nnaannn aann_aaaa_nnnn_nn nnnnnna": 4.5,
    "nnK nnnK $nnK n.nM n.n_MILLION $nn_MILLION PO_BOX_nnnnn P.O._BOX_nnnnn BOX_nnnn": 1.2,
}
_FORMAT_LISTS = [[shape.replace("_", " ") for shape in kind.split()] for kind in _FORMATS]
_AMOUNTS, _DATES = 0.27, 0.12  # of the numbers
_GROUPINGS = (",", "."), (".", ","), (" ", ","), ("'", "."), ("", "."), ("", ",")
_GROUPING_WEIGHTS = 6, 5, 1.5, 1.2, 2.5, 2
_CLOSINGS = "/-", "/-", "/-", "/-", "/=", ".-", ".-", ",-", "-", "-", "=", "."
_CREDITS = "-{}", "-{}", "-{}", "- {}", "({})", "({})", "{} CR", "{}CR", "{} DR", "+{}"
_ENGLISH_MONTHS = """JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER
    DECEMBER""".split()  # noqa: SIM905
_OTHER_MONTHS = """JANVIER FÉVRIER MARS AVRIL MAI JUIN JUILLET AOÛT DÉCEMBRE MÄRZ MRZ JUNI JULI
    OKTOBER DEZEMBER ENERO ABRIL MAYO JUNIO AGOSTO DICIEMBRE GENNAIO MAGGIO GIUGNO LUGLIO SETTEMBRE
    OTTOBRE FEVEREIRO OUTUBRO MRT MEI MAJ STY LUT KWI CZE LIP SIE WRZ PAŹ LIS GRU
""".split()  # noqa: SIM905
# These change what a number beside them means, so they are spelled in capitals whatever their case.
_KEYWORDS = {"BOX", "CR", "DR", "K", "MILLION"} | {
    re.sub("[^A-Z]", "", unicodedata.normalize("NFD", name[:letters]))
    for name in (*_ENGLISH_MONTHS, *_OTHER_MONTHS)
    for letters in (3, 4, None)
}
_LAST_YEAR, _MEAN_AGE = 2035, 100  # of the years that letters mention
_CURRENCY_WORDS = "euros euros euro Euro Euros eur dollars dollar francs pounds Rs Fr kr".split()  # noqa: SIM905
_WORDS = """
    the of and to in is on at or as so no go be by my if it all old too look good still will Dear
    Sir Box Street Road Avenue Suite Tel Fax Phone Date Code Customer Account Number Postcode Zip
    Ref Total Page Office Oslo Illinois Boston Ohio Bill Sally Lois Isabel Zoe Gigi Bob soil logo
    le la les il de du en et au où lui loi né rue code postal client numéro le janvier juillet août
    lorsque gloire qui que oui soit Lille Blois Gilles und ist ob Straße Kunde Nr bis Ort Telefon
    zero one two three four five six seven eight nine ten twenty fifty hundred thousand only void
""".split()  # noqa: SIM905
ORDINALS = "e", "e", "er", "th", "st", "nd"
SHORT_WORDS = *ORDINALS, "à", "à", "à", "a", "a", "de", "et", "au", "or", "on", "km", "m", "h"
_LETTERS = "eeeeaaaooooiiilllnnrrssstttuudcmpbgghqzfvyjkwx"  # look-alikes of digits more often
_UNKNOWN = re.compile(r"[^\w\s.,\-/():+#$%€£…¤]|_")


def number_format(random: Random) -> str:
    kind = random.random()
    if kind < _AMOUNTS:
        return amount_format(random)
    if kind < _AMOUNTS + _DATES:
        return date_format(random, random.choice("//..-- "), named=random.random() < 0.6)
    shape = random.choice(random.choices(_FORMAT_LISTS, list(_FORMATS.values()))[0])
    return re.sub("y", lambda _: str(_random_year(random)), shape)


def amount_format(random: Random) -> str:
    """A sum, often round, in any country's groups, perhaps with a sign and a closing stroke."""
    length = random.choices(range(1, 10), [1, 3, 5, 8, 8, 5, 3, 1, 0.5])[0]
    zeros = random.randrange(length) if random.random() < 0.55 else 0
    whole = random.choice("1112234556789") + ANY_DIGIT * (length - zeros - 1) + "0" * zeros
    group, point = random.choices(_GROUPINGS, _GROUPING_WEIGHTS)[0]
    in_lakhs = group == "," and random.random() < 0.4
    whole = re.sub(r"(?<=.)(?=(..)*...$)" if in_lakhs else r"(?<=.)(?=(...)+$)", group, whole)
    cents = point + random.choice(["nn"] * 3 + ["00", "n0", "n"]) if random.random() < 0.45 else ""
    if cents and random.random() < 0.5:
        cents = random.choice([RAISED + "nn"] * 7 + [RAISED + "00", " nn/100", "-nn", "=nn"])
    elif cents and random.random() < 0.07:
        whole = random.choice(["", "", "0"])
    if random.random() < 0.22:
        sign = random.choice([*CURRENCY_SIGNS, *"$$€£=#", "Rs", "Rs.", "Fr.", "R", FILLER * 2])
        whole = sign + random.choice(["", "", "", " ", " ", "-"]) + whole
    if random.random() < (0.25 if cents else 0.05):
        return random.choice(_CREDITS).format(whole + cents)
    closing = random.choice(_CLOSINGS) if random.random() < (0.1 if cents else 0.5) else ""
    return whole + cents + closing


def date_format(random: Random, separator: str, named: bool = False) -> str:
    """Any day of two centuries, so that no decade is expected. A `named` month is in capitals."""
    width = random.choice([2, 2, 1]) if separator else 2
    day, month = (str(random.randint(1, most)).zfill(width) for most in (31, 12))
    year = str(random.randint(1900, 2099))[random.choice([0, 0, 2]) :]
    if named:
        month = month_name(random)
        separator = random.choice([" ", " ", " ", "-", "", separator]) if separator else ""
        if separator == " " and random.random() < 0.3:
            return f"{month}{random.choice(['', '', '.'])} {day}, {year}"
    parts = random.choice([(day, month, year)] * 3 + [(month, day, year), (year, month, day)])
    return separator.join(parts)


def month_name(random: Random) -> str:
    names = _ENGLISH_MONTHS if random.random() < 0.75 else _OTHER_MONTHS
    return random.choice(names)[: random.choice([3, 3, 3, 3, 4, None, None])]


def in_any_case(random: Random, format_: str) -> str:
    """With its keywords in capitals, or as prose has them."""
    case = random.choices([str.upper, str.title, str.lower], [5, 4, 1])[0]

    def recased(word: re.Match[str]) -> str:
        if word[0] == "K":
            return random.choice("Kk")
        return case(word[0]) if word[0] in _KEYWORDS or not word[0].isascii() else word[0]

    return re.sub("[A-ZÀ-Ź]+", recased, format_)


def _random_year(random: Random) -> int:
    return _LAST_YEAR - int(random.expovariate(1 / _MEAN_AGE)) % 1000


def random_word(random: Random) -> str:
    if random.random() < 0.6:
        word = random.choice(_WORDS)
    else:
        word = "".join(random.choices(_LETTERS, k=random.randint(2, 7)))
    form = random.random()
    return word.upper() if form < 0.17 and word.isascii() else word.title() if form < 0.35 else word


def currency_word(random: Random) -> str:
    return random.choice(_CURRENCY_WORDS)


def can_transcribe(text: str) -> bool:
    return not _UNKNOWN.search(text)


def transcribe(text: str) -> str:
    """The text in the recognizer's alphabet: it need only know that words are there.

    >>> transcribe("Tel. No 12 or AB-3, 40 euros")
    '… 12 … AB-3, 40 ¤'
    """

    def token(found: re.Match[str]) -> str:
        word = found[0]
        if word in _CURRENCY_WORDS:
            return CURRENCY_WORD
        capitals = unicodedata.normalize("NFD", word.upper()).encode("ascii", "ignore").decode()
        return capitals if capitals in _KEYWORDS or word == capitals else WORD

    text = re.sub("[₹¥]", CURRENCY_WORD, text.replace(FILLER, ""))
    text = re.sub(f"{STRUCK}[ {STRUCK}]*{STRUCK}", STRUCK, text)
    text = re.sub(r"[^\W\d]+", token, " ".join(text.split()))
    return re.sub(rf"{WORD}(?:[ .,:()/\-]*{WORD})+", WORD, text)
