"""Tell scans, and mail that cannot be read, from whatever else lies in a folder."""

import re
from pathlib import Path
from typing import NamedTuple

HEAD_BYTES = 1024
_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "AVIF": rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,6}avi[fs])",
    "HEIF": rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
    "PDF": rb".{0,1000}%PDF-\d\.\d",
}
_SCAN_SUFFIXES = r"\.(png|jpe?g?|jfif|tiff?|bmp|webp|jp2|j2[kc]|jp[xf]|pdf|hei[cf]|hif|avif)"
_NOT_A_SCAN = "not an image in PNG, JPEG, TIFF, BMP, WebP, JPEG 2000, HEIC, AVIF or PDF format"


class _OtherMail(NamedTuple):
    suffixes: str
    signature: bytes
    cause: str


_OTHER_MAIL = (
    _OtherMail(
        "eml|emlx|msg|mbox|mbx|pst|ost|mht|mhtml|p7m|tnef",
        rb"(?i:Return-Path|Received|Delivered-To|MIME-Version|Message-ID): |From \S+ |\x78\x9f>\"",
        "an e-mail, which cannot be read; save it and its attachments as PDF or images",
    ),
    _OtherMail(
        "do[ct][xm]?|rtf|odt|odp|odg|wpd|wps|pages|pp[st][xm]?|pub|one|o?xps|ps",
        rb"\xd0\xcf\x11\xe0|\{\\rtf",
        "an office file, which cannot be read; save it as PDF",
    ),
    _OtherMail(
        "zipx?|7z|rar|tar|t?gz|t?bz2|t?xz|zst|cab",
        rb"PK\x03\x04|7z\xbc\xaf|Rar!|\x1f\x8b\x08|.{257}ustar",
        "an archive, which cannot be read; unpack it",
    ),
    _OtherMail("gif|jxl|djvu?|p[bgpn]m|pcx|dcx|sff|psd|svg", rb"GIF8[79]a", _NOT_A_SCAN),
)
# Workbooks and models are archives too, and a spooler's names may end in anything.
_NEVER_MAIL = r"\.(xl[st][xmb]?|ods|numbers|(csv|tsv|jsonl?|txt)(\.gz)?|npz|pth?|whl|db|tmp|bak)$"


def scan_format(head: bytes) -> str | None:
    """By a file's first bytes."""
    if _by_content(head):  # or a PDF near the start of an archive would pass for the whole
        return None
    return next((k for k, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def why_unreadable(name: str | None, head: bytes) -> str:
    """For a file in none of the formats."""
    if not head:
        return "the file is empty"
    mail = _by_name(Path(name or "")) or _by_content(head)
    return mail.cause if mail else _NOT_A_SCAN


def is_scan(path: Path) -> bool:
    return bool(re.fullmatch(_SCAN_SUFFIXES, path.suffix.lower()) or scan_format(_head(path)))


def is_other_mail(path: Path) -> bool:
    """Whether it may be a letter, though it is no scan."""
    if path.name.startswith((".", "~$")) or re.search(_NEVER_MAIL, path.name.lower()):
        return False
    return bool(_by_name(path) or _by_content(_head(path)))


def _by_name(path: Path) -> _OtherMail | None:
    suffix = path.suffix[1:].lower()
    return next((mail for mail in _OTHER_MAIL if re.fullmatch(mail.suffixes, suffix)), None)


def _by_content(head: bytes) -> _OtherMail | None:
    return next((mail for mail in _OTHER_MAIL if re.match(mail.signature, head, re.DOTALL)), None)


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError:
        return b""
