"""The steps of `train`, in order."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from fieldfilter._datasets.coco import read_coco
from fieldfilter._errors import FieldFilterError, needs_extra
from fieldfilter._pool.manifest import Manifest, ModelFile, NetworkFile
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.session import Session
from fieldfilter._pool.versions import read_history
from fieldfilter._types import Progress
from fieldfilter_training._front.search import Problem, Ratings, search_front
from fieldfilter_training._job import members, network, publish
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._job.rating import loss, rate
from fieldfilter_training._job.rows import Rows, rows_of
from fieldfilter_training._job.settings import Settings
from fieldfilter_training._job.split import Sample, Split, as_samples, split_writers
from fieldfilter_training._workers import LocalWorkers, Workers

log = logging.getLogger("fieldfilter.training")

_NETWORK, _SPELLER = "network.onnx", "speller.onnx"


def train(settings: Settings, progress: Progress) -> dict[str, Any]:
    """Run the job. The summary that it returns is written to `out` too, also after a failure."""
    with publish.job_summary(settings.out) as summary, ExitStack() as stack:
        if settings.network != "keep":
            network.require_torch()
        base = Pool.load(settings.pool)
        samples = _read_labels(settings)
        current = _current_pool(settings)
        learnt = set() if settings.network == "new" else set(base.manifest.network.trained_on)
        by_current = set(current.manifest.network.trained_on) if current else set()
        split = split_writers(samples[0], samples[1], samples[2], learnt, by_current)
        checkpoint = Checkpoint.open(
            settings.out, _identity(settings, split, base), settings.resume
        )
        job = _Job(settings, split, checkpoint, _workers(settings, stack), progress)
        summary.update(job.publish(job.build(base), current))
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
        "pool": [base.manifest.network.sha256, base.manifest.speller.sha256],
        "glyphs": digest([hashlib.sha256(path.read_bytes()).digest() for path in settings.glyphs]),
        "fieldfilter": version("fieldfilter"),
    }


@dataclass(frozen=True)
class _Job:
    settings: Settings
    split: Split
    checkpoint: Checkpoint
    workers: Workers
    progress: Progress

    def build(self, base: Pool) -> Pool:
        settings, split = self.settings, self.split
        session, speller, trained_on = self._networks(base)
        training = self._rows(split.training, session, "training")
        validation = self._rows(split.validation, session, "validation")
        fresh = self._rows(split.fresh, session, "fresh") if split.fresh else None
        if not validation.positive.any():
            raise members.infeasible(validation, settings.min_tpr)
        for name, rows in (("training", training), ("validation", validation)):
            if rows.positive.all() or not rows.positive.any():
                raise FieldFilterError(f"the {name} pages must hold both digits and other ink")

        exported = []
        for method in settings.methods:
            estimators = self._fill(method, training, validation)
            front = members.export_front(method, estimators, validation, fresh, settings.min_tpr)
            if not front and len(settings.methods) > 1:
                log.warning("no member of method %s reaches TPR %g", method, settings.min_tpr)
            exported += front
        if not exported:
            raise members.infeasible(validation, settings.min_tpr)

        parts = {"training": training, "validation": validation, "fresh": fresh}
        manifest = Manifest(
            NetworkFile(_NETWORK, hashlib.sha256(session.model).hexdigest(), trained_on),
            ModelFile(_SPELLER, hashlib.sha256(speller).hexdigest()),
            [one.member for one in exported],
            # Not by the fresh writers: they rate this member, and judge it against the last pool's.
            min((one.member for one in exported), key=loss).id,
            settings.min_tpr,
            float(validation.positive.mean()),
            self._provenance(parts, base),
        )
        models = {_NETWORK: session.model, _SPELLER: speller}
        models |= {one.member.file: one.model for one in exported}
        return publish.store_version(
            settings.out, self.checkpoint.folder / "pool", manifest, models
        )

    def publish(self, new: Pool, current: Pool | None) -> dict[str, Any]:
        reason, comparison, better = "it is the first pool here", None, True
        if current and current.path == new.path:
            reason = "it is the current pool already"
        elif current:
            name = next(n for n in ("check", "fresh", "validation") if getattr(self.split, n))
            pages, rates = getattr(self.split, name), {}
            for side, pool in (("new", new), ("current", current)):
                rows = self._rows(pages, pool.network, f"{name}, {side} pool")
                rates[side] = rate(rows, pool.scores(pool.manifest.default, rows.features))
            better = loss(rates["new"]) <= loss(rates["current"]) + publish.NO_WORSE
            figures = [f"TPR {r.tpr:.4f} and FPR {r.fpr:.4f}" for r in rates.values()]
            reason = (
                f"it is {'no ' * better}worse than the current pool on the {len(pages)} {name} "
                f"page(s): its default has {figures[0]}, against {figures[1]}"
            )
            comparison = {"pages": name} | {
                s: asdict(r) | {"loss": loss(r)} for s, r in rates.items()
            }
        if better:
            publish.point_at(self.settings.out, new)
        return {
            "status": "published" if better else "not_published",
            "reason": reason,
            "pool": new.fingerprint,
            "path": str(new.path),
            "previous": current and current.fingerprint,
            "default": new.manifest.default,
            "members": len(new.ids),
            "comparison": comparison,
        }

    def _networks(self, base: Pool) -> tuple[Session, bytes, list[str]]:
        """The feature network, the speller, and the pages that have trained them."""
        settings = self.settings
        inherited = [] if settings.network == "new" else base.manifest.network.trained_on
        if settings.network == "keep":
            return base.network, base.speller.model, inherited
        samples = network.pages_for_network(self.split.training)
        steps = settings.network_steps(len(self.split.training))
        model, speller = network.train_networks(
            samples, base, settings, steps, self.checkpoint, self.workers, self.progress
        )
        return Session(model), speller, sorted({*inherited, *(s.digest for s in samples)})

    def _rows(self, samples: list[Sample], session: Session, name: str) -> Rows:
        return rows_of(samples, session, self.workers, self.progress, f"Features ({name})")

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
