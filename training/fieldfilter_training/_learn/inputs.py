"""Read and check all that `learn` is given, before its long work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldfilter._config.config import Config, parse_config, parse_document, read_config_bytes
from fieldfilter._config.edit import with_member
from fieldfilter._config.policy import Policy
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._io.pages.read import find_scans
from fieldfilter._live.active import Active
from fieldfilter._live.plan import make_plan
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._rules.compiled import CompiledRule, parse_fields
from fieldfilter._rules.rule import FieldRule
from fieldfilter_training._learn.history import KeyedDocument, documents_of, merged, read_history
from fieldfilter_training._learn.rules import AskCountry, rule_for, with_presence


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    truth: Path
    config: Path
    max_error: float | None
    jobs: int

    @property
    def folder(self) -> Path:
        """For the pools, the history and work in progress."""
        return self.config.with_name(f"{self.config.stem}-learnt")


@dataclass(frozen=True)
class Inputs:
    config: Config
    served: Active  # by the config as it is, or by none
    forms: KnownForms
    rules: tuple[CompiledRule, ...]
    max_error: float | None
    names: list[str]  # of the fields that this table keys
    left_out: list[str]  # its columns that hold no numbers
    documents: list[KeyedDocument]  # earlier runs' too
    new: frozenset[str]  # the keys of this table's
    errors: list[str]


def read_inputs(request: Request, ask_country: AskCountry) -> Inputs:
    path, table = request.config, request.truth
    if request.max_error is not None:
        Policy.parse({"max_error": request.max_error})
    content = read_config_bytes(path) if path.exists() else b""
    document = parse_document(path, content).unwrap()
    config = parse_config(path, content, needs_policy=bool(document))
    if missing := [one for one in request.paths if not Path(one).exists()]:
        raise FieldFilterError(f"{missing[0]}: no such file or folder")
    scans = list(find_scans(request.paths, skip=[request.folder]))

    fields, left_out = (
        (config.fields, []) if config.fields else _from_columns(request, scans, ask_country)
    )
    rules = parse_fields(fields)
    forms = KnownForms(config.forms)
    keyed = read_keyed(table, scans, rules, request.paths)
    new, errors = documents_of(keyed)
    errors += [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]

    served = make_plan(path, config, None).active
    documents = merged(read_history(request.folder), new, served.pool.detector.entry.trained_on)
    rating = [d for d in documents if d.held_out and d.values.keys() >= set(keyed.fields)]
    if not any(d.values[name] for d in rating for name in keyed.fields):
        raise FieldFilterError(
            f"{table}: too few documents have a value of {', '.join(keyed.fields)} to set some "
            "aside and rate what is learnt; give more, which have not trained the pool"
        )
    values = [one.values for one in documents]
    stated = document.get("fields", {})
    rules = tuple(with_presence(rule, values, stated.get(rule.name, ())) for rule in rules)
    with_member(path, served.member, config.pool, [rule.rule for rule in rules], config)
    max_error = config.policy.max_error if request.max_error is None else request.max_error
    keys = frozenset(one.key for one in new)
    return Inputs(
        config, served, forms, rules, max_error, keyed.fields, left_out, documents, keys, errors
    )


def _from_columns(
    request: Request, scans: Sequence[str], ask_country: AskCountry
) -> tuple[tuple[FieldRule, ...], list[str]]:
    keyed = read_keyed(request.truth, scans, None, request.paths)
    values = [value for scan in keyed.scans for value in scan.values]
    rules = {
        name: rule_for(name, [text for own, text in values if own == name], ask_country)
        for name in keyed.fields
    }
    if not any(rules.values()):
        raise FieldFilterError(f"{request.truth}: none of its columns holds numbers")
    return tuple(filter(None, rules.values())), [name for name in rules if not rules[name]]
