"""A text file reads the same however it was saved."""

import random

import pytest

from fieldfilter._io.files import decode_text

UNICODE = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"
WORDS = "Müller", "café", "reçu", "año", "n°5", "Größe", "l’été", "12€", "75\xa0001", "+331-", "É"


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_short_tables_survive_every_usual_encoding(encoding):
    draw = random.Random(0)
    words = WORDS if encoding == "cp1252" else (*WORDS, "письмо", "手紙")
    for word in words:
        for rows in (0, 1, 20):
            others = [f"a{row}.png,{draw.randrange(10**5)}\r\n" for row in range(rows)]
            text = "".join(["image,zip\r\n", *others, f"{word}.png,01234\r\n"])
            assert decode_text(text.encode(encoding)) == text


def test_the_first_accent_may_come_late():
    text = "a.png,12345\n" * 30_000 + "café.png,12345\n"
    assert decode_text(text.encode()) == decode_text(text.encode("cp1252")) == text


def test_marks_that_are_not_text_are_dropped():
    assert decode_text("a,1\n".encode("utf-8-sig") * 2 + b"\x1a") == "a,1\na,1\n"
    assert decode_text(b"") == ""
