"""What the history adds to a config, and writing that into the file as it is by then."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldfilter._config.config import Config
from fieldfilter._config.edit import with_member
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._io.files import write_atomically
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import PRIVATE, VERSIONS, keep_for_rollback, learnt_folder
from fieldfilter._rules.compiled import parse_fields
from fieldfilter_training._job.job import Job
from fieldfilter_training._learn.history import write_history
from fieldfilter_training._learn.inputs import Inputs, read_config
from fieldfilter_training._learn.labels import find_labels
from fieldfilter_training._learn.rules import find_sums
from fieldfilter_training._learn.types import (
    ALWAYS,
    MIN_DOCUMENTS,
    Placements,
    always_filled,
    find_types,
)

_AUDIT = 0.02


def learnt_config(job: Job, inputs: Inputs, forms: KnownForms, placements: Placements) -> Config:
    """By the documents that teach. A key that the config states, even as `false`, stays."""
    zoned = {name for form in forms for name in form.zones}
    compiled = [rule for rule in inputs.served.rules if rule.name not in inputs.guessed - zoned]
    if not compiled:
        raise FieldFilterError(
            f"{inputs.table}: none of its columns holds numbers, and no form was found with boxes "
            "whose marks agree with them; give more documents, or draw the boxes"
        )
    teaching = [sample for sample, _ in placements if not sample.held_out]
    sums, rules = find_sums(compiled, [sample.values for sample in teaching]), []
    counts = [rule.name for rule in compiled if rule.rule.kind == "count"]
    zeros = sum(placed.zeros for sample, placed in placements if not sample.held_out)
    zero_is_keyed = any("0" in s.values.get(name, ()) for s in inputs.samples for name in counts)
    for rule in compiled:
        cells = [sample.values[rule.name] for sample in teaching if sample.values.get(rule.name)]
        single = sum(len(set(map(rule.normalise, cell))) == 1 for cell in cells)
        shown: dict[str, Any] = {
            "ignore": ["0"] if rule.name in counts and zeros > 1 and not zero_is_keyed else (),
            "sum_of": sums.get(rule.name),
            "single": single >= max(ALWAYS * len(cells), MIN_DOCUMENTS),
            # Where there are forms, it is each type that requires a field.
            "required": not forms and always_filled(teaching, rule.name),
        }
        stated = inputs.stated.get(rule.name, ())
        rules.append(
            replace(rule.rule, **{k: v for k, v in shown.items() if v and k not in stated})
        )
    config = replace(inputs.config, fields=tuple(rules), forms=tuple(forms))
    optional = [name for name, table in inputs.stated.items() if table.get("required") is False]
    documents = replace(
        config.documents,
        types=find_types(config, placements, optional) if forms else config.documents.types,
    )
    if inputs.max_error and not documents.audit:
        documents = replace(documents, audit=_AUDIT)  # unless the file states it
    config = replace(config, documents=documents)
    labels = find_labels(job, pipeline_of(config, inputs.served, forms), placements, inputs.stated)
    return replace(
        config, fields=tuple(replace(r, labels=labels.get(r.name, r.labels)) for r in rules)
    )


def pipeline_of(config: Config, served: Pipeline, forms: KnownForms) -> Pipeline:
    """With the formats and lists that `served` has compiled."""
    compiled = served.reader.named
    rules = parse_fields(replace(compiled[rule.name], rule=rule) for rule in config.fields or ())
    return Pipeline(served.pool, replace(served.reader, rules=rules), forms, config.documents)


def write_config(
    inputs: Inputs, learnt: Config, forms: Mapping[Path, Form], pool: Pool, selection: Selection
) -> None:
    """Publish. A field or a type that was edited while the job ran stays as it was edited."""
    path, folder, (now, _) = inputs.path, learnt_folder(inputs.path), read_config(inputs.path)
    rules = learnt.fields or ()
    if inputs.max_error:
        rules = tuple(replace(r, min_confidence=selection.thresholds.get(r.name)) for r in rules)
    else:  # those that were chosen for an earlier reader do not hold for this pool
        rules = tuple(replace(r, min_confidence=inputs.thresholds.get(r.name)) for r in rules)

    def merged(old: Any, new: Any, edited: Any) -> tuple[Any, ...]:
        before, after = ({table.name: table for table in part or ()} for part in (old, edited))
        changed = {name for name in (*before, *after) if before.get(name) != after.get(name)}
        kept = [table for table in new if table.name not in changed]
        return *kept, *(after[name] for name in after if name in changed)

    found = inputs.found
    types = merged(found.documents.types, learnt.documents.types, now.documents.types)
    rated = replace(
        now,
        forms=(*now.forms, *(Form(form.name, image, form.zones) for image, form in forms.items())),
        documents=replace(now.documents, types=types, audit=learnt.documents.audit),
    )
    # The version itself, since a pointer could not move in the same step as the config.
    version = Path(os.path.relpath(folder / VERSIONS / pool.path.name))
    member = None if now.policy.chooses else selection.member
    content = with_member(
        path, member, version, merged(found.fields, rules, now.fields), rated, pool
    )
    for image, form in forms.items():
        assert isinstance(form.image, bytes)
        write_atomically(image, form.image, PRIVATE)
    keep_for_rollback(path)
    write_history(folder, inputs.samples, inputs.guessed.difference(rule.name for rule in rules))
    write_atomically(path, content)
