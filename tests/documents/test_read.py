"""`FieldFilter.read`, and the same documents through the command."""

import csv
import gc
import io
import weakref

import cv2
import numpy as np
import pytest
from PIL import Image

from fieldfilter import Field, FieldFilter, FieldFilterError
from fieldfilter._documents.blank import is_blank
from fieldfilter._io.pages.read import as_page
from helpers import SAMPLES, records

BLANK = np.full((200, 700), 255, np.uint8)


def as_file(pages, kind="TIFF"):
    first, *others = map(Image.fromarray, pages)
    content = io.BytesIO()
    first.save(content, kind, save_all=True, append_images=others)
    return content.getvalue()


@pytest.fixture
def address(page):
    """It has the ZIP code 70472."""
    return page.image[480:680, :700]


@pytest.fixture
def configured(tmp_path):
    def load(text, pipeline=None):
        (tmp_path / "f.toml").write_text(text)
        return FieldFilter.from_config(tmp_path / "f.toml", pipeline=pipeline)

    return load


def test_a_path_bytes_and_a_binary_file_give_one_document(digits, address, tmp_path):
    path = tmp_path / "two.pdf"
    path.write_bytes(as_file([BLANK, address], "PDF"))
    with path.open("rb") as file:
        found = [document for s in (path, path.read_bytes(), file) for document in digits.read(s)]
    assert [document.source for document in found] == [str(path), None, str(path)]
    for document in found:
        assert (document.pages, document.needs_review) == ((0, 1), False)
        assert [(f.value, f.page, f.form) for f in document.fields] == [("70472", 1, None)]
    assert [document.pages for document in digits.read(address)] == [(0,)]


def test_documents_come_as_they_are_read_and_no_page_is_kept(configured):
    seen = []

    def pipeline(result):
        seen.append(weakref.ref(result.page))
        return [Field("zip", "01234")]

    digits, kept = configured("[documents]\nsplit = 2", pipeline), []
    for document in digits.read(as_file([BLANK] * 10)):
        assert [field.page for field in document.fields] == list(document.pages)
        assert len(seen) == document.pages[-1] + 1
        kept.append(document)
        gc.collect(0)
        assert sum(page() is not None for page in seen) <= 1
    assert (len(kept), digits.status()["accepted_share"]) == (5, 1)


def test_a_damaged_page_needs_review_and_a_source_with_no_page_raises(digits, address):
    content = as_file([address, address])
    (document,) = digits.read(content[: len(content) * 3 // 4])
    assert [reason[:14] for reason in document.reasons] == ["failed: page 1"]
    assert [field.value for field in document.fields] == ["70472"]
    with pytest.raises(FieldFilterError, match="not an image"):
        list(digits.read(b"no image"))


def test_an_audit_picks_the_same_pages_in_another_file(configured):
    digits = configured("[documents]\nsplit = 1\naudit = 0.5", lambda _: [Field("zip", "01234")])
    pages = [np.full((40, 40), 255 - shade, np.uint8) for shade in range(12)]
    picked = [document.needs_review for document in digits.read(as_file(pages))]
    assert [d.needs_review for d in digits.read(as_file(pages[::-1]))] == picked[::-1]
    assert set(picked) == {True, False}


def scanned_sheet(page, text="", ink=40):
    """Grey paper with noise, dust, punched holes, a shadow, a streak, and writing on its back."""
    random = np.random.default_rng(0)
    back = cv2.GaussianBlur(cv2.resize(page.image, (827, 1169))[:, ::-1], (0, 0), 1)
    sheet = (235 - 0.12 * (255 - back) + random.normal(0, 3, back.shape)).astype(np.uint8)
    sheet[:, :9], sheet[-6:], sheet[:, 600] = 60, 30, 120
    for y in (430, 740):
        cv2.circle(sheet, (48, y), 12, 20, -1)
    for x, y in random.integers(0, 800, (30, 2)).tolist():
        cv2.circle(sheet, (x, y), 1, 70, -1)
    return cv2.putText(sheet, text, (300, 500), cv2.FONT_HERSHEY_SIMPLEX, 0.7, ink, 1)


def test_a_sheet_is_blank_unless_anything_is_written_on_it(page):
    assert is_blank(as_page(scanned_sheet(page)))
    assert not is_blank(as_page(scanned_sheet(page, "No")))
    assert not is_blank(as_page(scanned_sheet(page, "in pencil", ink=150)))
    assert not is_blank(as_page(np.zeros((300, 200), np.uint8)))


def test_split_documents_agree_everywhere(cli, configured, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mail").mkdir()
    words = np.ascontiguousarray(address[:, ::-1][:, 400:])
    (tmp_path / "mail/batch.tif").write_bytes(as_file([address, words, BLANK, BLANK, words]))
    (tmp_path / "mail/mail.eml").write_text("Subject: hello")
    digits = configured('[fields.zip]\nrequired = true\n[documents]\nsplit = "blank"')
    assert [(d.pages, d.reasons) for d in digits.read("mail/batch.tif")] == [
        ((0, 1), ()),
        ((4,), ("zip is missing",)),
    ]

    def extract(*flags):
        return cli("extract", "mail", "--config", "f.toml", "--jobs", 1, *flags)

    status, output, _ = extract("--table", "t.csv", "--jsonl")
    assert (status, [line["document"] for line in records(output)]) == (1, [0, 0, None, None, 1, 0])
    with open("t.csv", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        rows = [(r["pages"], r["zip"], r["reason"][:17]) for r in csv.DictReader(file)]
    assert rows == [
        ("0 to 1", "70472", ""),
        ("4", "", "zip is missing"),
        ("0", "", "failed: an e-mail"),
    ]

    summary = extract("--split", 3, "--audit", 1)[1]
    assert "document 0 (pages 0 to 2) needs review: audit: every value must be checked" in summary
    assert "document 1 (pages 3 to 4) needs review: it has 2 of 3 pages; zip is missing" in summary


def test_a_black_a_white_and_a_mirrored_page_need_review(digits, page):
    for image in (BLANK, 255 - BLANK, np.ascontiguousarray(page.image[:, ::-1])):
        (document,) = digits.read(image)
        assert document.needs_review


def test_a_document_names_its_pool_and_its_config(digits, configured, address):
    (plain,), (first,), (second,) = (
        one.read(address)
        for one in (digits, configured("[fields.zip]"), configured("[fields.phone]"))
    )
    assert (plain.pool, plain.config, plain.type) == (digits.status()["pool"], None, None)
    assert len({first.config, second.config, None}) == 3


FORM = f"""
[forms.reply]
image = '{SAMPLES / "reply/blank.png"}'
zones.zip = [75, 475, 260, 70]
zones.new_zip = [655, 475, 260, 70]
[fields.zip]
[fields.new_zip]
kind = "postcode"
countries = ["US"]
"""


def test_with_forms_a_letter_needs_review_and_a_back_that_shows_its_front_does_not(
    configured, address
):
    front = cv2.imread(str(SAMPLES / "reply/scans/copy-2.png"), cv2.IMREAD_GRAYSCALE)
    back = (250 - 0.08 * (255 - front[:, ::-1])).astype(np.uint8)
    digits = configured(FORM + "[documents]\nsplit = 2")
    form, unknown = digits.read(as_file([front, back, address, BLANK]))
    assert (form.type, form.reasons, {field.page for field in form.fields}) == ("reply", (), {0})
    assert [(reason.code, reason.page) for reason in unknown.reasons] == [("not_a_form", 2)]
    assert [(field.value, field.accepted) for field in unknown.fields] == [("70472", False)]
    assert [field.accepted for field in digits.extract(address)] == [False]

    (letter,) = configured(FORM + '[types.letter]\nfields = "zip"').read(address)
    assert (letter.type, letter.reasons, letter.fields[0].name) == ("letter", (), "zip")


def test_faint_digits_count_unless_they_read_better_in_a_mirror(configured, address):
    faint = (250 - 0.18 * (255 - address)).astype(np.uint8)
    assert is_blank(as_page(faint))
    digits = configured("[fields.zip]")
    assert [field.value for field in digits.extract(faint)] == ["70472"]
    assert digits.extract(np.ascontiguousarray(faint[:, ::-1])) == []


def test_an_empty_inbox_is_no_fault(cli, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for old in (None, "a clerk's work"):
        if old:
            (tmp_path / "t.csv").write_text(old)
        status, output, errors = cli("extract", inbox, "--table", tmp_path / "t.csv")
        assert (status, output, "no scans" in errors) == (0, "", True)
        assert (old or "needs review") in (tmp_path / "t.csv").read_text()


def test_a_pipelines_value_that_cannot_be_checked_sends_its_document_to_review(configured):
    text = "[fields.a]\nkind = 'amount'\n[fields.total]\nkind = 'amount'\nsum_of = ['a']"
    (document,) = configured(text, lambda _: [Field("total", "1,200.50")]).read(BLANK)
    assert "'1,200.50' for total" in document.reasons[0]
