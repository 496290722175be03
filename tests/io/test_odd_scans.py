"""Scans as odd devices write them give the same page as clean ones, or the true cause."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile

from fieldfilter import FieldFilterError, read_pages
from fieldfilter._io.pages import pdf
from fieldfilter._io.pages.read import each_page

INK = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (60, 80), p=[0.2, 0.8])
PICTURE = Image.fromarray(INK)


@pytest.fixture(autouse=True)
def _says_nothing(caplog, capfd):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert not [*caught, *caplog.get_records("call")]
    assert capfd.readouterr() == ("", "")


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def only_page(content):
    (page,) = read_pages(content)
    return page


def tiff(*pages, order="<", big=False):
    """From (pixels, tags) pairs. A pair under tag 330 is a child, and a float is a fraction."""
    word = "Q" if big else "I"
    content = bytearray(b"II" if order == "<" else b"MM")
    content += struct.pack(order + "HHH", 43, 8, 0) if big else struct.pack(order + "H", 42)
    start = len(content)
    content += bytes(8)

    def add(data):
        content.extend(data)
        return len(content) - len(data)

    def directory(pixels, own, following):
        data = zlib.compress(pixels.tobytes()) if own.get(259) == 8 else pixels.tobytes()
        tags = {256: pixels.shape[1], 257: len(pixels), 258: 8, 262: 1, 279: len(data)} | own
        tags[273] = add(data)
        if 330 in tags:
            tags[330] = directory(*tags[330], 0)
        table = struct.pack(order + ("Q" if big else "H"), len(tags))
        for tag, value in sorted(tags.items()):
            kind = 5 if isinstance(value, float) else 4
            if kind == 5:
                value = add(struct.pack(order + "II", int(value), 1))
            table += struct.pack(f"{order}HH{word}I{'4x' * big}", tag, kind, 1, value)
        return add(table + struct.pack(order + word, following))

    offset = 0
    for page in reversed(pages):
        offset = directory(*page, offset)
    struct.pack_into(order + word, content, start, offset)
    return bytes(content)


@pytest.mark.parametrize("codec", [1, 8])
@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_every_layout_of_tiff(order, big, codec, tmp_path):
    content = tiff((INK, {259: codec}), (~INK, {259: codec}), order=order, big=big)
    (tmp_path / "scan").write_bytes(content)
    for source in (content, tmp_path / "scan"):
        assert np.array_equal([page.image for page in read_pages(source)], [INK, ~INK])


SMALL = INK[::4, ::4]


@pytest.mark.parametrize(
    "pages",
    [
        [(SMALL, {254: 1}), (INK, {})],
        [(SMALL, {255: 2}), (INK, {})],
        [(SMALL, {254: 1, 330: (INK, {})})],
        [(INK, {330: (SMALL, {254: 1})})],
        [(SMALL, {254: 1}), (INK, {254: 1})],
    ],
)
def test_a_preview_is_not_the_page(pages):
    assert np.array_equal(only_page(tiff(*pages)).image, INK)


def test_each_page_has_its_own_resolution_with_or_without_a_unit():
    fax, squashed = {282: 204.0, 283: 98.0}, INK[:40]
    tags = fax | {296: 2}, {}, fax | {296: 1}, {282: 2.0, 283: 1.0, 296: 1}
    pages = read_pages(tiff(*((squashed, own) for own in tags)))
    assert [page.pixel_aspect for page in pages] == [204 / 98, 1, 204 / 98, 2]


@pytest.mark.parametrize(("codec", "name"), [(50001, "WebP"), (34712, "JPEG 2000"), (999, "999")])
def test_an_unknown_codec_costs_its_own_page_only(codec, name):
    bad, good = each_page(tiff((INK, {259: codec}), (INK, {})))
    assert f"{name}, which cannot be read" in bad.cause
    assert (good.index, np.array_equal(good.image, INK)) == (1, True)


def exif(*entries):
    table = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + table + bytes(4)


TURNED = 0x112, 3, 1, 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    ("tags", "turned"),
    [
        (b"Exif\0\0garbage!!", False),
        (exif((0x112, 3, 1, 0)), False),
        (exif((0x112, 2, 2, 0x78)), False),
        (exif(TURNED, (0x8825, 4, 1, 9999)), True),
        (exif(TURNED, (0x11A, 2, 4, 0x787878)), True),
        (exif(TURNED, (0x131, 2, 50, 9999)), True),
        (exif(TURNED, TURNED)[:-9], True),
    ],
    ids=range(7),
)
def test_odd_exif_never_costs_the_photo(kind, tags, turned):
    page = only_page(saved(PICTURE, kind, exif=tags, quality=95))
    assert np.array_equal(page.image > 127, np.rot90(INK, -turned) > 127)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_size_that_pillow_warns_of(kind, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", INK.size - 1)
    assert only_page(saved(PICTURE, kind)).image.shape == INK.shape


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000"])
def test_a_cut_file_fails_though_the_host_lets_pillow_load_it(kind, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    content = saved(PICTURE, kind)
    assert only_page(content).image.shape == INK.shape
    with pytest.raises(FieldFilterError, match=r"ends early|damaged"):
        only_page(content[: len(content) * 4 // 5])


def stream(keys, data):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (keys, len(data), data)


def image(pixels, keys=b"", data=None):
    head = b"/Subtype/Image/Width %d/Height %d" % pixels.shape[::-1]
    depth = b"" if b"ImageMask" in keys else b"/ColorSpace/DeviceGray/BitsPerComponent 8"
    return stream(head + depth + keys, data or pixels.tobytes())


def document(drawing, fifth, sixth=b"null", page=b"", catalog=b""):
    """A page of 80 × 60 points, which knows objects 5 and 6 as /A and /B."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 80 60]/Contents 4 0 R%s" % page
        + b"/Resources<</XObject<</A 5 0 R/B 6 0 R>>>>>>",
        *(stream(b"", drawing), fifth, sixth),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.5\n" + body + b"trailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"


SCAN, STAMP = b"q 80 0 0 60 0 0 cm /A Do Q ", b"0 g 5 5 20 8 re f "
LOST = image(INK, b"/Filter/DCTDecode", b"no JPEG")
STENCIL = image(INK, b"/ImageMask true", np.packbits(INK).tobytes())
FORM = b"/Subtype/Form/BBox[0 0 80 60]"


@pytest.mark.parametrize(
    "parts",
    [
        (SCAN, LOST),
        (SCAN + STAMP, LOST),
        (b"1 g 0 0 80 60 re f " + SCAN + STAMP, LOST),
        (b"/B Do", LOST, stream(FORM, SCAN)),
        (b"80 0 0 60 0 0 cm /B Do", LOST, stream(FORM, b"/A Do")),
        (SCAN + b"80 0 0 20 0 0 cm /B Do", image(INK), LOST),
    ],
    ids=["alone", "stamped", "on-white", "in-a-form", "in-a-scaled-form", "one-layer"],
)
def test_a_scan_that_cannot_be_decoded_is_an_error(parts):
    with pytest.raises(FieldFilterError, match="image is damaged"):
        only_page(document(*parts))


@pytest.mark.parametrize(
    "parts",
    [
        (SCAN, b"null"),
        (SCAN + STAMP, b"<<>>"),
        (b"/C Do", b"null"),
        (b"/B Do", b"null", stream(FORM, SCAN)),
    ],
    ids=["alone", "stamped", "unlisted", "in-a-form"],
)
def test_a_scan_that_is_not_in_the_file_is_an_error(parts):
    for content in (document(*parts), document(*parts).replace(b"5 0 obj", b"9 0 obj")):
        with pytest.raises(FieldFilterError, match="image is missing"):
            only_page(content)


def test_a_drawing_needs_no_image():
    assert only_page(document(b"/B Do", b"null", stream(FORM, STAMP))).image.min() == 0


ATTACHED = b"/Names<</EmbeddedFiles<</Names[(a.pdf)<</F(a.pdf)/EF<</F 6 0 R>>>>]>>>>"
XFA = b"/AcroForm<</Fields[]/XFA 6 0 R>>"


@pytest.mark.parametrize(
    ("harmless", "key", "cause"),
    [(ATTACHED, b"/Collection<<>>", "portfolio"), (XFA, b"/NeedsRendering true", "XFA form")],
)
def test_a_placeholder_page_is_not_the_mail(harmless, key, cause):
    parts = SCAN, image(INK), stream(b"", b"<data/>")
    assert np.array_equal(only_page(document(*parts, catalog=harmless)).image, INK)
    with pytest.raises(FieldFilterError, match=cause):
        only_page(document(*parts, catalog=harmless + key))


def test_a_lost_logo_does_not_cost_the_scan():
    page = only_page(document(SCAN + b"6 0 0 6 0 0 cm /B Do", image(INK), LOST))
    assert page.image.shape == (250, 334)


@pytest.mark.parametrize(
    ("key", "mask"), [(b"/SMask", image(~INK)), (b"/Mask", STENCIL)], ids=["soft", "hard"]
)
def test_a_sharp_mask_over_a_coarse_picture(key, mask):
    page = only_page(document(SCAN, image(SMALL * 0, key + b" 6 0 R"), mask))
    sampled = np.asarray(Image.fromarray(page.image).resize(PICTURE.size, Image.Resampling.BOX))
    assert np.array_equal(sampled > 127, INK > 127)


def test_a_filled_field_is_sharper_than_the_scan_under_it():
    field = b"/Annots[<</Subtype/Widget/FT/Tx/T(zip)/V(1)/F 4/Rect[0 0 80 60]/AP<</N 6 0 R>>>>]"
    page = only_page(document(SCAN, image(SMALL | 255), stream(FORM, STAMP), field))
    assert page.image.shape == (250, 334)
    assert (page.image < 128).mean() == pytest.approx(20 * 8 / INK.size, rel=0.1)


@pytest.mark.parametrize("scan", [image(INK), STENCIL], ids=["grey", "stencil"])
def test_a_plain_scan_keeps_its_own_pixels(scan):
    link = b"/Annots[<</Subtype/Link/Border[0 0 0]/Rect[0 0 9 9]>>]"
    assert np.array_equal(only_page(document(SCAN, scan, page=link)).image, INK)


def test_a_blank_pdf_page():
    assert only_page(document(SCAN, image(INK | 255))).image.min() == 255
    assert only_page(document(b"", b"null")).image.min() == 255


def test_a_pdf_is_opened_again_by_its_bytes_and_not_by_its_pages(monkeypatch):
    content = saved(PICTURE, "PDF", save_all=True, append_images=[PICTURE] * 29)
    openings, real = [], pdf._open
    monkeypatch.setattr(pdf, "_open", lambda file: openings.append(1) or real(file))
    monkeypatch.setattr(pdf, "_BYTES_PER_OPENING", len(content) // 2 + 1)
    assert [page.index for page in read_pages(content)] == list(range(30))
    assert len(openings) == 2
