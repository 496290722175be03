"""Write the synthetic sample letters, their COCO labels and keyed values, and a customer list.

    python samples/generate.py

The fonts come from Debian's fonts-comic-neue, -klee, -kiloji, -seto, -rufscript, -yusei-magic,
-nanum-extra, -yozvox-yozfont-standard-kana and -liberation. The phone numbers are in the range kept
for fiction.
"""

import csv
import json
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from stdnum import luhn

HERE = Path(__file__).parent
SIZE = 1240, 880
HANDS = """
    ComicNeue-Regular KleeOne-Regular kiloji_p setofont Rufscript010 YOzRSF NanumBarunpenR
    YuseiMagic-Regular
""".split()  # noqa: SIM905
OPENINGS = [
    "I have moved house since my last letter.",
    "The parcel that I ordered has not come.",
    "Please send me a copy of the last bill.",
    "I would like to close my old account.",
]


def letter(random):
    """The lines as (text, field) pieces; a piece with a field is a number."""

    def digits(count):
        return "".join(random.choices("0123456789", k=count))

    form = random.choice(["{} 555 01{}", "{}-555-01{}", "{}.555.01{}", "{}55501{}"])
    phone = form.format(random.randint(201, 989), digits(2))
    return [
        [("Dear Sir or Madam,", None)],
        [(random.choice(OPENINGS), None)],
        [("My customer code is ", None), (digits(8), "customer_code"), (" and I now", None)],
        [("live at ", None), (str(random.randint(12, 98)), "street"), (" Mill Lane,", None)],
        [("Brookfield ", None), (digits(5), "zip")],
        [("You can call me on ", None), (phone, "phone"), (" any day.", None)],
        [("With thanks and best wishes", None)],
    ]


def write(lines, font_path, random):
    page = Image.new("L", SIZE, 255)
    draw = ImageDraw.Draw(page)
    unit = 31 / -ImageFont.truetype(font_path, 100).getbbox("8", anchor="ls")[1] * 100
    numbers = []
    for row, line in enumerate(lines):
        x, baseline = 70 + random.uniform(0, 20), 130 + 105 * row
        for text, field in line:
            boxes = []
            for character in text:
                font = ImageFont.truetype(font_path, unit * random.uniform(0.94, 1.06))
                at = x, baseline + random.uniform(-1.5, 1.5)
                draw.text(at, character, random.randint(20, 70), font, anchor="ls")
                if character != " ":
                    boxes.append(draw.textbbox(at, character, font, anchor="ls"))
                x += 22 if character == " " else font.getlength(character) + random.uniform(0, 2)
            if field:
                low, high = np.min(boxes, axis=0)[:2] - 2, np.max(boxes, axis=0)[2:] + 2
                numbers.append((field, text, [round(value) for value in (*low, *(high - low))]))
    return unsteady(np.asarray(page), random), numbers


def unsteady(page, random):
    noise = np.random.default_rng(random.getrandbits(32)).standard_normal((2, *page.shape))
    waves = [cv2.GaussianBlur(field.astype(np.float32), (0, 0), 7) for field in noise]
    rows, columns = np.indices(page.shape, np.float32)
    x, y = (
        grid + 0.8 * wave / wave.std() for grid, wave in zip((columns, rows), waves, strict=True)
    )
    return cv2.remap(page, x, y, cv2.INTER_LINEAR, borderValue=255) // 17 * 17


def write_letterhead(fonts):
    """A letter with numbers that are no fields, for the rules in fieldfilter.toml."""
    random = Random(0)
    numbers = sorted(f"{number:07}" for number in random.sample(range(10**7), 50))
    customers = [number + luhn.calc_check_digit(number) for number in numbers]
    rows = [f"{code},{random.randint(1995, 2025)}\n" for code in customers]
    (HERE / "customers.csv").write_text("customer,since\n" + "".join(rows))
    lines = [
        "",
        "Dear Sir or Madam,",
        f"My customer code is {customers[20]} and my claim",
        "for $12500 is still open. I now live at",
        "48 Mill Lane, Brookfield 53045",
        "You can call me on 262-555-0147 any day.",
        "With thanks and best wishes",
    ]
    page = Image.fromarray(write([[(line, None)] for line in lines], fonts[HANDS[0]], random)[0])
    draw = ImageDraw.Draw(page)
    heading = [
        ("Sample Insurance Company", "LiberationSans-Bold", 44, 72),
        (
            "9 Quay Road, Boston, MA 02110      Phone (617) 555-0100",
            "LiberationSans-Regular",
            30,
            124,
        ),
    ]
    for text, font, size, baseline in heading:
        draw.text((80, baseline), text, 17, ImageFont.truetype(fonts[font], size), anchor="ls")
    draw.line([(80, 152), (SIZE[0] - 80, 152)], 17, 2)
    page.save(HERE / "letterhead.png", optimize=True, dpi=(150, 150))


def main():
    fonts = {path.stem: str(path) for path in Path("/usr/share/fonts").rglob("*.[ot]tf")}
    write_letterhead(fonts)
    images, annotations, keyed = [], [], []
    for index, hand in enumerate(HANDS, 1):
        random = Random(index)
        page, numbers = write(letter(random), fonts[hand], random)
        name, writer = f"letter-{index}.png", f"hand-{index}"
        Image.fromarray(page).save(HERE / name, optimize=True, dpi=(150, 150))
        size = {"width": SIZE[0], "height": SIZE[1]}
        images.append({"id": index, "file_name": name, **size, "writer": writer})
        for _, text, box in numbers:
            ids = {"id": len(annotations) + 1, "image_id": index, "category_id": 1}
            shape = {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            annotations.append({**ids, **shape, "attributes": {"text": text}})
        keyed.append(
            {"image": name, "writer": writer} | {field: text for field, text, _ in numbers}
        )
    coco = {
        "info": {"description": "Synthetic letters, drawn from fonts"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "number"}],
    }
    (HERE / "labels.json").write_text(json.dumps(coco) + "\n")
    with (HERE / "keyed.csv").open("w", newline="") as file:
        columns = ["image", "writer", "zip", "phone", "customer_code"]
        table = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        table.writerows(keyed)


if __name__ == "__main__":
    main()
