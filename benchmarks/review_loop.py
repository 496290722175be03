"""Does the README's loop keep to the bound that it states?

Real crops are dealt into six batches. Five times, one batch is extracted with an audit, only the
rows for review are corrected from the keys, and thresholds are chosen again. Each bound is then
held against the true error of the batches to come.

By default each crop is read once, and the loop runs over many deals, with the review tables and
the choice of `select` on all the tables so far. `--command learn` or `--command select` runs one
deal through the commands themselves.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from common import COMMAND, DATA, fieldfilter, header, row
from fieldfilter._config.policy import Policy
from fieldfilter._documents.verdict import verdict
from fieldfilter._evaluate.acceptance import acceptance
from fieldfilter._evaluate.choosing import select
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._report.queue import Columns, QueuedDocument, as_csv

PATTERN = r"\d+([., ]\d+)*"
ROUNDS = 5


def digits(text):
    return re.sub(r"[^\d;]", "", text)


def deal(names, random):
    return [list(batch) for batch in np.array_split(random.permutation(names), ROUNDS + 1)]


def review(table, keys):
    """What a clerk does: correct and mark the rows that need review, and leave the rest."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for cells in (cells for cells in rows if cells["needs review"] == "yes"):
        key = keys[Path(cells["image"]).name]
        cells["checked"] = "x"
        if digits(cells["number"]) != key:
            cells["number"] = key
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def loop(ratings, pipeline, keys, options, random, table):
    """For each round: the figures that are stated, if any, and those of the mail to come."""
    batches, thresholds, history = deal(list(ratings), random), {}, []
    for number, batch in enumerate(batches[:-1], 1):
        queue = []
        for name in batch:
            is_audited = random.random() < options.audit
            draft = replace(ratings[name].read_by(0).draft, is_audited=is_audited)
            queue.append(QueuedDocument(verdict(draft, thresholds, name)))
        table.write_bytes(as_csv(queue, Columns(["number"], options.audit)))
        review(table, keys)
        for scan in read_keyed(table, batch, pipeline.rules).scans:
            rating = ratings[scan.path.name]  # a checked row agrees with the key it was rated by
            history.append(replace(rating, items=[replace(rating.item, weight=scan.weight)]))
        chosen = select(history, pipeline.pool, Policy(max_error=options.max_error), thresholds)
        thresholds = thresholds if chosen.failure else chosen.thresholds
        unseen = [ratings[name] for later in batches[number:] for name in later]
        yield chosen, acceptance(unseen, 0, chosen.thresholds)


def many_deals(folder, keys, options, scratch):
    pool = Pool.load()
    pipeline = as_pipeline(pool.only([pool.manifest.default]), None, [f"number={PATTERN}"])
    truth = read_truth([folder], folder / "keyed.csv", pipeline.rules)
    ratings = {r.item.path.name: r for r in rate_all(pipeline, pipeline.pool.ids, truth)[0]}
    start = acceptance(list(ratings.values()), 0, {})
    print(f"By default {start.unattended_share:.1%} need nobody, ", end="")
    print(f"and {start.unattended_error:.1%} of those are wrong. Means of {options.deals} deals:\n")
    random, table = np.random.default_rng(0), scratch / "review.csv"
    deals = [
        list(loop(ratings, pipeline, keys, options, random, table)) for _ in range(options.deals)
    ]
    header(
        "Round", "With a bound", "With thresholds", "Error stated", "Bound", "True error",
        "Need nobody", "Over the bound",
    )  # fmt: skip
    for number, outcomes in enumerate(zip(*deals, strict=True), 1):
        stated = [(chosen.acceptance, true) for chosen, true in outcomes if chosen.acceptance]
        figures = [
            (
                said.unattended_error,
                said.unattended_bound,
                true.unattended_error,
                true.unattended_share,
                true.unattended_error > said.unattended_bound or true.error_seen > said.error_bound,
            )
            for said, true in stated
        ]
        means = [f"{mean:.1%}" for mean in np.mean(figures, axis=0)] if stated else ["-"] * 5
        row(number, len(stated), sum(not chosen.failure for chosen, _ in outcomes), *means)


def one_deal(folder, keys, options, scratch):
    config, table = scratch / "fieldfilter.toml", scratch / "review.csv"
    config.write_text(
        f"[documents]\naudit = {options.audit}\n[fields.number]\npattern = '{PATTERN}'\n"
    )
    inboxes = [scratch / f"inbox-{number}" for number in range(ROUNDS + 1)]
    for inbox, batch in zip(inboxes, deal(list(keys), np.random.default_rng(0)), strict=True):
        inbox.mkdir()
        for name in batch:
            shutil.copy(folder / name, inbox)
    header("Round", "Exit status", "Bound", "True error", "Need nobody")
    for number, inbox in enumerate(inboxes[:-1], 1):
        fieldfilter("extract", inbox, "--config", config, "--table", table)
        review(table, keys)
        target = "--write" if options.command == "select" else "--config"
        words = options.command, inbox, "--truth", table, "--max-error", options.max_error
        done = subprocess.run(
            [*COMMAND, *map(str, words), target, config], stdout=subprocess.PIPE, text=True
        )
        bound = re.search(r"stay\s+under\s+(\S+)", done.stdout)
        lines = scratch / f"unseen-{number}.jsonl"
        fieldfilter("extract", *inboxes[number:], "--config", config, "--table", lines)
        documents = list(map(json.loads, lines.read_text().splitlines()))
        wrong = [
            [digits(field["value"]) for field in found["fields"]]
            != [keys[Path(found["image"]).name]]
            for found in documents
            if all(reason["code"] == "audit" for reason in found["reasons"])
        ]
        shares = sum(wrong) / max(len(wrong), 1), len(wrong) / len(documents)
        row(number, done.returncode, bound[1] if bound else "none", *(f"{s:.1%}" for s in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="amounts/val")
    parser.add_argument("--command", choices=["learn", "select"])
    parser.add_argument("--audit", type=float, default=0.25)
    parser.add_argument("--max-error", type=float, default=0.05)
    parser.add_argument("--deals", type=int, default=100)
    options = parser.parse_args()
    folder = DATA / options.folder
    with (folder / "keyed.csv").open(newline="") as file:
        keys = {cells["image"]: cells["number"] for cells in csv.DictReader(file)}
    with tempfile.TemporaryDirectory() as scratch:
        (one_deal if options.command else many_deals)(folder, keys, options, Path(scratch))


if __name__ == "__main__":
    main()
