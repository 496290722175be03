"""Fields found by their labels on real faxes, against whole-page RapidOCR.

    python benchmarks/labels.py [CACHE.json]

The peer gets the same labels, and regular expressions for the values. It takes minutes, so CACHE
keeps its text and its time; leave it out to time both in one run.
"""

import json
import re
import sys
from pathlib import Path

from common import DATA, cpu_seconds, field_scores, header, row, scans, whole_page_ocr
from fieldfilter import Extractor, Field, FieldFilter
from fieldfilter._config.config import parse_config
from fieldfilter._rules.compiled import parse_fields

FOLDER, CONFIG = DATA / "labelled/val", DATA / "labelled/fieldfilter.toml"
RULES = parse_config(CONFIG, CONFIG.read_bytes()).fields
VALUE = re.compile(
    r"\(?\d{3}\)?[ ./-]*\d{3}[ ./-]*\d{4}|\d\d?[/.-]\d\d?[/.-](?:\d{4}|\d\d)"
    r"|[A-Za-z]{3,9}\.? ?\d\d?, ?\d{4}"
)


def peer_fields(lines):
    """Each value goes to the nearest label before it, or else to the heading of its column."""
    rules = parse_fields(RULES)

    def labelled(text):
        found = [
            (match.end(), rule)
            for rule in rules
            for label in rule.rule.labels
            for match in re.finditer(rf"\b{label}", text, re.IGNORECASE)
        ]
        return max(found, key=lambda pair: pair[0])[1] if found else None

    for text, (x, y, width, height) in lines:
        left = [(b[0], t) for t, b in lines if b[0] < x and abs(b[1] - y) < 0.6 * height]
        start = 0
        for match in VALUE.finditer(text):
            before, start = text[start : match.start()], match.end()
            if left and not re.search(r"[A-Za-z]{3}|\d", text[: match.start()]):
                before = VALUE.split(max(left)[1])[-1]
            middle = x + width * (match.start() + match.end()) / 2 / len(text)
            above = [
                (b[1], t)
                for t, b in lines
                if b[1] < y - height / 2 and abs(b[0] + b[2] / 2 - middle) < b[2] / 2 + 2 * height
                if not VALUE.search(t)
            ]
            rule = labelled(before) or (labelled(max(above)[1]) if above else None)
            spaced = re.sub(r"(?<=[A-Za-z,])(?=\d)", " ", match[0])
            if rule and (value := rule.format.value_of(spaced)):
                yield Field(rule.name, value)


def peer_text(cache):
    """For each scan, the seconds and the lines."""
    if cache and cache.exists():
        return json.loads(cache.read_text())
    read = whole_page_ocr()
    text = {scan.name: cpu_seconds(read, scan) for scan in scans(FOLDER)}
    if cache:
        cache.write_text(json.dumps(text))
    return text


def main(cache=None):
    extract, digits, text = Extractor(RULES), FieldFilter.load(), peer_text(cache)
    extract(digits.filter(scans(FOLDER)[0]))  # loads the networks
    ours = {scan: cpu_seconds(lambda s: extract(digits.filter(s)), scan) for scan in scans(FOLDER)}
    peer = {FOLDER / name: (s, list(peer_fields(lines))) for name, (s, lines) in text.items()}
    names = [rule.name for rule in RULES]
    header("Reader", "Precision", "Recall", "F1", *(f"F1 {name}" for name in names), "CPU s a page")
    for reader, results in ("fieldfilter", ours), ("whole-page RapidOCR", peer):
        scores = field_scores(FOLDER, {scan: fields for scan, (_, fields) in results.items()})
        seconds = sum(seconds for seconds, _ in results.values()) / len(results)
        totals = (scores[key] for key in ("precision", "recall", "f1"))
        row(reader, *totals, *(scores[f"f1_{name}"] for name in names), seconds)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
