"""Read the TOML config."""

import hashlib
import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from fieldfilter._config.policy import POLICY_KEYS, Policy
from fieldfilter._config.schema import (
    USUAL_WINDOW,
    ContextTable,
    DocumentsTable,
    FileTable,
    FormTable,
    TypeTable,
    check_keys,
    convert,
)
from fieldfilter._documents.types import DocumentSettings, DocumentType
from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import decode_text, read_limited
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.manifest import FORMAT_VERSION
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import as_rule, check_fields
from fieldfilter._rules.rule import RULE_KEYS, FieldRule

MAX_CONFIG_BYTES = 2**20


@dataclass(frozen=True)
class Context:
    fields: tuple[str, ...] | None = None
    data: tuple[Path, ...] = ()
    truth: Path | None = None
    window: int = USUAL_WINDOW  # pages of feedback that count


@dataclass(frozen=True)
class Config:
    pool: Path | None
    policy: Policy  # with nothing set, the pool's default member serves
    context: Context
    fields: tuple[FieldRule, ...] | None = None  # from [fields.NAME], or else from [context]
    forms: tuple[Form, ...] = ()
    documents: DocumentSettings = field(default_factory=DocumentSettings)
    second_opinion: bool = False
    thresholds_for: str | None = None  # a `reader_mark`
    digest: str | None = field(default=None, compare=False)  # of the file

    @property
    def files(self) -> tuple[Path, ...]:
        """The lists and the forms' images. When one changes, so does the config's meaning."""
        lists = (rule.values for rule in self.fields or () if isinstance(rule.values, Path))
        return *lists, *self.images

    @property
    def images(self) -> tuple[Path, ...]:
        return tuple(form.image for form in self.forms if isinstance(form.image, Path))


def reader_mark(pool: Pool) -> str | None:
    """Names the zone reader that a pool of an older format is lent; None if it has its own.

    Thresholds hold for one reader, so a config says for which lent one they were chosen.
    """
    manifest = pool.manifest
    return manifest.zone_reader.sha256[:8] if manifest.format_version < FORMAT_VERSION else None


def read_config_bytes(path: Path) -> bytes:
    return read_limited(path, MAX_CONFIG_BYTES)


def parse_config(path: Path, content: bytes, needs_policy: bool = True) -> Config:
    """Lists and images are named but not loaded. Without `needs_policy`, [select] is not read."""
    try:  # tomlkit's time grows with the square of a form's zones; but it also reads TOML 1.1
        settings = tomllib.loads(decode_text(content))
    except (ValueError, RecursionError):
        settings = parse_document(path, content).unwrap()
    try:
        if needs_policy and not settings:  # as it is for a moment, while an editor saves it
            raise FieldFilterError("the file is empty; name a field, a pool or a [select] policy")
        file = convert(settings, FileTable, "")
        check_keys(file.select or (), POLICY_KEYS, "select")
        policy = Policy.parse(file.select) if needs_policy and file.select is not None else Policy()
        context = _context(path, convert(file.context, ContextTable, "context"))
        documents = convert(file.documents, DocumentsTable, "documents")
        types = tuple(_type(name, table) for name, table in file.types.items())
        return Config(
            _path(path, file.pool) if file.pool else None,
            policy,
            context,
            _rules(path, file, context),
            tuple(_form(path, name, table) for name, table in file.forms.items()),
            DocumentSettings(documents.split, documents.audit, types),
            file.second_opinion,
            file.thresholds_for,
            hashlib.sha256(content).hexdigest(),
        )
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None


def parse_document(path: Path, content: bytes) -> tomlkit.TOMLDocument:
    text = decode_text(content).replace("\r\n", "\n")
    try:
        return tomlkit.parse(text)
    except (TOMLKitError, ValueError, RecursionError) as error:
        escaped = re.search(r'= *"[^"\n]*\\[^"\\]', text)
        hint = "; put a pattern or a path with backslashes in single quotes" if escaped else ""
        raise FieldFilterError(f"{path}: not valid TOML: {error}{hint}") from None


def named_pool(path: Path) -> Path | None:
    """The pool that a config names, if there is such a file. Its policy may still be missing."""
    if not path.exists():
        return None
    return parse_config(path, read_config_bytes(path), needs_policy=False).pool


def _path(config: Path, text: str) -> Path:
    # pathlib's own expanduser raises on ~nobody.
    return config.parent / os.path.expanduser(text)  # noqa: PTH111


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _context(config: Path, table: ContextTable) -> Context:
    if table.truth and not table.data:
        raise FieldFilterError("truth needs data, the scans that it is about")
    return Context(
        None if table.fields is None else _listed(table.fields),
        tuple(_path(config, text) for text in _listed(table.data)),
        _path(config, table.truth) if table.truth else None,
        table.window,
    )


def _form(config: Path, name: str, settings: dict[str, Any]) -> Form:
    table = convert(settings, FormTable, f"forms.{name}")
    return Form(name, _path(config, table.image), table.zones)


def _type(name: str, settings: dict[str, Any]) -> DocumentType:
    table = convert(settings, TypeTable, f"types.{name}")
    if not name.strip():
        raise FieldFilterError("a type needs a name; write [types.NAME]")
    fields = None if table.fields is None else _listed(table.fields)
    return DocumentType(name, _listed(table.pages), fields, _listed(table.required))


def _rules(config: Path, file: FileTable, context: Context) -> tuple[FieldRule, ...] | None:
    if context.fields is not None and file.fields:
        raise FieldFilterError(
            "fields are named both in [context] and by [fields.NAME] tables; give each a table"
        )
    if context.fields is None and not file.fields:
        return None
    rules = [as_rule(text) for text in dict.fromkeys(context.fields or ())]
    for name, table in file.fields.items():
        check_keys(table, RULE_KEYS, f"fields.{name}")
        if isinstance(table.get("values"), str):
            table["values"] = _path(config, table["values"])
        rules.append(FieldRule(name, **table))
    check_fields(rules)
    return tuple(rules)
