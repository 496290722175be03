"""Read and check all that `learn` is given, before its long work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from fieldfilter._config.config import Config, parse_config, parse_document, read_config_bytes
from fieldfilter._config.edit import with_member
from fieldfilter._config.policy import Policy
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._extractor import page_reader
from fieldfilter._io.pages.read import find_scans
from fieldfilter._live.plan import starting_thresholds
from fieldfilter._live.preparation import checksum
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import learnt_folder
from fieldfilter_training._job.split import Sample, keyed_sample
from fieldfilter_training._learn.history import merged, read_history
from fieldfilter_training._learn.rules import AskCountry, rules_for


@dataclass(frozen=True)
class Inputs:
    path: Path  # the config's
    table: Path
    found: Config
    config: Config  # the same; or, where that has no fields, with those of the table's columns
    stated: dict[str, dict[str, Any]]  # its [fields] tables
    served: Pipeline  # by that config. Its pool's default is the member that serves
    thresholds: dict[str, float]  # that serve
    max_error: float | None
    columns: list[str]  # of this table
    guessed: set[str]  # fields that stand only if a form has a zone for them
    samples: list[Sample]  # earlier runs' too
    new: frozenset[str]  # the digests of this table's
    errors: list[str]


def read_config(path: Path) -> tuple[Config, dict[str, Any]]:
    """A config that need not exist yet, and its tables."""
    content = read_config_bytes(path) if path.exists() else b""
    document = parse_document(path, content).unwrap()
    return parse_config(path, content, needs_policy=bool(document)), document


def read_inputs(
    paths: Sequence[str], table: Path, path: Path, max_error: float | None, ask_country: AskCountry
) -> Inputs:
    """`paths` hold the scans that `table` is about, and `path` is the config's."""
    if max_error is not None:
        Policy.parse({"max_error": max_error})
    (config, document), folder = read_config(path), learnt_folder(path)
    if missing := [given for given in paths if not Path(given).exists()]:
        raise FieldFilterError(f"{missing[0]}: no such file or folder")
    found, scans, columns, guessed = config, list(find_scans(paths, skip=[folder])), [], set[str]()
    if not config.fields:
        keyed = read_keyed(table, scans, None, paths)
        cells = [cell for scan in keyed.scans for cell in scan.values]
        columns = keyed.fields
        values = {column: [text for name, text in cells if name == column] for column in columns}
        rules, guessed = rules_for(values, ask_country)
        if not rules:
            raise FieldFilterError(f"{table}: none of its columns holds numbers or choices")
        config = replace(config, fields=tuple(rules))
    pool = Pool.load(config.pool)
    member = pool.resolve(config.policy.member or pool.manifest.default)
    pool.warm(member)
    reader = page_reader(config.fields, None, config.second_opinion)
    served = Pipeline(pool, reader, KnownForms(config.forms), config.documents)
    thresholds = starting_thresholds(config, served)
    served = replace(served, pool=pool.only([member, *(m for m in pool.ids if m != member)]))
    with_member(path, None, config.pool, config.fields or (), config)  # it must be writable

    keyed, new, digest = read_keyed(table, scans, served.rules, paths), [], cache(checksum)
    errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
    for scan in keyed.scans:
        try:
            new.append(keyed_sample(scan, keyed.fields, digest(scan.path)))
        except FieldFilterError as error:
            errors.append(str(error))
    samples = merged(read_history(folder), new, pool.detector.entry.trained_on)
    rating = [s for s in samples if s.held_out and s.values.keys() >= set(keyed.fields)]
    if not any(sample.values[name] for sample in rating for name in keyed.fields):
        raise FieldFilterError(
            f"{table}: too few documents have a value of {', '.join(keyed.fields)} to set some "
            "aside and rate what is learnt; give more, which have not trained the pool"
        )
    return Inputs(
        path, table, found, config, document.get("fields", {}), served, thresholds,
        max_error or config.policy.max_error, columns or keyed.fields, guessed, samples,
        frozenset(sample.digest for sample in new), errors,
    )  # fmt: skip
