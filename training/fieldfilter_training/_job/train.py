"""The steps of `train`, in order."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from fieldfilter._errors import FieldFilterError, needs_extra
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.confidence import ConfidenceModel
from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import Manifest
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._pool.versions import read_history
from fieldfilter._types import Progress
from fieldfilter_training._front.search import Problem, Ratings, search_front
from fieldfilter_training._job import members, publish
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._job.compare import publish_if_no_worse
from fieldfilter_training._job.networks import Networks, networks_for, require_torch
from fieldfilter_training._job.reading import fit_to_labels
from fieldfilter_training._job.rows import Rows, rows_of
from fieldfilter_training._job.settings import Settings
from fieldfilter_training._job.split import Sample, Split, as_samples, split_writers
from fieldfilter_training._workers import LocalWorkers, Workers

log = logging.getLogger("fieldfilter.training")


def train(
    settings: Settings, progress: Progress, networks: Networks | None = None
) -> dict[str, Any]:
    """Run the job. The summary that it returns is written to `out` too, also after a failure.

    `networks`, trained elsewhere on the same training pages, take the place of the base pool's.
    """
    with publish.job_summary(settings.out) as summary, ExitStack() as stack:
        if settings.network != "keep":
            require_torch()
        base = Pool.load(settings.pool)
        samples = _read_labels(settings)
        current = _current_pool(settings)
        detector = networks.detector if networks else base.detector
        learnt = set() if settings.network == "new" else set(detector.entry.trained_on)
        by_current = set(current.manifest.detector.trained_on) if current else set()
        split = split_writers(samples[0], samples[1], samples[2], learnt, by_current)
        checkpoint = Checkpoint.open(
            settings.out, _identity(settings, split, base), settings.resume
        )
        work = checkpoint, (workers := _workers(settings, stack)), progress
        networks = networks or networks_for(split.training, base, settings, *work)
        draft = PoolBuilder(settings, split, *work).draft(base, networks)
        # Confidence is fitted on what the finished pool reads.
        fitted = fit_to_labels(draft, split.validation, workers, progress)
        draft = publish.rewritten(draft, replace(draft.manifest, confidence=fitted))
        new = publish.store_version(settings.out, draft)
        start = None if settings.network == "new" else base
        summary.update(
            publish_if_no_worse(settings.out, new, current, start, split, workers, progress)
        )
        checkpoint.discard()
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


def _current_pool(settings: Settings) -> Pool | None:
    if not read_history(settings.out):
        return None
    try:
        return Pool.load(settings.out)
    except FieldFilterError as error:
        log.warning("the current pool cannot be compared with, and will be replaced: %s", error)
        return None


def _workers(settings: Settings, stack: ExitStack) -> Workers:
    if not settings.scheduler:
        return LocalWorkers(settings.jobs)
    with needs_extra("dask", "--scheduler"):
        from fieldfilter_training._dask import DaskWorkers
    return stack.enter_context(closing(DaskWorkers(settings.scheduler)))


def _recipe(settings: Settings, split: Split) -> dict[str, Any]:
    names = "methods", "min_tpr", "population", "generations", "seed", "network"
    steps = settings.network_steps(len(split.training))
    return {name: getattr(settings, name) for name in names} | {"steps": steps}


def _identity(settings: Settings, split: Split, base: Pool) -> dict[str, Any]:
    def digest(parts: Sequence[object]) -> str:
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    pages = [[(s.digest, s.writer, s.page.numbers) for s in part] for part in vars(split).values()]
    return _recipe(settings, split) | {
        "data": digest(pages),
        "pool": [base.manifest.detector.sha256, base.manifest.recognizer.sha256],
        "glyphs": digest([hashlib.sha256(path.read_bytes()).digest() for path in settings.glyphs]),
        "fieldfilter": version("fieldfilter"),
    }


def starting_confidence(base: Pool, recognizer: Recognizer) -> ConfidenceModel:
    """A new recognizer is of the shipped kind, so its confidence starts from that pool's."""
    alike = recognizer.entry.reads_letters == base.recognizer.entry.reads_letters
    return (base if alike else Pool.load()).manifest.confidence


@dataclass(frozen=True)
class PoolBuilder:
    settings: Settings
    split: Split
    checkpoint: Checkpoint
    workers: Workers
    progress: Progress

    def draft(self, base: Pool, networks: Networks) -> Pool:
        """A pool of these networks, with members fitted to their features."""
        settings, split, (detector, recognizer) = self.settings, self.split, networks
        training = self._rows(split.training, detector, "training")
        validation = self._rows(split.validation, detector, "validation")
        fresh = self._rows(split.fresh, detector, "fresh") if split.fresh else None
        if not validation.positive.any():
            raise members.infeasible(validation, settings.min_tpr)
        for name, rows in (("training", training), ("validation", validation)):
            if rows.positive.all() or not rows.positive.any():
                raise FieldFilterError(f"the {name} pages must hold both digits and other ink")

        # `label` boxes the keyed numbers, which are longer and more legible than the rest. So their
        # TPR cannot show that a member may be stricter than the one that the job started from.
        keyed_only = all(
            n.machine_placed or n.loose for s in split.validation for n in s.page.numbers
        )
        least_fpr = keyed_only * base.manifest.members[base.ids.index(base.manifest.default)].fpr
        exported = []
        for method in settings.methods:
            estimators = self._fill(method, training, validation)
            front = members.export_front(
                method, estimators, validation, fresh, settings.min_tpr, least_fpr
            )
            if not front and len(settings.methods) > 1:
                log.warning("no member of method %s reaches TPR %g", method, settings.min_tpr)
            exported += front
        if not exported:
            raise members.infeasible(validation, settings.min_tpr)

        parts = {"training": training, "validation": validation, "fresh": fresh}
        manifest = Manifest(
            detector.entry,
            recognizer.entry,
            starting_confidence(base, recognizer),
            [one.member for one in exported],
            members.default_member(exported, int(validation.positive.sum()), least_fpr).id,
            settings.min_tpr,
            float(validation.positive.mean()),
            self._provenance(parts, base),
        )
        models = {one.entry.file: one.session.model for one in (detector, recognizer)}
        models |= {one.member.file: one.model for one in exported}
        return publish.write_draft(self.checkpoint.draft, manifest, models)

    def _rows(self, samples: list[Sample], detector: Detector, name: str) -> Rows:
        return rows_of(samples, detector, self.workers, self.progress, f"Features ({name})")

    def _fill(self, method: str, training: Rows, validation: Rows) -> Any:
        settings = self.settings
        X, y = members.learning_rows(training, settings.seed)
        if method == "level-set":
            advance = self.progress("Level sets", len(members.BETAS))
            return list(members.sweep_level_sets(X, y, settings.seed, advance))
        advance = self.progress("Generations", settings.generations + 1)

        def after_generation(ratings: Ratings) -> None:
            self.checkpoint.save_ratings(ratings)
            advance(1)

        lost = int(validation.lost[:, 0].sum())
        problem = Problem.of(X, y, *members.search_rows(validation, settings.seed), lost)
        return search_front(
            problem, settings.min_tpr, settings.population, settings.generations, settings.seed,
            self.workers, self.checkpoint.ratings(), after_generation,
        )  # fmt: skip

    def _provenance(self, parts: dict[str, Rows | None], base: Pool) -> dict[str, Any]:
        """Names and counts, but no paths or times: the same job writes the same manifest."""
        settings = self.settings
        sizes = {
            name: {
                "pages": len(getattr(self.split, name)),
                "writers": len(rows.lost),
                "digits": int(rows.positive.sum()),
                "outliers": int((~rows.positive).sum()),
            }
            for name, rows in parts.items()
            if rows
        }
        return {
            "data": ["/".join(path.absolute().parts[-2:]) for path in settings.data],
            "validation_data": [
                "/".join(path.absolute().parts[-2:]) for path in settings.validation
            ],
            **sizes,
            "settings": _recipe(settings, self.split),
            "glyphs": [path.name for path in settings.glyphs],
            "network_from": None if settings.network == "new" else base.fingerprint,
            "versions": {name: version(name) for name in ("fieldfilter", "scikit-learn", "onnx")},
        }
