"""`learn`: all the job's stages, from a keyed history to a config."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from msgspec import structs

from fieldfilter._config.policy import Policy
from fieldfilter._documents.types import DocumentSettings, DocumentType
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.choosing import check_grounds, select
from fieldfilter._evaluate.metrics import is_worse
from fieldfilter._evaluate.truth import Truth
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import HISTORY, learnt_folder
from fieldfilter._types import Progress
from fieldfilter_training._autolabel.document import Placer
from fieldfilter_training._job import publish
from fieldfilter_training._job.draft import draft_pool
from fieldfilter_training._job.job import Job, Settings, running
from fieldfilter_training._job.networks import can_tune, networks_for
from fieldfilter_training._job.reading import Rated, cross_fit, folds_of, rate_samples
from fieldfilter_training._job.split import Sample, Split
from fieldfilter_training._learn.config import learnt_config, pipeline_of, write_config
from fieldfilter_training._learn.forms import FoundForm, find_forms
from fieldfilter_training._learn.inputs import Inputs
from fieldfilter_training._learn.outcome import Learnt, Tuning
from fieldfilter_training._learn.types import Placements
from fieldfilter_training._networks.examples import KeyedZone

_MAX_TO_TEACH, _MAX_TO_RATE, _MAX_TO_TRY_A_FORM = 3000, 1000, 16  # documents
_MIN_LETTERS, _MAX_LETTERS = 15, 300  # pages on each side of the split, for new members
_MAX_ZONES = 3000  # that tune; all are held in memory
_LEVELS = 0.5, 0.9, 0.99  # a few documents have few errors, but show how sure the readings are
_LETTER = DocumentType("letter")
_MIN_PLACED = 0.25  # of a table's values; with fewer, it is not about these scans


def learn(inputs: Inputs, jobs: int, scheduler: str | None, progress: Progress) -> Learnt:
    """Nothing that serves is changed until the config is, in one step, at the very end."""
    served, folder = inputs.served, learnt_folder(inputs.path)
    settings = Settings(
        [inputs.table], folder, min_tpr=served.pool.manifest.min_tpr, jobs=jobs,
        network="tune" if can_tune() else "keep", scheduler=scheduler, resume=True,
    )  # fmt: skip
    identity = {
        "history": [structs.replace(sample, path="") for sample in inputs.samples],
        "fields": [replace(rule.rule, min_confidence=None) for rule in served.rules],
        "forms": inputs.config.forms,
        "pool": served.pool.fingerprint,
    }
    with publish.job_summary(folder) as summary, running(settings, identity, progress) as job:
        found = job.checkpoint.once("forms", list[FoundForm], lambda: _forms(job, inputs))
        forms = _named(inputs, [form for form in found if form.image])
        known = KnownForms([*served.forms, *forms.values()], served.forms.templates)
        placements, zones = _place(job, inputs, known)
        config = learnt_config(job, inputs, known, placements)
        pipeline = pipeline_of(config, served, known)

        names = [rule.name for rule in pipeline.rules if rule.name in inputs.columns]
        held_out = [s for s, _ in placements if s.held_out and s.values.keys() >= set(names)]
        alone = replace(served, pool=served.pool.only([served.pool.manifest.default]))
        before = rate_samples(job, "Before", alone, held_out if inputs.found.fields else [], names)
        after, tuning = _best_reader(job, inputs, pipeline, held_out, names, placements, zones)
        truth = Truth(names, [sample.item(pipeline.rules) for sample in held_out], [])
        check_grounds(truth, after.all)
        policy = Policy(max_error=inputs.max_error) if inputs.max_error else Policy(metric="f1")
        selection = select(after.all, after.pipeline.pool, policy, inputs.thresholds, after.errors)

        pool = tuning.pool(after.pipeline.pool, selection.member)
        pool = publish.store_version(folder, job.checkpoint.draft, pool)
        write_config(inputs, config, forms, pool, selection)
        learnt = Learnt(inputs, config, found, forms, placements, tuning, before, after, selection)
        summary.update(publish.summary_of(pool, served.pool, not tuning.is_worse, tuning.verdict))
        summary.update(learnt.figures())
    return learnt


def _forms(job: Job, inputs: Inputs) -> list[FoundForm]:
    """Less those that lack a keyed field, and whose documents are read better without them."""
    served, found = inputs.served, find_forms(job, inputs.served, inputs.samples)
    pool = served.pool.only([served.pool.manifest.default])

    def counts(forms: Sequence[FoundForm], samples: Sequence[Sample]) -> np.ndarray:
        known = KnownForms(form.named(str(n)) for n, form in enumerate(forms) if form.image)
        pipeline = Pipeline(pool, served.reader, known, DocumentSettings(types=(_LETTER,)))
        return rate_samples(job, "Trying a form", pipeline, samples[:_MAX_TO_TRY_A_FORM]).counts()

    def is_kept(form: FoundForm) -> bool:
        samples = [s for s in inputs.samples if s.digest in form.documents and not s.held_out]
        keyed = {name for s in samples for name in served.reader.named if s.values.get(name)}
        fellows = [other for other in found if set(other.documents) & set(form.documents)]
        if not form.image or keyed <= {name for f in fellows for name in (*f.zones, *f.choices)}:
            return True
        without = [fellow for fellow in fellows if fellow is not form]
        return not is_worse(counts(fellows, samples), counts(without, samples))

    return list(filter(is_kept, found))


def _named(inputs: Inputs, found: Sequence[FoundForm]) -> dict[Path, Form]:
    """By the paths for their images: the first numbers that no form has, nor any other file."""
    config, named = inputs.config, dict[Path, Form]()
    taken = {form.name for form in config.forms} | {kind.name for kind in config.documents.types}
    for form in found:
        for number in count(1):
            path = inputs.path.parent / "forms" / f"form_{number}.png"
            is_free = not os.path.lexists(path) or path.read_bytes() == form.image
            if is_free and path.stem not in taken and path not in named:
                named[path] = form.named(path.stem)
                break
    return named


def _place(job: Job, inputs: Inputs, forms: KnownForms) -> tuple[Placements, list[KeyedZone]]:
    """Where each document's values stand; and the zones that teach, the worst read first."""
    samples = [sample for sample in inputs.samples if not sample.held_out][:_MAX_TO_TEACH]
    samples += [sample for sample in inputs.samples if sample.held_out][:_MAX_TO_RATE]
    placer = Placer(inputs.served.pool, inputs.served.reader.named, forms, searches_forms=False)
    placed = job.each("Placing values", Placer.place, placer, samples)
    placements, zones = [], list[KeyedZone]()
    for sample, document in zip(samples, placed, strict=True):
        placements.append((sample, replace(document, zones=[])))
        if not sample.held_out:
            zones = heapq.nsmallest(_MAX_ZONES, zones + document.zones, lambda z: z.probability)
    new = [document for sample, document in placements if sample.digest in inputs.new]
    keyed = sum(document.keyed for document in new)
    if (found := keyed - sum(len(document.unplaced) for document in new)) < _MIN_PLACED * keyed:
        cause = next((e for document in new for e in document.errors), "are its rows in step?")
        raise FieldFilterError(
            f"{inputs.table}: only {found} of its {keyed} values were found on their scans, so "
            f"nothing was learnt; {cause}"
        )
    return placements, zones


def _best_reader(
    job: Job,
    inputs: Inputs,
    pipeline: Pipeline,
    held_out: Sequence[Sample],
    names: Sequence[str],
    placements: Placements,
    zones: Sequence[KeyedZone],
) -> tuple[Rated, Tuning]:
    """The tuned pool if the evidence favours it, and else the one that serves, as rated.

    It must do so whichever fold is left out, so that no document's figures rest on its own say.
    """
    base, letters = pipeline.pool, Split(*(_letters(placements, side) for side in (False, True)))
    many_letters = min(len(letters.training), len(letters.validation)) >= _MIN_LETTERS
    if (job.settings.out / HISTORY).exists() and base.recognizer.entry.reads_letters:
        # Its confidence may have been fitted on the very documents that are to rate it.
        manifest = structs.replace(base.manifest, confidence=Pool.load().manifest.confidence)
        base = replace(base, manifest=manifest)

    def rated(stage: str, pool: Pool) -> Rated:
        # Keyed numbers are the legible ones, so they cannot show that a stricter member would do.
        members = {member.id: member for member in pool.manifest.members}
        default = members[pool.manifest.default]
        may_choose = many_letters and inputs.max_error  # only that bound allows for the choice
        laxer = [m.id for m in members.values() if may_choose and m.fpr > default.fpr]
        pool = pool.only([default.id, *laxer])
        return cross_fit(job, stage, replace(pipeline, pool=pool), held_out, names)

    def favours(new: np.ndarray, old: np.ndarray) -> bool:
        folds = folds_of(held_out)
        kept = [folds != fold for fold in {-1, *folds}]
        return all(rows.any() and is_worse(old[rows], new[rows]) for rows in kept)

    def evidence(rated: Rated) -> np.ndarray:
        return np.asarray(np.sum([rated.counts(level) for level in _LEVELS], axis=0))

    untuned = rated("Rating", base)
    faultless = evidence(untuned)[:, [2, 2, 2]]
    if job.settings.network == "keep":
        return untuned, Tuning(base, "The readers were not tuned: that needs the `network` extra.")
    if not (zones or letters.training) or not favours(faultless, evidence(untuned)):
        verdict = "The readers were not tuned: they make too few errors to show a gain."
        return untuned, Tuning(base, verdict)
    networks = networks_for(job, base, letters.training, zones, with_detector=many_letters)
    # These pages must never rate this pool, nor any that is tuned from it.
    seen = {f"{s.checksum}/{p.index}" for s, d in placements if not s.held_out for p in d.pages}
    entry = networks.detector.entry
    entry = structs.replace(entry, trained_on=sorted(seen.union(entry.trained_on)))
    networks = networks._replace(detector=replace(networks.detector, entry=entry))
    try:
        pool = draft_pool(job, base, networks, letters if many_letters else None)
    except FieldFilterError as error:
        return untuned, Tuning(base, f"The tuned networks were dropped: {error}.")
    tuned = rated("Rating the tuned readers", pool)
    what = f"on {len(zones)} zones and {len(letters.training)} pages of letters"
    if favours(evidence(tuned), evidence(untuned)) and tuned.f1 >= untuned.f1:
        return tuned, Tuning(pool, f"Tuned the readers {what}.")
    verdict = f"Tuning {what} showed no gain (F1 {tuned.f1:.3f} against {untuned.f1:.3f}), so "
    worse = is_worse(tuned.counts(), untuned.counts())
    return untuned, Tuning(base, verdict + "the readers stay as they were.", worse)


def _letters(placements: Placements, held_out: bool) -> list[Sample]:
    """One side's pages of letters, as `train` would read them from what `label` writes."""
    pages = []
    for sample, placed in placements:
        for page in placed.pages if sample.held_out == held_out else ():
            numbers = [Number(n.box, n.text, not n.text.isdigit(), True) for n in page.labels]
            numbers += [Number(box, None, loose=True) for box in page.unsure]
            boxed = Sample(sample.path, sample.checksum, page.index, (), sample.hand, {})
            boxed = structs.replace(boxed, numbers=tuple(numbers))
            if boxed.has_digits and not page.in_zones:
                pages.append(boxed)
    return pages[:_MAX_LETTERS]
