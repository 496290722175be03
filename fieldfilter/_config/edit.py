"""Write a choice into a config, and keep the rest of the file as its owner wrote it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from fieldfilter._config.config import (
    Config,
    parse_config,
    parse_document,
    read_config_bytes,
    reader_mark,
)
from fieldfilter._config.schema import Settings
from fieldfilter._documents.types import DocumentType
from fieldfilter._errors import FieldFilterError
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.rule import FieldRule

# For each kind of table: the keys that may be added to one that exists, and those that may change.
_MAY_ADD = {"fields": {"required", "single", "labels", "sum_of"}, "forms": set(), "types": set()}
_MAY_CHANGE = {
    "fields": {"min_confidence", "ignore"},
    "forms": set(),
    "types": {"fields", "required"},
}


def with_member(
    path: Path | None,
    member: str | None,
    pool: Path | None,
    rules: Iterable[FieldRule] = (),
    rated: Config | None = None,
    chosen_for: Pool | None = None,
) -> bytes:
    """The config at `path`, or a new one, with `member` as its policy and a table for each rule.

    With None for `member`, its policy stays. It also gets what it lacks of all that the member was
    `rated` under: forms, types, [documents] and the second opinion. `chosen_for` is the pool for
    which the rules' thresholds were chosen, if they were.
    """
    old = read_config_bytes(path) if path and path.exists() else b""
    path = path or Path("fieldfilter.toml")
    config, document = parse_config(path, old, needs_policy=False), parse_document(path, old)
    if pool and (config.pool is None or config.pool.resolve() != pool.resolve()):
        document["pool"] = _as_written(pool, path.parent)
    if chosen_for and (mark := reader_mark(chosen_for)):
        document["thresholds_for"] = mark
    elif chosen_for:
        document.pop("thresholds_for", None)
    if member is not None:
        _set_policy(_table(document, "select"), member)
    if wanted := {rule.name: _rule_settings(rule, path) for rule in rules}:
        known = {rule.name: _rule_settings(rule, path) for rule in config.fields or ()}
        if config.context.fields is not None:  # they become tables, beside the rules that are given
            del _table(document, "context")["fields"]
            known, wanted = {}, known | wanted
        _merge(document, "fields", known, wanted, path)
    if rated:
        _set_rated(document, config, rated, path)
    content = tomlkit.dumps(document).encode()
    parse_config(path, content, needs_policy=bool(content))
    crlf = b"\r\n" in old.replace(b"\0", b"")  # in UTF-16 too
    return content.replace(b"\n", b"\r\n") if crlf else content


def _set_policy(select: Any, member: str) -> None:
    for key in [key for key in select if key != "member"]:
        if comment := select.item(key).trivia.comment:
            select.add(tomlkit.comment(f"{key} = {select.item(key).as_string()}  {comment}"))
        del select[key]
    select["member"] = member


def _set_rated(document: tomlkit.TOMLDocument, config: Config, rated: Config, path: Path) -> None:
    forms = [{form.name: _form_settings(form, path) for form in c.forms} for c in (config, rated)]
    types = [{t.name: _type_settings(t) for t in c.documents.types} for c in (config, rated)]
    for group, (known, wanted) in ("forms", forms), ("types", types):
        if unrated := known.keys() - wanted.keys():
            raise _not_as_rated(path, group, min(unrated))
        _merge(document, group, known, wanted, path)
    if rated.second_opinion != config.second_opinion:
        document["second_opinion"] = rated.second_opinion
    for key in ("split", "audit"):
        if (value := getattr(rated.documents, key)) and key not in document.get("documents", ()):
            _table(document, "documents")[key] = value


def _merge(
    document: tomlkit.TOMLDocument,
    group: str,
    known: Mapping[str, Settings],
    wanted: Mapping[str, Settings],
    path: Path,
) -> None:
    """Give `document` the `wanted` tables of a group, such as "fields". It has the `known` ones."""
    for name, settings in wanted.items():
        old = known.get(name)
        changes = {key: value for key, value in settings.items() if (old or {}).get(key) != value}
        if old is not None:
            flags = {"required", "single"}  # they do not bear on a threshold, so the file's stand
            allowed = _MAY_CHANGE[group] | (_MAY_ADD[group] - old.keys())
            if changes.keys() - allowed or old.keys() - settings.keys() - flags:
                raise _not_as_rated(path, group, name)
            if not changes:
                continue
        tables = _table(document, group, is_super_table=True)
        if isinstance(tables, InlineTable):
            tables[name] = {**tables.unwrap().get(name, {}), **changes}
            continue
        table = tables.setdefault(name, tomlkit.table())
        for field, zone in changes.pop("zones", {}).items():
            table.setdefault("image", changes["image"])
            table.add(tomlkit.key(["zones", field]), _inline(zone))
        table.update(changes)


def _inline(zone: list[float] | Settings) -> Any:
    if isinstance(zone, list):
        return zone
    boxes = tomlkit.inline_table()
    boxes.update(zone)
    return boxes


def _not_as_rated(path: Path, group: str, name: str) -> FieldFilterError:
    return FieldFilterError(
        f"{path}: [{group}.{name}] is not what was rated, so the thresholds would not hold; "
        f"take the {group} from this config"
    )


def _table(document: tomlkit.TOMLDocument, name: str, is_super_table: bool = False) -> Any:
    """A table to write in. Among dotted keys a new one may land wrongly, so they go."""

    def dotted(body: Any) -> bool:
        return any(key and key.is_dotted() for key, _ in body)

    def plain(old: Any) -> Table:
        new = tomlkit.table()
        for key, value in old.items():
            new[key] = plain(value) if isinstance(value, dict) else value
        return new

    parts = [(key, item) for key, item in document.body if key and key.key == name]
    if dotted(parts) or any(isinstance(t, Table) and dotted(t.value.body) for _, t in parts):
        document[name] = plain(document.pop(name))
    return document.setdefault(name, tomlkit.table(is_super_table or None))


def _rule_settings(rule: FieldRule, config: Path) -> Settings:
    """What a rule says beyond the defaults."""
    settings: Settings = {}
    for field in fields(rule)[1:]:
        key, value = field.name, getattr(rule, field.name)
        if value == field.default:
            continue
        if callable(value):
            raise FieldFilterError(f"field {rule.name!r}: a config cannot hold a function")
        if key == "values" and isinstance(value, str | os.PathLike):
            value = _as_written(Path(value).absolute(), config.parent, keeps_absolute=False)
        elif key == "pattern":
            value = tomlkit.string(value, literal=value.isprintable() and "'" not in value)
        elif key == "min_confidence" or isinstance(value, Decimal):
            value = float(value)
        elif not isinstance(value, str | int | float | date):
            value = sorted(map(str, value)) if key == "values" else list(value)
        settings[key] = value
    return settings


def _form_settings(form: Form, config: Path) -> Settings:
    def listed(zone: Sequence[float] | Mapping[str, Any]) -> Any:
        return {k: listed(v) for k, v in zone.items()} if isinstance(zone, Mapping) else list(zone)

    image = _as_written(Path(str(form.image)).absolute(), config.parent, keeps_absolute=False)
    return {"image": image, "zones": listed(form.zones)}


def _type_settings(kind: DocumentType) -> Settings:
    given = {"pages": kind.pages or None, "fields": kind.fields, "required": kind.required or None}
    return {key: list(names) for key, names in given.items() if names is not None}


def _as_written(target: Path, folder: Path, keeps_absolute: bool = True) -> str:
    """Relative only for what lies beside the config, and so moves with it.

    A config is often copied elsewhere, as into a ConfigMap, so an absolute path stays absolute.
    """
    whole = Path(os.path.abspath(target))  # noqa: PTH100 (symlinks must stay, to be re-pointed)
    if whole.resolve() != target.resolve():  # a symlink bends its `..`
        whole = target.absolute()
    if not (keeps_absolute and target.is_absolute()):
        with suppress(ValueError):
            return whole.relative_to(folder.absolute()).as_posix()
    return whole.as_posix()
