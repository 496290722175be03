"""Read the TOML config."""

import hashlib
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from fieldfilter._config.policy import Policy
from fieldfilter._config.schema import TABLES, Settings, path_from, read_table
from fieldfilter._documents.types import DocumentSettings, DocumentType
from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import decode_text, read_limited
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.manifest import FORMAT_VERSION
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import as_rule, check_fields
from fieldfilter._rules.rule import FieldRule

MAX_CONFIG_BYTES = 2**20


@dataclass(frozen=True)
class Context:
    """The config's [context]: the pages on which a policy rates the members."""

    fields: tuple[str, ...] | None = None
    data: tuple[Path, ...] = ()
    truth: Path | None = None
    window: int = 200  # documents of feedback that count


@dataclass(frozen=True)
class Config:
    """What is asked for. With nothing set, the shipped pool's default reads the built-in fields."""

    pool: Path | None = None
    policy: Policy = field(default_factory=Policy)
    context: Context = field(default_factory=Context)
    fields: tuple[FieldRule, ...] | None = None  # from [fields.NAME], or else from [context]
    forms: tuple[Form, ...] = ()
    documents: DocumentSettings = field(default_factory=DocumentSettings)
    second_opinion: bool = False
    thresholds_for: str | None = None  # a `reader_mark`
    path: Path | None = field(default=None, compare=False)  # of the file, if there is one
    digest: str | None = field(default=None, compare=False)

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


def read_config(path: Path, needs_policy: bool = True) -> Config:
    return parse_config(path, read_config_bytes(path), needs_policy)


def read_config_bytes(path: Path) -> bytes:
    return read_limited(path, MAX_CONFIG_BYTES)


def parse_config(path: Path, content: bytes, needs_policy: bool = True) -> Config:
    """Lists and images are named but not loaded. Without `needs_policy`, only a pin is one."""
    try:  # tomlkit's time grows with the square of a form's zones; but it also reads TOML 1.1
        settings = tomllib.loads(decode_text(content))
    except (ValueError, RecursionError):
        settings = parse_document(path, content).unwrap()
    try:
        if needs_policy and not settings:  # as it is for a moment, while an editor saves it
            raise FieldFilterError("the file is empty; name a field, a pool or a [select] policy")
        file = read_table(settings, "", path.parent)
        select = file.pop("select", None)
        pinned = Policy(read_table(select or {}, "select").get("member"))
        file["policy"] = Policy.parse(select) if needs_policy and select is not None else pinned
        context = Context(**read_table(file.get("context", {}), "context", path.parent))
        if context.truth and not context.data:
            raise FieldFilterError("truth needs data, the scans that it is about")
        types = tuple(_type(*named) for named in file.pop("types", {}).items())
        documents = read_table(file.get("documents", {}), "documents")
        file.update(
            context=context,
            fields=_rules(file.get("fields", {}), context, path.parent),
            forms=tuple(_form(path.parent, *named) for named in file.get("forms", {}).items()),
            documents=DocumentSettings(**documents, types=types),
        )
        return Config(**file, path=path, digest=hashlib.sha256(content).hexdigest())
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None


def parse_document(path: Path, content: bytes) -> tomlkit.TOMLDocument:
    """The file with its comments and its layout."""
    text = decode_text(content).replace("\r\n", "\n")
    try:
        return tomlkit.parse(text)
    except (TOMLKitError, ValueError, RecursionError) as error:
        escaped = re.search(r'= *"[^"\n]*\\[^"\\]', text)
        hint = "; put a pattern or a path with backslashes in single quotes" if escaped else ""
        raise FieldFilterError(f"{path}: not valid TOML: {error}{hint}") from None


def _form(folder: Path, name: str, table: Settings) -> Form:
    table = read_table(table, f"forms.{name}", folder)
    for key, (_, wanted) in TABLES["forms"].items():
        if key not in table:
            raise FieldFilterError(f"[forms.{name}] needs `{key}`, {wanted}")
    return Form(name, **table)


def _type(name: str, table: Settings) -> DocumentType:
    if not name.strip():
        raise FieldFilterError("a type needs a name; write [types.NAME]")
    return DocumentType(name, **read_table(table, f"types.{name}"))


def _rules(tables: Settings, context: Context, folder: Path) -> tuple[FieldRule, ...] | None:
    if context.fields is not None and tables:
        raise FieldFilterError(
            "fields are named both in [context] and by [fields.NAME] tables; give each a table"
        )
    if context.fields is None and not tables:
        return None
    rules = [as_rule(text) for text in dict.fromkeys(context.fields or ())]
    for name, table in tables.items():
        if isinstance(table.get("values"), str):
            table["values"] = path_from(folder, table["values"])
        rules.append(FieldRule(name, **read_table(table, f"fields.{name}")))
    check_fields(rules)
    return tuple(rules)
