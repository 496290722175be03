"""Draw made-up numbers as synthetic letters, to fit the confidence on."""

import re
from random import Random

import numpy as np

from fieldfilter._types import Page
from fieldfilter_training._synthesis import clutter
from fieldfilter_training._synthesis.augmentation import scan
from fieldfilter_training._synthesis.canvas import Canvas
from fieldfilter_training._synthesis.lines import draw_line
from fieldfilter_training._synthesis.runs import Run, Style
from fieldfilter_training._synthesis.writing import LineSynthesizer
from made_up_numbers import COUNTRIES, LENGTHS, MAILS, TRICKY, Entry, MadeUpPage, entry

_IN_BOXES, _PAIRED, _PRINTED = 0.15, 0.25, 0.2
_REALLY_WRITTEN, _SPACED_OUT = 0.3, 0.04
_TWINS, _SAME_SHAPE = str.maketrans("O0I1", "0O1I"), 0.4  # by hand they are one shape
UNIT, _PAPER, _STROKE = 40, 245, 180


def letter(random: Random, synthesizer: LineSynthesizer, style: Style) -> MadeUpPage:
    """Lines of words and numbers; now and then one that a pen really wrote."""
    country, length, entries = random.choice(COUNTRIES), random.choice(LENGTHS), []
    canvas = Canvas((1200, 1000), UNIT)
    pitch = UNIT * random.uniform(2.1, 3)
    style = synthesizer.print(random) if random.random() < _PRINTED else style
    mail = random.choice(MAILS)
    # A date in boxes passes for a code.
    boxed = ("date",) if mail is TRICKY else ("postcode", "phone", "code", "digits")
    for baseline in np.arange(pitch, canvas.shape[0] - UNIT, pitch):
        first, second = random.choices(list(mail.kinds), list(mail.kinds.values()), k=2)
        own = [entry(random, country, first, length)]
        if random.random() < _PAIRED:  # as often as not, two of a kind
            own.append(entry(random, country, random.choice([first, second]), length))
        run = synthesizer.real_number(random, style)
        if run and random.random() < _REALLY_WRITTEN and (real := _entries_of(run.text, country)):
            own = real
        elif random.random() < _IN_BOXES and first in boxed:
            run, own = in_boxes(random, synthesizer, style, own[0].text), own[:1]
        elif random.random() < _SPACED_OUT and own[0].text.isdigit():
            run, own = written(random, synthesizer, style, " ".join(own[0].text)), own[:1]
        else:
            run = written(random, synthesizer, style, " ".join(one.text for one in own))
        if run.end < canvas.shape[1] / UNIT - 1:
            run.text = ""  # or a currency sign may be printed before it, and change its meaning
            draw_line(random, canvas, synthesizer, run, baseline, UNIT, 0)
            entries += own
    if random.random() < 0.25:
        clutter.draw_paper(random, canvas, pitch, pitch, 0)
    return MadeUpPage(scanned(random, canvas, (0.5, 0.8)), country, entries, length, mail)


def _entries_of(text: str, country: str) -> list[Entry]:
    """Those of a line of the pen corpus: it is American, and only its ZIP codes are plain."""
    runs = re.findall(r"\d+", text)
    if country != "US" or not re.fullmatch(r"\D*(\d{1,5}|\(?\d{3}\)? ?-?\d{3}-\d{4})\D*", text):
        return []
    if len(runs) > 1:
        return [Entry("phone", "-".join(runs))]
    return [] if "$" in text else [Entry("postcode" if len(runs[0]) == 5 else "other", runs[0])]


def written(random: Random, synthesizer: LineSynthesizer, style: Style, text: str) -> Run:
    run = Run(style)
    for word in text.split():
        own, has_letters = Run(style), re.fullmatch(r"[A-Z]+\d\w*|\d[A-Z]+", word) is not None
        for character in word:
            piece = Run(style)
            is_swapped = has_letters and random.random() < _SAME_SHAPE
            synthesizer.spell(
                random, piece, character.translate(_TWINS) if is_swapped else character
            )
            gap = max(random.gauss(style.spacing, 0.08 * style.unevenness), -0.04)
            own.append(piece, gap if character.isalnum() else max(gap, 0.08), "")
        run.append(own, synthesizer.space(random, style))
    run.numbers.append((0, run.end))
    return run


def in_boxes(random: Random, synthesizer: LineSynthesizer, style: Style, text: str) -> Run:
    """A character to a box. A form prints the marks itself, or has none."""
    run, pitch = Run(style), random.uniform(0.9, 1.7)
    for at, character in enumerate(filter(str.isalnum, text)):
        piece = Run(style)
        synthesizer.spell(random, piece, character)
        left = (at + 0.5) * pitch - piece.end / 2 + random.gauss(0, 0.06)
        run.placed += [one._replace(left=one.left + left) for one in piece.placed]
        run.text += character
        run.cells.append((at * pitch, (at + 1) * pitch))
    run.end = run.cells[-1][1]
    run.numbers.append((0, run.end))
    return run


def scanned(random: Random, canvas: Canvas, zooms: tuple[float, float]) -> Page:
    zoom = random.uniform(*zooms)
    shape = round(canvas.shape[0] * zoom), round(canvas.shape[1] * zoom)
    darkness = scan(random, canvas, shape, gently=random.random() < 0.75)[0]
    darkness = np.pad(darkness, ((0, 0), (UNIT // 4, UNIT // 4)), "median")
    return Page((_PAPER - _STROKE * darkness).clip(0, 255).astype(np.uint8))
