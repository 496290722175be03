"""The flags that go before a config."""

from argparse import Namespace
from dataclasses import replace

from fieldfilter._cli.terminal import NamedCallable, complain
from fieldfilter._config.config import Config, read_config
from fieldfilter._config.policy import Policy
from fieldfilter._documents.types import DocumentType
from fieldfilter._errors import UsageError
from fieldfilter._extractor import Extractor
from fieldfilter._pool.pool import Pool, pool_root
from fieldfilter._rules.compiled import as_rule


def with_field_flags(config: Config, fields: list[str] | None) -> Config:
    """`config`, as if its fields were those of --field."""
    if not fields:
        return config
    if config.fields and config.context.fields is None:
        complain(
            f"--field takes the place of the [fields] of {config.path}, and of their thresholds"
        )
    context = replace(config.context, fields=tuple(fields))
    rules = tuple(map(as_rule, dict.fromkeys(fields)))
    names = {rule.name for rule in rules}
    forms = (
        replace(f, zones={n: z for n, z in f.zones.items() if n in names}) for f in config.forms
    )
    kept = tuple(form for form in forms if form.zones)
    types = (
        DocumentType(
            kind.name,
            tuple(page for page in kind.pages if any(form.name == page for form in kept)),
            kind.fields and tuple(name for name in kind.fields if name in names),
            tuple(name for name in kind.required if name in names),
        )
        for kind in config.documents.types
        if not kind.pages or any(form.name in kind.pages for form in kept)
    )
    documents = replace(config.documents, types=tuple(types) if kept else ())
    return replace(config, fields=rules, context=context, forms=kept, documents=documents)


def batch_config(options: Namespace) -> Config:
    """By --config, --pool and --member."""
    if not options.config:
        return Config(options.pool, Policy(options.member))
    if options.member:
        raise UsageError("--config names the member; leave out --member")
    config, pool = read_config(options.config), options.pool
    if pool is None or pool.resolve() == pool_root(config.pool).resolve():
        return config
    policy, remark = config.policy, f"--pool takes the place of the pool of {config.path}"
    if policy.member is not None and policy.member not in Pool.load(pool).ids:
        policy, remark = Policy(), f"{remark}; it has no {policy.member}, so its default serves"
    if any(rule.min_confidence is not None for rule in config.fields or ()):
        remark += "; the thresholds were chosen for another pool, and may not hold"
    complain(remark)
    return replace(config, pool=pool, policy=policy)


def labelling_config(options: Namespace) -> Config:
    """The pool and the fields, by the flags or else by --config. It needs no policy."""
    config = read_config(options.config, needs_policy=False) if options.config else Config()
    return with_field_flags(replace(config, pool=options.pool or config.pool), options.field)


def extractor_for(options: Namespace, config: Config) -> Extractor:
    """By --reader and --second-opinion, with any fields that --field or [context] names."""
    reader = NamedCallable(options.reader) if options.reader else None
    return Extractor(config.context.fields, reader, second_opinion=options.second_opinion)
