"""Speed, as ratios to a peer in the same run. Run it on an idle machine.

python benchmarks/speed.py [filter] [member] [jobs] [select] [extract] [photos]
"""

import json
import re
import sys
from dataclasses import replace

import cv2
import numpy as np
from skl2onnx import to_onnx
from threadpoolctl import threadpool_limits

from common import (
    DATA,
    FIELDS,
    FOUR_DIGITS,
    component_rows,
    cpu_seconds,
    measured,
    scans,
    score,
    whole_page_ocr,
)
from fieldfilter import Extractor, FieldFilter
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.session import Session
from fieldfilter_training._front.search import Problem
from fieldfilter_training._front.svm import FrontMember, Genome, fit_svm
from fieldfilter_training._job.members import learning_rows
from fieldfilter_training._onnx import export_member

FOLDER = DATA / "copiste" / "test"
SCANS = sorted(FOLDER.glob("*.jpg"))


def filter_against_decoding():
    digits = FieldFilter.load()
    ways = digits.filter, cv2.imread, lambda path: cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    times = [[cpu_seconds(way, str(scan))[0] for way in ways] for scan in SCANS * 3]
    ours, colour, grey = np.mean(times[len(SCANS) :], axis=0)
    print(
        f"File to result: {ours / colour:.1f}× cv2.imread, "
        f"{ours / grey:.1f}× with IMREAD_GRAYSCALE ({1000 * ours:.0f} ms)"
    )


def member_against_stock_export():
    pool = Pool.load()
    rows = component_rows(DATA / "poilus" / "val")
    X, y = learning_rows(rows, 0)
    problem = Problem.of(X, y, X, y)
    settings = next(m for m in pool.manifest.members if m.method == "nsga2").parameters
    svm = fit_svm(
        Genome(*np.log10([settings[name] for name in Genome._fields])), problem.learning, y
    )
    ours = Session(export_member(FrontMember(problem.scaler, svm, 0, 1, 1), X.shape[1]))
    page = rows.features[:600]
    scaled = problem.scaler.transform(page)
    stock = Session(to_onnx(svm, scaled[:1], options={"zipmap": False}).SerializeToString())
    turns = [(cpu_seconds(ours, page)[0], cpu_seconds(stock, scaled)[0]) for _ in range(200)]
    fast, slow = np.median(turns, axis=0)
    print(f"A member ({len(svm.support_)} vectors): {slow / fast:.1f}× faster than SVMClassifier")


def two_jobs_against_one():
    folders = DATA / "copiste" / "train", DATA / "copiste" / "val", FOLDER
    one, two = (measured("filter", *folders, "--jsonl", "--jobs", jobs)[0] for jobs in (1, 2))
    print(f"filter --jobs 2: {one / two:.2f}× faster than --jobs 1, start-up included")


def pool_against_one_member():
    pool = Pool.load()
    pipeline = as_pipeline(pool, None, [FOUR_DIGITS])
    truth = read_truth([DATA / "copiste" / "val"], None, pipeline.rules)
    truth = replace(truth, items=truth.items[::2])
    laxest = max(pool.manifest.members, key=lambda member: member.fpr).id
    whole, one = (cpu_seconds(rate_all, pipeline, ids, truth)[0] for ids in (pool.ids, [laxest]))
    print(f"Rating all {len(pool.ids)} members: {whole / one:.1f}× the most permissive one")


def extraction_against_whole_pages():
    digits, extractor, peer = FieldFilter.load(), Extractor([FOUR_DIGITS]), whole_page_ocr()
    with_rapid = Extractor([FOUR_DIGITS], second_opinion=True)

    def ours(scan, extractor=extractor):
        return [(field.value, field.box) for field in extractor(digits.filter(scan))]

    def whole_page(scan):
        return [
            (v, box) for text, box in peer(scan) for v in re.findall(r"(?<!\d)\d{4}(?!\d)", text)
        ]

    ways = {"whole-page RapidOCR": whole_page, "ours": ours}
    ways["with a second opinion"] = lambda scan: ours(scan, with_rapid)
    seconds, lines = dict.fromkeys(ways, 0), dict.fromkeys(ways, "")
    for way in ways.values():
        way(SCANS[0])
    for scan in SCANS:
        for name, way in ways.items():
            taken, found = cpu_seconds(way, scan)
            seconds[name] += taken / len(SCANS)
            fields = [{"value": value, "box": box} for value, box in found]
            lines[name] += json.dumps({"image": scan.name, "fields": fields}) + "\n"
    for name in ways:
        share = seconds["whole-page RapidOCR"] / seconds[name]
        print(
            f"{name}: CPU 1/{share:.1f} ({seconds[name]:.3f} s)",
            score("fields", FOLDER, lines[name]),
        )


def photos_by_whole_pages():
    folder, peer, lines = DATA / "photos" / "val", whole_page_ocr(), ""
    pattern = rf"(?<!\d)(?:{FIELDS['photos'][0].pattern})(?!\d)"
    for scan in scans(folder):
        values = [value for text, _ in peer(scan) for value in re.findall(pattern, text)]
        fields = [{"name": "code", "value": value} for value in values]
        lines += json.dumps({"image": scan.name, "fields": fields}) + "\n"
    print("Whole-page RapidOCR on the photos:", score("keyed", folder, lines))


PARTS = {
    "filter": filter_against_decoding,
    "member": member_against_stock_export,
    "jobs": two_jobs_against_one,
    "select": pool_against_one_member,
    "extract": extraction_against_whole_pages,
    "photos": photos_by_whole_pages,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
