"""What composed lines say, and how the recognizer is to transcribe it."""

import re
import string
from random import Random

from fieldfilter._pool.recognizer import WORD

CURRENCY_WORD = "¤"
SEPARATORS = " .,-/():+#$%€£"
ALPHABET = ["", *string.digits, *string.ascii_uppercase, *SEPARATORS, WORD, CURRENCY_WORD]

# In a shape, 9 stands for any digit and A for any capital. Each kind has its sampling weight.
_SHAPES = {
    "9999 99999 99999 999999 99999999 99999999 9999999 9999999999 9999 999999999": 10,
    "9 99 99 999 999 9999": 4,
    "(999)_999-9999 (999)999-9999 999-999-9999 999.999.9999 999_999_9999 999/999-9999 999-9999 "
    "(999)_999_9999 9-999-999-9999 (999)-999-9999 (999)_999-9999 999-999-9999": 6,
    "99_99_99_99_99 99.99.99.99.99 99-99-99-99-99 +99_9_99_99_99_99 +9_999_999_9999 999_999 "
    "999_9999_9999 9999_999_9999 (9999)_999_9999 +99_99_9999_9999 99999_999999 +99_(9)99_9999 "
    "9999/999999 +99999999999 9999_9999 99_999": 5,
    "99/99/9999 99/99/99 9/99/99 99.99.9999 9999-99-99 9999-9999 99-99-99 99:99 (9999) "
    "(9999-9999) 99999-9999": 3,
    "$999 $9,999.99 $99999 $_99.99 99999_€ 999,99_€ 9999€ €99999 £9999 £99.99 99% 9.9% #99999 "
    "99,999 9.99 99999_EUR 9999_USD 99999_CHF GBP_999": 2,
    "AA9_9AA AA99_9AA A9_9AA A99_9AA AA9A_9AA A9A_9A9 A9A9A9 9999_AA AA_99999 AA99999 A-9999 "
    "AA-999999 AA9_9AA AA99_9999_9999 AAA999 9A A9": 5,
}
_SHAPE_LISTS = [[shape.replace("_", " ") for shape in kind.split()] for kind in _SHAPES]
_CURRENCY_WORDS = "euros euros euro Euro Euros eur dollars dollar francs pounds".split()  # noqa: SIM905
_WORDS = """
    the of and to in is on at or as so no go be by my if it all old too look good still will Dear
    Sir Box Street Road Avenue Suite Tel Fax Phone Date Code Customer Account Number Postcode Zip
    Ref Total Page Office Oslo Illinois Boston Ohio Bill Sally Lois Isabel Zoe Gigi Bob soil logo
    le la les il de du en et au où lui loi né rue code postal client numéro le janvier juillet août
    lorsque gloire qui que oui soit Lille Blois Gilles und ist ob Straße Kunde Nr bis Ort Telefon
""".split()  # noqa: SIM905
_LETTERS = "eeeeaaaooooiiilllnnrrssstttuudcmpbgghqzfvyjkwx"  # look-alikes of digits more often
_UNKNOWN = re.compile(r"[^\w\s.,\-/():+#$%€£…¤]|_")


def number_shape(random: Random) -> str:
    return random.choice(random.choices(_SHAPE_LISTS, list(_SHAPES.values()))[0])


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
        return word if word.isupper() and word.isascii() else WORD

    text = re.sub(r"[^\W\d]+", token, " ".join(text.split()))
    return re.sub(rf"{WORD}(?:[ .,:()/\-]*{WORD})+", WORD, text)
