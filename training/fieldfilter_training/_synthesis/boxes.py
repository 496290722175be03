"""Write a value into a form's boxes: a comb of one character to a cell, or a box for each part.

Lengths are in digit heights.
"""

import re
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from fieldfilter_training._synthesis import corrections, texts
from fieldfilter_training._synthesis.runs import Run, Style

_UNUSED = "_"
_IN_PARTS = "nnn nnn nnnn", "nn nn nn", "nnnn nnnn nnnn", "nn nn", "aa nnnnnn", "nnn nn nnnn"


class _Box(NamedTuple):
    format_: str  # empty if the box is not used
    width: float
    gap: float = 0  # before it
    printed: str = ""  # a mark in that gap
    spelled: str = ""  # what parts it from the box before


def fill(random: Random, style: Style, write: Callable[[str], Run], room: float) -> Run:
    """A run with cells, in which `write` writes each format. A comb is cut to fit in `room`."""
    boxes = _parts(random) if room > 6 and random.random() < 0.33 else _comb(random, room)
    run, pending = Run(style), ""
    stray, overflow = random.triangular(0, 0.2, 0.05), random.choice([1, 1.1, 1.35])
    crossed = not style.printed and random.random() < 0.25
    for box in boxes:
        left = run.cells[-1][1] + box.gap if run.cells else 0
        run.cells.append((left, left + box.width))
        run.marks += [(left - box.gap / 2, box.printed)] * bool(box.printed)
        pending = box.spelled.strip() or pending or box.spelled
        if not box.format_:
            run.strikes += corrections.cross(random, *run.cells[-1]) if crossed else []
            pending = pending or " "
            continue
        piece, is_part = write(box.format_), box.width > 2.2 or len(box.format_) > 1
        piece.scale(min(overflow, (0.9 if is_part else overflow) * box.width / max(piece.end, 0.1)))
        along = random.uniform(0.1, 0.95) if is_part else 0.5
        start = left + along * (box.width - piece.end) + random.gauss(0, stray) * (not is_part)
        if not run.placed:
            run.imply("." if pending == "." else "")
        else:
            run.imply(pending)
        run.placed += [one._replace(left=one.left + start) for one in piece.placed]
        run.strikes += [np.add(path, (start, 0)) for path in piece.strikes]
        run.text, run.end, pending = run.text + piece.text, start + piece.end, ""
    run.numbers.append((run.placed[0].left, run.placed[-1].right))
    run.end = run.cells[-1][1]
    return run


def _comb(random: Random, room: float) -> list[_Box]:
    format_, kind = texts.number_format(random).replace(texts.RAISED, "."), random.random()
    # What becomes of the value's separators.
    fate = random.choices(["dropped", "printed", "written"], [12, 5, 2])[0]
    if kind < 0.25:
        format_ = texts.date_format(random, random.choice("//.-  "), named=kind < 0.05)
        format_ = re.sub(r"\b\d\b", lambda day: random.choice("00" + _UNUSED) + day[0], format_)
    elif kind < 0.42:
        whole = (texts.ANY_DIGIT * random.randint(1, 5)).rjust(random.randint(3, 7), _UNUSED)
        group, point = random.choice([",.", ".,", " .", " ,", "  ", ("", "."), ("", ",")])
        format_, fate = re.sub(r"(?<=.)(?=(...)+$)", group, whole) + point + "nn", "printed"
    elif kind < 0.46:
        format_ = "aann " + random.choice(["aaaa", "nnnn"]) + " nnnn" * 4
    format_ = re.sub(r"[^0-9A-Zan_.,/\- ]", "", format_).strip(" .,/-").ljust(3, texts.ANY_DIGIT)
    unused = _UNUSED * random.choice([0, 0, 0, 1, 2, 3]) * (not 0.25 <= kind < 0.42)
    format_ = unused + format_ if kind > 0.25 and random.random() < 0.5 else format_ + unused

    pitch = random.triangular(0.8, 2.1, 1.2)
    apart = random.choice([0, 0, random.uniform(0.08, 0.4)])
    between = apart + random.uniform(0.45, 0.55 + 0.5 * pitch)
    boxes: list[_Box] = []
    for marks, character in re.findall(r"([.,/\- ]*)(.)", format_):
        box = _Box(character.strip(_UNUSED), pitch, apart)
        if marks and fate == "written":
            boxes.append(box._replace(format_=marks[0].strip()))
        elif marks and fate == "printed":
            box = box._replace(gap=between, printed=marks[0].strip(), spelled=marks[0])
        boxes.append(box)
    while sum(box.width + box.gap for box in boxes) > room and len(boxes) > 2:
        del boxes[-1 if boxes[0].format_ else 0]
    return boxes if any(box.format_ for box in boxes) else [_Box(texts.ANY_DIGIT, pitch)] * 2


def _parts(random: Random) -> list[_Box]:
    """Whole units and cents, or the parts of a date or a code."""
    pitch, kind = random.uniform(0.7, 1.15), random.random()
    gap = random.choice([0, random.uniform(0.2, 1)])
    if kind < 0.45:
        whole = random.choice("123456789") + texts.ANY_DIGIT * random.randint(0, 3)
        width = pitch * max(len(whole) + random.uniform(0.5, 3), 3.8)
        point = random.choice(".,") if gap > 0.45 and random.random() < 0.5 else ""
        cents = random.choice(["nn", "nn", "00"])
        return [_Box(whole, width), _Box(cents, 2.4 * pitch, gap, point, point or ".")]
    date = texts.date_format(random, "/", named=kind > 0.93).replace(",", "")
    parts = re.findall(r"\d+|[^\W\d]+", date if kind > 0.6 else random.choice(_IN_PARTS))
    mark = random.choice("//-.") if gap > 0.45 and random.random() < 0.6 else ""
    boxes = [
        _Box(part, pitch * (max(len(part), 2) + 0.6), gap, mark, mark or " ") for part in parts
    ]
    return [_Box(*boxes[0][:2]), *boxes[1:]]
