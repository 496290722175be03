import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from fieldfilter import FieldFilterError, read_pages
from fieldfilter._io.pages import read
from fieldfilter._io.pages.read import as_page, find_scans
from helpers import LETTER

PLAIN = Image.open(LETTER).convert("L")
GREY = np.asarray(PLAIN)
BILEVEL = PLAIN.point(lambda value: 255 * (value > 127)).convert("1")


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return {"exif": exif}


def ink_on_transparent(colour):
    return Image.merge("LA", (Image.new("L", PLAIN.size, colour), ImageOps.invert(PLAIN)))


ENCODINGS = {
    "jpeg": lambda: saved(PLAIN.convert("RGB"), "JPEG", quality=95, progressive=True),
    "cmyk": lambda: saved(PLAIN.convert("CMYK"), "JPEG", quality=95),
    "bmp": lambda: saved(PLAIN.convert("RGB"), "BMP"),
    "webp": lambda: saved(PLAIN, "WEBP", lossless=True),
    "jp2": lambda: saved(PLAIN, "JPEG2000"),
    "j2k": lambda: saved(PLAIN, "JPEG2000", no_jp2=True),
    "palette": lambda: saved(PLAIN.convert("RGB").quantize(32), "PNG"),
    "16-bit": lambda: saved(Image.fromarray(GREY.astype("u2") * 257), "PNG"),
    "12-bit": lambda: saved(Image.fromarray(GREY.astype("u2") * 16), "TIFF"),
    "float": lambda: saved(Image.fromarray(GREY.astype("f4") / 255), "TIFF"),
    "alpha": lambda: saved(ink_on_transparent(0), "PNG"),
    "exif-jpeg": lambda: saved(PLAIN.rotate(90, expand=True), "JPEG", quality=95, **turned(6)),
    "exif-tiff": lambda: saved(PLAIN.rotate(-90, expand=True), "TIFF", **turned(8)),
    "exif-png": lambda: saved(PLAIN.rotate(180), "PNG", **turned(3)),
    "g3": lambda: saved(BILEVEL, "TIFF", compression="group3"),
    "g4-min-is-white": lambda: saved(BILEVEL, "TIFF", compression="group4", tiffinfo={262: 0}),
    "pdf": lambda: saved(PLAIN, "PDF", resolution=150, quality=95),
    "pdf-false-size": lambda: saved(PLAIN, "PDF", resolution=10, quality=95),
    "pdf-g4": lambda: saved(BILEVEL, "PDF"),
    "false-unequal-dpi": lambda: saved(PLAIN, "PNG", dpi=(300, 75)),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_one_picture_in_every_encoding(encoding, tmp_path):
    path = tmp_path / "Relevé n°1 (copie).dat"
    path.write_bytes(ENCODINGS[encoding]())
    (page,) = read_pages(path)
    assert page.image.shape == GREY.shape
    assert page.pixel_aspect == 1
    assert (np.abs(page.image.astype(int) - GREY) > 130).mean() < 1e-3


def test_white_ink_on_transparency_is_not_lost():
    (page,) = read_pages(saved(ink_on_transparent(255), "PNG"))
    assert np.array_equal(page.image, 255 - GREY)


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_pages_come_in_order(kind):
    frames = [Image.new("L", (60, 80), 20 * index) for index in range(11)]
    pages = list(read_pages(saved(frames[0], kind, save_all=True, append_images=frames[1:])))
    assert [(page.index, round(page.image.mean() / 20)) for page in pages] == [
        (i, i) for i in range(11)
    ]


def test_a_bad_page_does_not_lose_those_after_it():
    options = {
        "save_all": True,
        "append_images": [PLAIN, PLAIN],
        "compression": "tiff_adobe_deflate",
    }
    content = bytearray(saved(PLAIN, "TIFF", **options))
    with Image.open(io.BytesIO(content)) as image:
        image.seek(1)
        start = image.tag_v2[273][0]
    content[start : start + 64] = bytes(64)
    good = []
    with pytest.raises(FieldFilterError, match="page 1"):
        good.extend(page.index for page in read_pages(bytes(content)))
    assert good == [0, 2]


@pytest.mark.parametrize(
    "encoding", ["jpeg", "bmp", "webp", "jp2", "palette", "g3", "12-bit", "pdf"]
)
def test_a_cut_short_file_is_never_read_in_silence(encoding):
    content = ENCODINGS[encoding]()
    with pytest.raises(FieldFilterError, match=r"ends early|damaged"):
        list(read_pages(content[: len(content) * 2 // 3]))


@pytest.mark.parametrize("share", [0.4, 0.55, 0.7, 0.9])
def test_a_cut_short_tiff_says_that_pages_are_missing(share):
    content = saved(
        BILEVEL, "TIFF", save_all=True, append_images=[BILEVEL] * 2, compression="group4"
    )
    pages = read_pages(content[: int(len(content) * share)])
    assert next(pages).index == 0
    with pytest.raises(FieldFilterError, match="ends early"):
        list(pages)


def encrypted_pdf():
    keys = b"/O <%s> /U <%s>" % (b"ab" * 32, b"cd" * 32)
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 %s >> /ID [<01><01>] /Root" % keys
    return saved(PLAIN, "PDF").replace(b"/Root", lock)


def png_claiming(width, height):
    content = bytearray(saved(Image.new("L", (8, 8)), "PNG"))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"Dear Sir", "not an image"),
        (encrypted_pdf, "encrypted"),
        (lambda: png_claiming(12_000, 12_000), "limit"),
        (lambda: png_claiming(90_000, 90_000), "limit"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "scan.png").write_bytes(content())
    with pytest.raises(FieldFilterError, match=rf"scan\.png: .*{cause}"):
        list(read_pages(tmp_path / "scan.png"))


def test_the_page_limit(monkeypatch):
    monkeypatch.setattr(read, "MAX_PAGES", 2)
    with pytest.raises(FieldFilterError, match="more than 2 pages"):
        list(read_pages(saved(BILEVEL, "TIFF", save_all=True, append_images=[BILEVEL] * 2)))


ARRAYS = {
    "float-unit": GREY / 255,
    "float-255": GREY.astype("f4"),
    "uint16": GREY.astype("u2") * 257,
    "big-endian": (GREY.astype("u2") * 257).astype(">u2"),
    "int64": GREY.astype(int),
    "one-channel": GREY[..., None],
    "rgb": np.dstack([GREY] * 3),
    "rgba": np.dstack([GREY] * 3 + [GREY * 0 + 255]),
    "rgb-padded": np.dstack([GREY] * 3 + [GREY * 0]),
    "ink-in-alpha": np.dstack([GREY * 0] * 3 + [255 - GREY]),
    "strided": np.repeat(GREY, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray(GREY),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_are_read_rightly_and_copied(name):
    array = ARRAYS[name]
    array.flags.writeable = False
    image = as_page(array).image
    assert np.array_equal(image, GREY)
    assert not np.shares_memory(image, array)


def test_a_bool_array():
    assert np.array_equal(as_page(GREY > 127).image, 255 * (GREY > 127))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.zeros((3, 50, 60)), "shape"),
        (np.zeros(9), "shape"),
        (np.zeros((0, 9)), "no pixels"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9), -1.0), "scale them"),
        (np.zeros((9, 9), complex), "not an image"),
        (None, "path or bytes"),
        (saved(BILEVEL, "TIFF", save_all=True, append_images=[BILEVEL]), "read_pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_one_page_is_refused(given, cause):
    with pytest.raises(FieldFilterError, match=cause):
        as_page(given)


def test_a_folder_gives_scans_by_name_or_content(tmp_path):
    (tmp_path / "inner").mkdir()
    scan = LETTER.read_bytes()
    for name, content in {
        "a.JPG": b"",
        "b": scan,
        "c.txt": b"BMW",
        "._a.JPG": b"x",
        "inner/d.png": scan,
    }.items():
        (tmp_path / name).write_bytes(content)
    assert list(find_scans([tmp_path])) == [
        str(tmp_path / n) for n in ("a.JPG", "b", "inner/d.png")
    ]
