"""Phones' photos, open files, and mail that is no scan."""

import io
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from fieldfilter import FieldFilterError, read_pages
from fieldfilter._io.pages.read import as_page, find_scans
from helpers import LETTER

FILES = Path(__file__).parent / "files"  # encoded from ADDRESS
ADDRESS = Image.open(LETTER).convert("L").crop((0, 480, 700, 680))
heic = pytest.mark.skipif(not find_spec("pillow_heif"), reason="needs the extra `heic`")


def saved(kind, image=ADDRESS, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def zipped(name, content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(name, content)
    return archive.getvalue()


def shows(page, image):
    return np.corrcoef(page.image.ravel(), np.ravel(image))[0, 1] > 0.9


def turned_avif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved("AVIF", ADDRESS.rotate(90, expand=True), exif=exif, speed=10)


@pytest.mark.parametrize(
    "photo", [pytest.param((FILES / "turned.heic").read_bytes, marks=heic), turned_avif]
)
def test_a_phones_photo_is_read_upright_whatever_its_name(photo, tmp_path):
    content = photo()
    (tmp_path / "photo.jpg").write_bytes(content)
    assert shows(as_page(tmp_path / "photo.jpg"), ADDRESS)
    for length in (20, 300, len(content) - 200):
        with pytest.raises(FieldFilterError, match=r"damaged|ends early"):
            as_page(content[:length])
    assert "HEIF" not in Image.OPEN


@heic
def test_each_picture_of_a_heic_file_is_a_page_and_its_thumbnails_are_none():
    first, second = read_pages(FILES / "two.heic")
    assert shows(first, ADDRESS)
    assert shows(second, ADDRESS.rotate(180))


def test_without_its_extra_a_heic_file_fails_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.delitem(sys.modules, "fieldfilter._io.pages.heif", raising=False)
    with pytest.raises(FieldFilterError, match=r"two.heic: .*pip install '.\[heic]'"):
        as_page(FILES / "two.heic")


@pytest.mark.parametrize("kind", ["PDF", "TIFF", "JPEG"])
def test_a_binary_file_is_read_from_its_start_and_left_open(kind):
    for file in (io.BytesIO(), tempfile.NamedTemporaryFile(), tempfile.SpooledTemporaryFile()):  # noqa: SIM115
        with file:
            file.write(saved(kind))
            assert shows(as_page(file), ADDRESS)
            assert not file.closed
    assert shows(as_page(SimpleNamespace(read=lambda: saved(kind))), ADDRESS)


def test_a_file_opened_as_text_is_refused():
    with LETTER.open() as file, pytest.raises(FieldFilterError, match='"rb"'):
        as_page(file)


MAIL = {
    "mail.EML": (b"Subject: hello\r\n", "an e-mail"),
    "1700000000.M1P2.host": (b"Return-Path: <a@example.org>\n", "an e-mail"),
    "outlook.msg": (b"\xd0\xcf\x11\xe0", "an e-mail"),
    "letter.docx": (zipped("word/document.xml", ""), "an office file"),
    "scans.zip": (zipped("first.pdf", saved("PDF")), "an archive"),
    "attachment": (zipped("first.pdf", saved("PDF")), "an archive"),
    "fax.gif": (saved("GIF"), "not an image in"),
}
BESIDE = {
    "review.xlsx": zipped("xl/workbook.xml", ""),
    "Thumbs.db": b"\xd0\xcf\x11\xe0",
    "old.csv.gz": b"\x1f\x8b\x08",
    **dict.fromkeys(["keyed.csv", "labels.json", "f.toml", "report.html", "README"], b"text"),
    **dict.fromkeys([".draft.eml", "~$letter.docx"], b"text"),
}


def test_mail_that_is_no_scan_is_found_and_fails_with_a_remedy(tmp_path):
    for name, content in (BESIDE | {name: mail[0] for name, mail in MAIL.items()}).items():
        (tmp_path / name).write_bytes(content)
    assert list(find_scans([tmp_path])) == []
    assert [Path(path).name for path in find_scans([tmp_path], other_mail=True)] == sorted(MAIL)
    for name, (_, cause) in MAIL.items():
        with pytest.raises(FieldFilterError, match=cause):
            as_page(tmp_path / name)
