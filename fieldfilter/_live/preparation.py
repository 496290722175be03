"""Make a config's pipeline. Lists and forms that have not changed are not prepared again."""

import hashlib
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path

from fieldfilter._config.config import Config
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._extractor import as_pipeline, page_reader
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.advice import warn_of_indistinguishable
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import UserPipeline


def pipeline_for(
    config: Config,
    pool: Pool,
    given: UserPipeline | None = None,
    lender: Pipeline | None = None,
    unchanged: Container[Path] = (),
) -> Pipeline:
    """The config's [fields] and [forms] go before an `Extractor`'s; [context]'s fields after.

    `lender` has prepared the files that are `unchanged`.
    """
    base = as_pipeline(pool, given)
    lender = lender or base
    spares = [old for old in lender.rules if old.rule.values in unchanged]
    rules = [_reused(rule, spares) for rule in config.fields or ()]
    if base.custom:
        settings = replace(config.documents, types=())
        return replace(as_pipeline(pool, given, rules), settings=settings)

    if given and config.context.fields is not None:
        rules = []
    second_opinion = config.second_opinion or base.reader.second_opinion
    reader, forms = page_reader(rules or base.rules, base.reader.reader, second_opinion), base.forms
    if config.forms:
        templates = [old for old in lender.forms.templates if old.form.image in unchanged]
        is_same = tuple(lender.forms) == config.forms and len(templates) == len(lender.forms)
        forms = lender.forms if is_same else KnownForms(config.forms, templates)
    pipeline = Pipeline(pool, reader, forms, config.documents)
    if rules:
        sought = pipeline.collator.catalogue.sought
        warn_of_indistinguishable(rule for rule in pipeline.rules if rule.name in sought)
    return pipeline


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
