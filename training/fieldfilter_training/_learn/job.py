"""The steps of `learn`, in order."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from fieldfilter._config.edit import with_member
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.grounds import check_grounds
from fieldfilter._io.files import write_atomically
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import VERSIONS
from fieldfilter._types import Progress
from fieldfilter_training._autolabel.document import PlacedDocument, Placer
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._job.publish import job_summary, store_version
from fieldfilter_training._learn.comparison import Comparison, f1_of, is_clearly_worse, is_no_worse
from fieldfilter_training._learn.forms import FoundForm, find_forms
from fieldfilter_training._learn.history import KeyedDocument, write_history
from fieldfilter_training._learn.inputs import Inputs, Request
from fieldfilter_training._learn.outcome import Learnt, NewForm
from fieldfilter_training._learn.tuning import FEWEST_LETTERS, Placements, Tuning, can_tune
from fieldfilter_training._workers import LocalWorkers, Workers

PREVIOUS = "previous.toml"
_MOST_TO_TUNE, _MOST_TO_RATE, _MOST_TO_TRY_A_FORM = 3000, 1000, 16  # documents
_LEAST_PLACED = 0.25  # of a table's values; with fewer, it is not about these scans


def learn(request: Request, inputs: Inputs, progress: Progress) -> Learnt:
    """Nothing that serves is changed until the config is, in one step, at the very end."""
    with job_summary(request.folder) as summary:
        tunes = can_tune()
        checkpoint = Checkpoint.open(request.folder, _identity(inputs, tunes), resume=True)
        job = _Job(request, inputs, checkpoint, LocalWorkers(request.jobs), progress)
        learnt = job.run(tunes)
        job.publish(learnt)
        summary.update(learnt.summary())
        checkpoint.discard()
    return learnt


def _identity(inputs: Inputs, tunes: bool) -> dict[str, Any]:
    def digest(*parts: object) -> str:
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    served = inputs.served
    return {
        "history": digest([(d.key, d.writer, d.values, d.held_out) for d in inputs.documents]),
        "fields": digest([rule.rule for rule in inputs.rules]),
        "forms": digest(inputs.config.forms, sorted(served.checksums.values())),
        "pool": served.pool.fingerprint,
        "tuning": tunes,
        "fieldfilter": version("fieldfilter"),
    }


@dataclass(frozen=True)
class _Job:
    request: Request
    inputs: Inputs
    checkpoint: Checkpoint
    workers: Workers
    progress: Progress

    @property
    def _rate(self) -> Comparison:
        inputs, config = self.inputs, self.inputs.config
        settings = config.documents.split, config.second_opinion
        return Comparison(inputs.rules, inputs.names, *settings, self.progress)

    def run(self, tunes: bool) -> Learnt:
        inputs, rate, max_error = self.inputs, self._rate, self.inputs.max_error
        base, member = inputs.served.pool, inputs.served.member
        found = self.checkpoint.once("forms", list[tuple[FoundForm, bool]], self._find_forms)
        new_forms = self._named([form for form, is_kept in found if is_kept])
        forms = KnownForms(
            [*inputs.forms, *(one.form for one in new_forms)], inputs.forms.templates
        )
        documents = [one.only(rule.name for rule in inputs.rules) for one in inputs.documents]
        held_out = [one for one in documents if one.held_out][:_MOST_TO_RATE]
        teaching = [one for one in documents if not one.held_out][:_MOST_TO_TUNE]
        placements = self._place([*teaching, *held_out], forms)

        truth, extractor = rate.truth(held_out), rate.extractor(forms)
        tuning = Tuning(base, self.request.folder, self.checkpoint, self.workers, self.progress)
        pool = tuning.with_confidence(tuning.pool(placements, tunes), extractor, truth.items)
        letters = sum(
            d.held_out and any(not p.in_zones for p in own.pages) for d, own in placements
        )

        def choose(stage: str, pool: Pool) -> Selection:
            members = _members(pool, member, letters >= FEWEST_LETTERS)
            return rate(stage, pool, members, extractor, truth, max_error)

        before = untuned = rate("Before", base, [member], rate.extractor(inputs.forms), truth)
        if new_forms:
            untuned = rate("With the forms", base, [member], extractor, truth)
        after, turned_down = choose("After", pool), None
        if not is_no_worse(after, untuned):
            turned_down, pool = (f1_of(after), f1_of(untuned)), base
            after = rate("Thresholds", base, [member], extractor, truth, max_error)
        check_grounds(truth, after.tallies)
        dropped = [len(form.documents) for form, is_kept in found if not is_kept]
        return Learnt(
            inputs, new_forms, dropped, placements, tunes, pool, before, after, turned_down
        )

    def _find_forms(self) -> list[tuple[FoundForm, bool]]:
        """Each with whether its own pages are read no worse by its zones than as letters."""
        inputs, rate, served = self.inputs, self._rate, self.inputs.served
        work = served.pool, self.workers, self.progress

        def is_kept(form: FoundForm) -> bool:
            truth = rate.truth(one for one in inputs.documents if one.key in form.documents)
            truth = replace(truth, items=truth.items[:_MOST_TO_TRY_A_FORM])
            read = partial(rate, "Trying a form", served.pool, [served.member], truth=truth)
            return not truth.items or not is_clearly_worse(
                *(read(rate.extractor(forms)) for forms in ([form.named("found")], []))
            )

        forms = find_forms(inputs.documents, inputs.rules, inputs.forms, *work)
        return [(form, is_kept(form)) for form in forms]

    def _named(self, found: Sequence[FoundForm]) -> list[NewForm]:
        """By the first numbers that no form has, nor any file but its own image."""
        taken, named = {form.name for form in self.inputs.forms}, []
        for form in found:
            for name in (f"form_{number}" for number in count(1)):
                path = self.request.config.parent / "forms" / f"{name}.png"
                is_own = path.is_file() and path.read_bytes() == form.image
                if name not in taken and (is_own or not os.path.lexists(path)):
                    taken.add(name)
                    named.append(NewForm(form.named(name), path, form.documents))
                    break
        return named

    def _place(self, documents: Sequence[KeyedDocument], forms: KnownForms) -> Placements:
        inputs = self.inputs
        placer = Placer(inputs.served.pool, inputs.rules, forms, marks_forms=False)

        def place(_: None, document: KeyedDocument) -> PlacedDocument:
            return self.checkpoint.once(document.key, PlacedDocument, lambda: placer(document.scan))

        advance, placements = self.progress("Placing values", len(documents)), []
        with self.workers.holding(None) as run:
            for document, placed in zip(documents, run(place, documents), strict=True):
                placements.append((document, placed))
                advance(1)
        new = [(d, placed) for d, placed in placements if d.key in inputs.new]
        keyed = sum(len(document.scan.values) for document, _ in new)
        found = keyed - sum(len(placed.unplaced) for _, placed in new)
        if found < _LEAST_PLACED * keyed:
            errors = [error for _, placed in new for error in placed.errors]
            raise FieldFilterError(
                f"{self.request.truth}: only {found} of its {keyed} values were found on their "
                "scans, so nothing was learnt; "
                + (errors[0] if errors else "are its rows in step?")
            )
        return placements

    def publish(self, learnt: Learnt) -> None:
        request, inputs, after = self.request, self.inputs, learnt.after
        pool = inputs.config.pool
        if not learnt.turned_down:
            # The version itself, since a pointer could not move in the same step as the config.
            stored = (
                request.folder / VERSIONS / store_version(request.folder, learnt.pool).path.name
            )
            pool = Path(os.path.relpath(stored))
        rules = [rule.rule for rule in inputs.rules]
        if inputs.max_error is not None:
            rules = [replace(rule, min_confidence=after.thresholds[rule.name]) for rule in rules]
        forms = [Form(one.form.name, one.path, one.form.zones) for one in learnt.forms]
        rated = replace(inputs.config, forms=(*inputs.config.forms, *forms))
        content = with_member(request.config, after.member, pool, rules, rated)
        for one in learnt.forms:
            assert isinstance(one.form.image, bytes)
            write_atomically(one.path, one.form.image)
        write_history(request.folder, inputs.documents)
        if request.config.exists():
            write_atomically(request.folder / PREVIOUS, request.config.read_bytes())
        write_atomically(request.config, content)


def _members(pool: Pool, served: str, may_choose: bool) -> list[str]:
    """Keyed numbers are the legible ones, so they cannot show that a stricter member would do."""
    members = {member.id: member for member in pool.manifest.members}
    first = members.get(served) or members[pool.manifest.default]
    laxer = [one.id for one in members.values() if may_choose and one.fpr > first.fpr]
    return [first.id, *laxer]
