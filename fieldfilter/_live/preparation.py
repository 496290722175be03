"""Make a config's pipeline. Lists and forms that have not changed are not prepared again."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from fieldfilter._config.config import Config
from fieldfilter._decode.extractor import Extractor, forms_of, rules_of, with_rules
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._evaluate.pipelines import is_stock
from fieldfilter._live.active import Active
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Pipeline


def pipeline_for(
    config: Config,
    own: Pipeline | None,
    serving: Active | None = None,
    checksums: Mapping[Path, str] | None = None,
) -> Pipeline | None:
    """The config's [fields] and [forms] go before an `Extractor`'s; [context]'s fields after.

    `serving` lends what it has prepared from files that still have their `checksums`.
    """
    is_asked = config.fields or config.forms or config.second_opinion or config.policy.needs_pages
    if not (is_stock(own) or (own is None and is_asked)):
        return own
    rules: list[FieldRule | CompiledRule] = list(config.fields or ())
    forms: Iterable[Form] = config.forms
    if serving and is_stock(serving.pipeline):
        unchanged = [file for file, _ in (checksums or {}).items() & serving.checksums.items()]
        spares = [old for old in rules_of(serving.pipeline) if old.rule.values in unchanged]
        rules = [_reused(rule, spares) for rule in config.fields or ()]
        known = forms_of(serving.pipeline)
        templates = [old for old in known.templates if old.form.image in unchanged]
        is_same = tuple(known) == config.forms and len(templates) == len(known)
        forms = known if is_same else KnownForms(config.forms, templates)
    if own is None:
        return Extractor(rules or None, second_opinion=config.second_opinion, forms=forms)
    return with_rules(
        own,
        rules if rules and config.context.fields is None else None,
        forms if config.forms else None,
        config.second_opinion or None,
    )


def _reused(rule: FieldRule, spares: Iterable[CompiledRule]) -> FieldRule | CompiledRule:
    for spare in spares:
        if replace(spare.rule, min_confidence=rule.min_confidence) == rule:
            return spare.with_threshold(rule.min_confidence)
    return rule


def checksum(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():  # a pipe would never end
            raise FieldFilterError(f"{path}: not a file")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise FieldFilterError(f"{path}: {describe(error)}") from error
