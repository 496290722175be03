"""Write the synthetic sample forms: their blanks, some filled copies and their keyed values.

    python samples/generate_form.py

The fonts come from Debian's fonts-comic-neue, -rufscript, -humor-sans and -liberation. The phone
numbers are in the range kept for fiction. Each folder's fieldfilter.toml has a zone round each box.
"""

import csv
import datetime
from collections import ChainMap
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from generate import SIZE, unsteady

HERE = Path(__file__).parent
HANDS = "ComicNeue-Regular", "Rufscript010", "Humor-Sans", "ComicNeue-Italic"
NAMES = "Ada Sample", "Bo Example", "Cy Specimen", "Di Pattern"
CAUSES = {"theft": "Theft", "water": "Water damage", "fire": "Fire"}


class Sheet(NamedTuple):
    title: str
    code: str
    boxes: dict  # for each field: its label, its box, and the cells of its comb, 0 for a tick box


REPLY = Sheet("Change of address", "Form CA-1", {
    "born": ("Date of birth", (80, 310, 400, 60), 8),
    "moved": ("Date of the move", (660, 310, 400, 60), 8),
    "old_postcode": ("Old postcode", (80, 480, 250, 60), 5),
    "new_postcode": ("New postcode", (660, 480, 250, 60), 5),
    "phone": ("Phone", (80, 630, 440, 60), 1),
    "fax": ("Fax", (660, 630, 440, 60), 1),
})  # fmt: skip
CLAIM = Sheet("Claim for a loss", "Form CL-2, page 1 of 2", {
    "policy": ("Policy number", (80, 310, 350, 60), 7),
    "lost": ("Date of the loss", (660, 310, 400, 60), 8),
    "postcode": ("Postcode", (80, 480, 250, 60), 5),
    "phone": ("Phone", (660, 480, 440, 60), 1),
    **{key: (word, (80 + 290 * i, 630, 36, 36), 0) for i, (key, word) in enumerate(CAUSES.items())},
})  # fmt: skip
COSTS = Sheet("Cost of the repair", "Form CL-2, page 2 of 2", {
    "labour": ("Labour, in dollars", (80, 310, 400, 60), 1),
    "materials": ("Materials, in dollars", (80, 470, 400, 60), 1),
    "total": ("Total of both", (80, 630, 400, 60), 1),
})  # fmt: skip


@cache
def font_path(name):
    for path in Path("/usr/share/fonts").rglob(f"{name}.[ot]tf"):
        return str(path)
    raise SystemExit(f"the font {name} is not installed; the top of {__file__} has the packages")


def blank(sheet):
    page = Image.new("L", SIZE, 255)
    draw = ImageDraw.Draw(page)

    def text(x, baseline, words, size, style="Regular", anchor="ls"):
        font = ImageFont.truetype(font_path(f"LiberationSans-{style}"), size)
        draw.text((x, baseline), words, 17, font, anchor=anchor)

    text(80, 84, sheet.title, 44, "Bold")
    text(1160, 60, "Sample Insurance Company", 22, "Bold", "rs")
    text(1160, 88, "9 Quay Road, Boston, MA 02110", 20, anchor="rs")
    draw.line([(80, 110), (1160, 110)], 17, 3)
    text(80, 146, "Please write one digit in each box, and leave out what does not apply.", 21)
    text(80, 230, "Name", 23)
    draw.line([(160, 234), (1160, 234)], 68, 1)
    for label, (x, y, width, height), cells in sheet.boxes.values():
        text(*((x, y - 14) if cells else (x + width + 16, y + height - 9)), label, 23)
        draw.rectangle([x, y, x + width, y + height], outline=68, width=2)
        for cell in range(1, cells):
            edge = x + cell * width // cells
            draw.line([(edge, y), (edge, y + height)], 102, 1)
        for cell, letter in enumerate("MMDDYYYY" if cells == 8 else ""):
            text(x + (cell + 0.5) * width / cells, y + height + 22, letter, 16, anchor="ms")
    text(80, 770, "We use these details only to keep your policy up to date.", 19)
    text(80, 798, "Return this form by post, or fax it to (617) 555-0100.", 19)
    text(1160, 798, f"{sheet.code}, synthetic", 17, "Italic", "rs")
    return page


def date(random, first, last):
    """What is written, and its value; and so for the others."""
    day = datetime.date(random.randint(first, last), random.randint(1, 12), random.randint(1, 28))
    return day.strftime("%m%d%Y"), day.isoformat()


def postcode(random):
    code = random.choice(["100", "303", "530", "606", "752", "941"]) + str(random.randint(10, 39))
    return code, code


def phone(random):
    area, last = random.choice([212, 262, 312, 415, 617, 808]), random.randint(100, 199)
    written = random.choice(["{} 555 0{}", "{}-555-0{}", "{}5550{}"]).format(area, last)
    return written, f"+1{area}5550{last}"


def reply(random):
    values = [date(random, 1940, 2005), date(random, 2023, 2026)]
    values += [entry(random) for entry in (postcode, postcode, phone, phone)]
    return {f: value for f, value in zip(REPLY.boxes, values, strict=True) if random.random() > 0.2}


def claim(random):
    policy = str(random.randrange(10**6, 10**7))
    values = (policy, policy), date(random, 2023, 2025), postcode(random), phone(random)
    return dict(zip(CLAIM.boxes, values, strict=False)) | {random.choice([*CAUSES]): ("x", None)}


def costs(random):
    cents = [random.randrange(2000, 48000, 5) for _ in range(2)]
    amounts = [f"{amount / 100:.2f}" for amount in (*cents, sum(cents))]
    return {field: (amount, amount) for field, amount in zip(COSTS.boxes, amounts, strict=True)}


def filled(seed, sheet=REPLY, entries=reply):
    """A scan of a filled copy, and its values."""
    random = Random(seed)
    hand = font_path(HANDS[seed % len(HANDS)])
    unit = (
        random.uniform(29, 36) / -ImageFont.truetype(hand, 100).getbbox("8", anchor="ls")[1] * 100
    )
    ink, shade = Image.new("L", SIZE, 255), random.randint(20, 90)
    draw = ImageDraw.Draw(ink)

    def write(words, x, baseline, pitch=None):
        for character in words:
            font = ImageFont.truetype(hand, unit * random.uniform(0.93, 1.07))
            step = pitch or font.getlength(character) + random.uniform(1, 4)
            at = (
                x + step / 2 + random.uniform(-3, 3) * bool(pitch),
                baseline + random.uniform(-2, 2),
            )
            draw.text(at, character, shade, font, anchor="ms")
            x += step

    write(random.choice(NAMES), 200, 226)
    written = entries(random)
    for field, (text, _) in written.items():
        _, (x, y, width, height), cells = sheet.boxes[field]
        baseline = y + height - random.uniform(8, 16)
        if not cells:
            for start, end in (x, x + width), (x + width, x):
                ends = [(start, y), (end, y + height)]
                draw.line([tuple(v + random.uniform(-4, 4) for v in end) for end in ends], shade, 3)
        elif cells > 1:
            write(text, x, baseline, width / cells)
        else:
            write(text, x + random.uniform(12, 50), baseline)
    page = np.minimum(blank(sheet), unsteady(np.asarray(ink), random))
    fed = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), random.uniform(-2, 2), 1)
    fed[:, 2] += random.uniform(-20, 20), random.uniform(-15, 15)
    scan = cv2.warpAffine(page, fed, SIZE, borderValue=255)
    values = {field: value for field, (_, value) in written.items() if value}
    for cause in written.keys() & CAUSES:
        values["cause"] = cause
    return scan, values


def save(images, path):
    """In eight levels of grey, to keep the file small."""
    pages = [Image.fromarray(np.round(np.asarray(im) / 255 * 7).astype("u1"), "P") for im in images]
    for page in pages:
        page.putpalette([round(level * 255 / 7) for level in range(8) for _ in "RGB"])
    tiff = {"save_all": True, "append_images": pages[1:], "compression": "tiff_adobe_deflate"}
    path.parent.mkdir(parents=True, exist_ok=True)
    pages[0].save(path, dpi=(150, 150), **(tiff if pages[1:] else {"optimize": True}))


def write_copies(folder, name, count, pages, fields):
    with (folder / "keyed.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["image", *fields], lineterminator="\n")
        table.writeheader()
        for seed in range(1, count + 1):
            scans, values = zip(*(filled(seed, *page) for page in pages), strict=True)
            save(scans, folder / "scans" / name.format(seed))
            table.writerow(ChainMap({"image": name.format(seed)}, *values))


def main():
    for path, sheet in ("reply/blank", REPLY), ("claim/page-1", CLAIM), ("claim/page-2", COSTS):
        save([blank(sheet)], HERE / f"{path}.png")
    write_copies(HERE / "reply", "copy-{}.png", 6, [(REPLY, reply)], REPLY.boxes)
    fields = [*(field for field in CLAIM.boxes if field not in CAUSES), "cause", *COSTS.boxes]
    write_copies(HERE / "claim", "claim-{}.tif", 4, [(CLAIM, claim), (COSTS, costs)], fields)


if __name__ == "__main__":
    main()
