"""The stages that make a new pool: its networks, and the members for its detector."""

import logging
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from fieldfilter._errors import FieldFilterError
from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import Manifest
from fieldfilter._pool.pool import Pool
from fieldfilter_training._front.search import Problem, Ratings, search_front
from fieldfilter_training._job import members
from fieldfilter_training._job.job import Job
from fieldfilter_training._job.networks import Networks
from fieldfilter_training._job.publish import write_draft
from fieldfilter_training._job.rows import Rows, rows_of
from fieldfilter_training._job.split import Split

log = logging.getLogger("fieldfilter.training")


def draft_pool(job: Job, base: Pool, networks: Networks, split: Split | None) -> Pool:
    """`base` with these networks; and with new members, if there are pages to fit them to."""
    detector, recognizer, zone_reader = networks
    manifest, models = base.manifest, base.models
    if split:
        manifest, new_models = _with_members(job, base, detector, split)
        models |= new_models
    if recognizer.entry.reads_letters != base.recognizer.entry.reads_letters:
        # A new recognizer is of the shipped kind, so its confidence starts from that pool's.
        manifest = replace(manifest, confidence=Pool.load().manifest.confidence)
    manifest = replace(manifest, detector=detector.entry, recognizer=recognizer.entry)
    models |= {network.entry.file: network.session.model for network in (detector, recognizer)}
    if zone_reader:
        manifest = replace(manifest, zone_reader=zone_reader[0])
        models[zone_reader[0].file] = zone_reader[1]
    return write_draft(job.checkpoint.draft, manifest, models)


def _with_members(
    job: Job, base: Pool, detector: Detector, split: Split
) -> tuple[Manifest, dict[str, bytes]]:
    settings = job.settings
    rows = {
        name: rows_of(pages, detector, job.workers, job.progress, f"Features ({name})")
        for name, pages in split._asdict().items()
        if pages and name != "check"
    }
    training, validation = rows["training"], rows["validation"]
    if not validation.positive.any():
        raise members.infeasible(validation, settings.min_tpr)
    for name in ("training", "validation"):
        if rows[name].positive.all() or not rows[name].positive.any():
            raise FieldFilterError(f"the {name} pages must hold both digits and other ink")

    # `label` boxes the keyed numbers, which are longer and more legible than the rest. So their
    # TPR cannot show that a member may be stricter than the one that the job started from.
    keyed_only = all(n.machine_placed or n.loose for s in split.validation for n in s.numbers)
    min_fpr = base.manifest.members[base.ids.index(base.manifest.default)].fpr if keyed_only else 0
    exported = []
    for method in settings.methods:
        estimators = _estimators(job, method, training, validation)
        front = members.export_front(
            method, estimators, validation, rows.get("fresh"), settings.min_tpr, min_fpr
        )
        if not front and len(settings.methods) > 1:
            log.warning("no member of method %s reaches TPR %g", method, settings.min_tpr)
        exported += front
    if not exported:
        raise members.infeasible(validation, settings.min_tpr)
    manifest = replace(
        base.manifest,
        members=[entry.member for entry in exported],
        default=members.default_member(exported, int(validation.positive.sum()), min_fpr).id,
        min_tpr=settings.min_tpr,
        digit_share=float(validation.positive.mean()),
        training=_provenance(job, base, split, rows),
    )
    return manifest, {entry.member.file: entry.model for entry in exported}


def _estimators(job: Job, method: str, training: Rows, validation: Rows) -> Any:
    settings = job.settings
    X, y = members.learning_rows(training, settings.seed)
    if method == "level-set":
        advance = job.progress("Level sets", len(members.BETAS))
        return list(members.sweep_level_sets(X, y, settings.seed, advance))
    advance = job.progress("Generations", settings.generations + 1)

    def after_generation(ratings: Ratings) -> None:
        job.checkpoint.save_ratings(ratings)
        advance(1)

    lost = int(validation.lost[:, 0].sum())
    problem = Problem.of(X, y, *members.search_rows(validation, settings.seed), lost)
    return search_front(
        problem, settings.min_tpr, settings.population, settings.generations, settings.seed,
        job.workers, job.checkpoint.ratings(), after_generation,
    )  # fmt: skip


def _provenance(job: Job, base: Pool, split: Split, rows: dict[str, Rows]) -> dict[str, Any]:
    """Names and counts, but no paths or times: the same job writes the same manifest."""
    settings = job.settings
    sources = {"data": settings.data, "validation_data": settings.validation}
    return {
        **{key: ["/".join(p.absolute().parts[-2:]) for p in sources[key]] for key in sources},
        **{
            name: {
                "pages": len(getattr(split, name)),
                "writers": len(part.lost),
                "digits": int(part.positive.sum()),
                "outliers": int((~part.positive).sum()),
            }
            for name, part in rows.items()
        },
        "settings": settings.recipe,
        "glyphs": [path.name for path in settings.glyphs],
        "network_from": None if settings.network == "new" else base.fingerprint,
        "versions": {name: version(name) for name in ("fieldfilter", "scikit-learn", "onnx")},
    }
