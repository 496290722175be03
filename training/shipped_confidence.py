"""Fit the confidence of the pool in models/, or the models that older pools are migrated to.

    python training/shipped_confidence.py DATA WORK [earlier]

It reads only writers whom the networks never saw. WORK keeps what was read, so that a second run
resumes. It needs the `network` and `ocr` extras.
"""

import csv
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import cv2
import msgspec
import numpy as np
from joblib import Memory

import made_up_mail
import made_up_numbers
from fieldfilter import FieldRule, read_pages
from fieldfilter._decode.page import PageReader, RatedLine
from fieldfilter._evaluate.truth import TrueField, true_fields
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.confidence import ConfidenceModel
from fieldfilter._pool.manifest import EARLIER_CONFIDENCE, MANIFEST
from fieldfilter._pool.pool import Pool
from fieldfilter._read.strips import whole_strip
from fieldfilter._read.zones import cut_out_strip
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Page
from fieldfilter_training._job.confidence import examples_on_line, fit_confidence
from fieldfilter_training._job.split import as_samples
from fieldfilter_training._synthesis.material import load_material
from fieldfilter_training._synthesis.runs import Style
from fieldfilter_training._synthesis.writing import LineSynthesizer

MODELS = Path(__file__).parents[1] / "models"
EARLIER = {"format 1": MODELS / "1.0", "format 2": MODELS / "2.0"}
BATCHES, LETTERS, ZONES = 16, 35, 60  # the last two are for each batch
SECOND_OPINIONS = 0.15  # of the pages; it is the costly part
TIDY = 0.7  # of the hands: training bends glyphs far more than most people do
REAL_WEIGHT = 2.0  # real letters are few
SPREAD = 2.5  # so wide a prior that the examples decide, wherever there are some

Read = list[tuple[RatedLine, list[TrueField], float]]  # with the weight of its page


def read_letter(work: PageWork, rules: Sequence[FieldRule], second: bool) -> list[RatedLine]:
    reader = PageReader(parse_fields(rules), None, second)
    return reader.lines_of_letter(work.result(work.pool.manifest.default))[1]


def read_zone(pool: Pool, page: Page, rule: FieldRule, second: bool) -> list[RatedLine]:
    reader = PageReader(parse_fields([rule]), None, second)
    _, _, layout, band = cut_out_strip(page)
    strips = [whole_strip(pool.recognizer, layout, band)] if band else []
    return reader.rate(pool, strips, [], [reader.rules] * len(strips), in_zone=True)


def with_truth(
    lines: list[RatedLine], entries: list[made_up_numbers.Entry], weight: float = 1
) -> Read:
    rules = lines[0].rules if lines else ()
    asked = [rule.name for rule in rules]
    texts = [
        (r.name, text) for r in rules for text in made_up_numbers.true_texts(r.rule, entries, asked)
    ]
    true = true_fields(texts, rules)
    return [(line._replace(places=[]), true, weight) for line in lines]


def unseen_hand(random: Random, synthesizer: LineSynthesizer, pens: Sequence[object]) -> Style:
    while True:
        style = synthesizer.handwriting(random)
        if any(style.digits is pen for pen in pens):
            break
    if random.random() > TIDY:
        return style
    return style._replace(
        width=style.width**0.4, spacing=random.uniform(0.08, 0.3), unevenness=style.unevenness / 2,
        joined=0, zero=1, joined_zeros=0, taper=0,
    )  # fmt: skip


def synthetic(pool: Pool, synthesizer: LineSynthesizer, pens: Sequence[object], batch: int) -> Read:
    read: Read = []
    for index in range(LETTERS + ZONES):
        random = Random(f"{batch}/{index}")
        style, second = unseen_hand(random, synthesizer, pens), random.random() < SECOND_OPINIONS
        if index < LETTERS:
            sheet = made_up_mail.letter(random, synthesizer, style)
            work = PageWork(pool, sheet.page)
            for number, rules in enumerate(made_up_numbers.rule_sets(random, sheet)):
                lines = read_letter(work, rules, second and number == 0)
                read += with_truth(lines, sheet.entries, sheet.mail.weight)
        else:
            sheet, rule = made_up_mail.zone(random, synthesizer, style)
            read += with_truth(read_zone(pool, sheet.page, rule, second), sheet.entries)
    return read


def real(pool: Pool, data: Path) -> Read:
    """Letters, where every number of three digits or more has a label; and printed numbers."""
    read: Read = []
    folders = [data / corpus / part for corpus in ("csafe", "poilus") for part in ("train", "val")]
    samples, learnt = as_samples(read_coco(folders)), set(pool.detector.entry.trained_on)
    seen = {sample.writer for sample in samples if sample.digest in learnt}
    for page in (sample.page for sample in samples if sample.writer not in seen):
        work = PageWork(pool, next(read_pages(page.path)))
        entries = [made_up_numbers.Entry("other", number.text or "") for number in page.numbers]
        for length in (4, 5):
            lines = read_letter(work, [FieldRule("digits", rf"\d{{{length}}}")], length == 4)
            read += with_truth(lines, entries, REAL_WEIGHT)
    with (data / "receipts/labels.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["writer"]) % 10 == 0]
    for index, row in enumerate(rows):
        if len(digits := re.sub(r"\D", "", row["text"])) >= 3:
            page = next(read_pages(data / "receipts" / row["image"]))
            rule = FieldRule("digits", rf"\d{{{len(digits)}}}" if index % 2 else r"\d+")
            lines = read_zone(pool, page, rule, index % 3 == 0)
            read += with_truth(lines, [made_up_numbers.Entry("other", digits)])
    return read


def everything_read(pool: Pool, data: Path, work: Path, batches: int) -> Iterator[Read]:
    kept = Memory(work / pool.manifest.recognizer.sha256[:8], verbose=0).cache
    material = load_material([data / "pen/val.npz"])
    synthesizer = LineSynthesizer(material, [])
    for batch in range(batches):
        cached = kept(synthetic, ignore=["pool", "synthesizer", "pens"])
        yield cached(pool, synthesizer, material.pens, batch)
    yield kept(real, ignore=["pool"])(pool, data)


def shipped_confidence(
    pool: Pool, data: Path, work: Path, batches: int = BATCHES
) -> ConfidenceModel:
    """The pool's own model only says which lines get a second look."""
    examples = [
        example._replace(weight=weight)
        for read in everything_read(pool, data, work, batches)
        for line, true, weight in read
        for example in examples_on_line(line, true)
    ]
    right = np.array([example.right is not None for example in examples])
    candidates = sum(len(example.evidence) for example in examples)
    print(f"{candidates} candidates at {len(examples)} places, {right.sum()} with a right one")
    return fit_confidence(examples, ConfidenceModel({}, {}), SPREAD)


def main(data: Path, work: Path, earlier: bool) -> None:
    cv2.setNumThreads(1)
    if earlier:
        models = {
            name: shipped_confidence(Pool.load(folder), data, work, BATCHES // 2)
            for name, folder in EARLIER.items()
        }
        EARLIER_CONFIDENCE.write_text(json.dumps(msgspec.to_builtins(models), indent=1) + "\n")
    else:
        pool = Pool.load(MODELS)
        model = shipped_confidence(pool, data, work)
        (MODELS / MANIFEST).write_bytes(
            msgspec.structs.replace(pool.manifest, confidence=model).to_json()
        )


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["earlier"]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), len(sys.argv) > 3)
