"""Fit the confidence of the pool in models/.

    python training/shipped_confidence.py DATA WORK

It reads only writers whom the networks never saw. WORK keeps what was read, so that a second run
resumes. It needs the `network` and `ocr` extras.
"""

import csv
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random

import cv2
from joblib import Memory
from msgspec import structs

import made_up_mail
import made_up_numbers
from check_weights import RatedZone, fit_check_weights
from fieldfilter import FieldRule, read_pages
from fieldfilter._decode.lines import RatedLine
from fieldfilter._decode.page import PageReader
from fieldfilter._decode.zones import rate_zone
from fieldfilter._evaluate.truth import TrueField, true_fields
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.confidence import ConfidenceModel
from fieldfilter._pool.manifest import MANIFEST
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Page
from fieldfilter_training._job.confidence import Example, examples_on_line, fit_confidence
from fieldfilter_training._job.split import as_samples
from fieldfilter_training._synthesis.material import Material, load_material
from fieldfilter_training._synthesis.runs import Style
from fieldfilter_training._synthesis.scanned import scanned_zones
from fieldfilter_training._synthesis.writing import LineSynthesizer
from fieldfilter_training._synthesis.zones import WIDTHS
from made_up_labels import labelled_letter, labelled_rules
from made_up_zones import ReadZone, read_composed, read_cut_out, zone_examples

MODELS = Path(__file__).parents[1] / "models"
BATCHES, LETTERS, LABELLED, ZONES, NARROW = 16, 50, 8, 200, 120  # the last four are for each batch
SECOND_OPINIONS = 0.15  # of the pages; it is the costly part
TIDY = 0.7  # of the hands: training bends glyphs far more than most people do
REAL_WEIGHT = 2.0  # real numbers are few
SPREAD = 2.5  # so wide a prior that the examples decide, wherever there are some

ReadLines = list[tuple[RatedLine, list[TrueField], float]]  # with the weight of its page


class UnseenHands(LineSynthesizer):
    """Writes with the pens of its material alone, and with no invented one."""

    def __init__(self, material: Material) -> None:
        super().__init__(material, [])
        self._pens = material.pens

    def handwriting(self, random: Random) -> Style:
        while True:
            style = super().handwriting(random)
            if any(style.digits is pen for pen in self._pens):
                break
        if random.random() > TIDY:
            return style
        return style._replace(
            width=style.width**0.4, spacing=random.uniform(0.08, 0.3), joined=0, zero=1,
            unevenness=style.unevenness / 2, joined_zeros=0, taper=0,
        )  # fmt: skip


def read_letter(work: PageWork, rules: Sequence[FieldRule], second: bool) -> list[RatedLine]:
    reader = PageReader(parse_fields(rules), None, second)
    return reader.lines_of_letter(work, work.result(work.pool.manifest.default))[1]


def with_truth(
    lines: list[RatedLine], entries: list[made_up_numbers.Entry], weight: float = 1
) -> ReadLines:
    rules = lines[0].rules if lines else ()
    asked = [rule.name for rule in rules]
    texts = [
        (r.name, text) for r in rules for text in made_up_numbers.true_texts(r.rule, entries, asked)
    ]
    true = true_fields(texts, rules)
    return [(line._replace(positions=[]), true, weight) for line in lines]


def synthetic_letters(pool: Pool, hands: UnseenHands, batch: int) -> ReadLines:
    read: ReadLines = []
    for index in range(LETTERS):
        random = Random(f"{batch}/{index}")
        style, second = hands.handwriting(random), random.random() < SECOND_OPINIONS
        sheet = made_up_mail.letter(random, hands, style)
        work = PageWork(pool, sheet.page)
        for number, rules in enumerate(made_up_numbers.rule_sets(random, sheet)):
            lines = read_letter(work, rules, second and number == 0)
            read += with_truth(lines, sheet.entries, sheet.mail.weight)
    return read


def labelled_letters(pool: Pool, hands: UnseenHands, batch: int) -> ReadLines:
    read: ReadLines = []
    for index in range(LABELLED):
        random = Random(f"labels/{batch}/{index}")
        sheet = labelled_letter(random, hands, hands.handwriting(random))
        lines = read_letter(PageWork(pool, sheet.page), labelled_rules(sheet.country), False)
        read += with_truth(lines, sheet.entries)
    return read


def synthetic_zones(pool: Pool, hands: UnseenHands, batch: int) -> list[ReadZone]:
    random, zones = Random(batch), islice(scanned_zones(hands, batch), ZONES)
    return [read_composed(pool, zone, random.random() < SECOND_OPINIONS) for zone in zones]


def narrow_zones(pool: Pool, hands: UnseenHands, batch: int) -> list[ReadZone]:
    """Mostly tick boxes. A sheet has dozens, so a small error in their weights fails them all."""
    zones = islice(scanned_zones(hands, BATCHES + batch, WIDTHS[:1]), NARROW)
    return [read_composed(pool, zone, False) for zone in zones]


def real(pool: Pool, data: Path) -> tuple[ReadLines, list[ReadZone]]:
    """Letters, where every number of three digits or more has a label; and numbers, cut out."""
    read: ReadLines = []
    cut_outs: list[tuple[Page, str]] = []
    folders = [data / corpus / part for corpus in ("csafe", "poilus") for part in ("train", "val")]
    samples, learnt = as_samples(read_coco(folders)), set(pool.detector.entry.trained_on)
    seen = {sample.writer for sample in samples if sample.digest in learnt}
    for page in (sample.page for sample in samples if sample.writer not in seen):
        work = PageWork(pool, next(read_pages(page.path)))
        entries = [made_up_numbers.Entry("other", number.text or "") for number in page.numbers]
        for length in (4, 5):
            lines = read_letter(work, [FieldRule("digits", rf"\d{{{length}}}")], length == 4)
            read += with_truth(lines, entries, REAL_WEIGHT)
        for number in (number for number in page.numbers if number.text and not number.loose):
            x, y, width, height = map(round, number.box)
            rows = slice(max(y - height // 4, 0), y + height + height // 4)
            cut_outs.append(
                (Page(work.page.image[rows, max(x - 3, 0) : x + width + 3]), number.text)
            )
    with (data / "receipts/labels.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if int(row["writer"]) % 10 == 0 and " " not in row["text"]:
                cut_outs.append((next(read_pages(data / "receipts" / row["image"])), row["text"]))
    zones = [read_cut_out(pool, *pair, index % 4 == 0) for index, pair in enumerate(cut_outs)]
    return read, [zone._replace(weight=REAL_WEIGHT) for zone in zones]


def everything_read(
    pool: Pool, data: Path, work: Path, batches: int
) -> tuple[ReadLines, list[ReadZone]]:
    networks = "-".join(file.sha256[:4] for file in pool.manifest.files[:3])
    kept = Memory(work / networks, verbose=0).cache
    hands = UnseenHands(load_material([data / "pen/val.npz"]))
    lines, zones = kept(real, ignore=["pool"])(pool, data)
    for batch in range(batches):
        lines += kept(synthetic_letters, ignore=["pool", "hands"])(pool, hands, batch)
        lines += kept(labelled_letters, ignore=["pool", "hands"])(pool, hands, batch)
        zones += kept(synthetic_zones, ignore=["pool", "hands"])(pool, hands, batch)
        zones += kept(narrow_zones, ignore=["pool", "hands"])(pool, hands, batch)
    return lines, zones


def no_weights(examples: Sequence[Example]) -> ConfidenceModel:
    """A weight of 0 for each feature that the examples have."""

    def part(in_zone: bool, index: int) -> dict[str, float]:
        rows = (row for e in examples if e.in_zone == in_zone for row in e.evidence)
        return dict.fromkeys(sorted({name for row in rows for name in row[index]}), 0.0)

    return ConfidenceModel(part(False, 0), part(False, 1), part(True, 0), {})


def rated_counts(zones: Sequence[ReadZone], model: ConfidenceModel) -> Iterator[RatedZone]:
    (rule,) = parse_fields([FieldRule("count", kind="count")])
    for line, text, _ in zones:
        if re.fullmatch(r"([1-9]\d{0,4})?", text) and not line.zone.option:
            ranked, empty = rate_zone(line, rule, model)
            yield RatedZone({candidate.key: p for p, candidate in ranked}, empty, text)


def shipped_confidence(
    pool: Pool, data: Path, work: Path, batches: int = BATCHES
) -> ConfidenceModel:
    """The pool's own model only says which lines get a second pass."""
    lines, zones = everything_read(pool, data, work, batches)
    examples = [
        example._replace(weight=weight)
        for line, true, weight in lines
        for example in examples_on_line(line, true)
    ]
    random = Random(0)
    examples += [example for zone in zones * 2 for example in zone_examples(random, zone)]
    print(f"{len(lines)} lines and {len(zones)} zones give {len(examples)} examples")
    model = fit_confidence(examples, no_weights(examples), SPREAD)
    return structs.replace(model, checks=fit_check_weights(list(rated_counts(zones, model))))


def main(data: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    pool = Pool.load(MODELS)
    model = shipped_confidence(pool, data, work)
    (MODELS / MANIFEST).write_bytes(structs.replace(pool.manifest, confidence=model).to_json())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
