"""`train`: the job's stages for pages with boxes."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict

from fieldfilter._decode.page import PageReader
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.metrics import f_measure, is_worse
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._live.preparation import checksum
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import read_history
from fieldfilter._read import rapid
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Progress
from fieldfilter_training._job import publish, rating
from fieldfilter_training._job.draft import draft_pool
from fieldfilter_training._job.job import Job, Settings, running
from fieldfilter_training._job.networks import Networks, networks_for, require_torch
from fieldfilter_training._job.reading import calibrate, rate_samples
from fieldfilter_training._job.rows import rows_of
from fieldfilter_training._job.split import Sample, Split, as_samples, split_writers

log = logging.getLogger("fieldfilter.training")

_RARE = 0.2  # of the commonest length of number; nobody would ask for a rarer one


def train(
    settings: Settings, progress: Progress, networks: Networks | None = None
) -> dict[str, Any]:
    """Run the job. The summary that it returns is written to `out` too, also after a failure.

    `networks`, trained elsewhere on the same training pages, take the place of the base pool's.
    """
    with publish.job_summary(settings.out) as summary:
        if settings.network != "keep":
            require_torch()
        base, parts, current = Pool.load(settings.pool), _read_labels(settings), _current(settings)
        start = None if settings.network == "new" else base
        learnt = set((networks or base).detector.entry.trained_on if start else ())
        by_current = set(current.manifest.detector.trained_on if current else ())
        split = split_writers(parts[0], parts[1], parts[2], learnt, by_current)
        inputs = {
            "data": [[(s.digest, s.writer, s.numbers) for s in part] for part in split],
            "pool": base.fingerprint,
            "glyphs": [checksum(path) for path in settings.glyphs],
        }
        with running(settings, inputs, progress) as job:
            networks = networks or networks_for(job, base, split.training)
            pool = draft_pool(job, base, networks, split)
            if pipeline := numbers_pipeline(pool, split.validation):
                pool = calibrate(job, pipeline, split.validation).pool
            new = publish.store_version(settings.out, job.checkpoint.draft, pool)
            is_kept, reason, comparison = compare(job, new, current or start, split)
            if is_kept:
                publish.point_at(settings.out, new)
            summary.update(publish.summary_of(new, current, is_kept, reason), comparison=comparison)
    return summary


def _read_labels(settings: Settings) -> list[list[Sample]]:
    parts, failures = [], []
    for sources in (settings.data, settings.validation, [settings.check] if settings.check else []):
        try:
            parts.append(as_samples(read_coco(sources)))
            if sources and not any(sample.has_digits for sample in parts[-1]):
                raise FieldFilterError(f"{sources[0]}: no box around a number, loose ones aside")
        except FieldFilterError as error:
            failures.append(str(error))
    if failures:
        raise FieldFilterError("\n".join(failures))
    return parts


def _current(settings: Settings) -> Pool | None:
    try:
        return Pool.load(settings.out) if read_history(settings.out) else None
    except FieldFilterError as error:
        log.warning("the current pool cannot be compared with, and will be replaced: %s", error)
        return None


def numbers_pipeline(pool: Pool, samples: Sequence[Sample]) -> Pipeline | None:
    """Seeks the usual lengths of the boxed numbers. Under three digits, many have no box.

    None without any; and for a recognizer of digits alone, where RapidOCR is not there to help it.
    """
    texts = " ".join(number.text or "" for sample in samples for number in sample.numbers)
    counts = Counter(map(len, re.findall(r"\d{3,}", texts)))
    lengths = [n for n in sorted(counts) if counts[n] >= _RARE * max(counts.values())]
    if not lengths or not (pool.recognizer.entry.reads_letters or rapid.is_installed()):
        return None
    rules = parse_fields(rf"n{length}=\d{{{length}}}" for length in lengths)
    return Pipeline(pool, PageReader(rules, None, False))


def compare(
    job: Job, new: Pool, rival: Pool | None, split: Split
) -> tuple[bool, str, dict[str, Any] | None]:
    """Whether `new` filters and reads no worse than `rival`, luck aside; why; and the figures."""
    if rival is None or rival.path == new.path:
        return True, "it is the current pool already" if rival else "it started from none", None
    name = next(part for part in ("check", "fresh", "validation") if getattr(split, part))
    pages, figures, said, filtered, read = getattr(split, name), {}, [], [], []
    for side, pool in (("new", new), ("current", rival)):
        stage = f"Features ({name}, {side} pool)"
        rows = rows_of(pages, pool.detector, job.workers, job.progress, stage)
        scores = pool.scores(pool.manifest.default, rows.features)
        rates, f1 = rating.rate(rows, scores), None
        filtered.append(rating.counts_by_writer(rows, scores))
        said.append(f"TPR {rates.tpr:.4f}, FPR {rates.fpr:.4f}")
        if pipeline := numbers_pipeline(pool.only([pool.manifest.default]), pages):
            read.append(rate_samples(job, "Reading", pipeline, pages).counts())
            f1 = float(f_measure(np.sum(read[-1], axis=0)))
            said[-1] += f" and field F1 {f1:.3f}"
        figures[side] = asdict(rates) | {"loss": rating.loss(rates), "f1": f1}
    if len(read) < 2:
        log.warning("field F1 is not compared: that takes boxes with text")
    # Resampling sees no luck where no digit was missed, nor in a single page.
    totals = np.sum(filtered, axis=1)
    worse = bool(np.diff(rating.merit(totals))[0] > 3 / max(totals[0, 1], 1))
    worse = worse and is_worse(filtered[0], filtered[1], rating.merit)
    worse = worse or (len(read) == 2 and len(pages) > 1 and is_worse(read[0], read[1]))
    reason = (
        f"it is {'worse' if worse else 'no worse'} than pool {rival.fingerprint} on the "
        f"{len(pages)} {name} page(s): its default has {said[0]}, against {said[1]}"
    )
    return not worse, reason, {"pages": name, **figures}
