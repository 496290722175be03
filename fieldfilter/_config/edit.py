"""Write a choice into a config, and keep the rest of the file as its owner wrote it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from fieldfilter._config.config import Config, parse_config, parse_document, read_config_bytes
from fieldfilter._errors import FieldFilterError
from fieldfilter._locate.forms.form import Form
from fieldfilter._rules.rule import FieldRule


def with_member(
    path: Path | None,
    member: str,
    pool: Path | None,
    rules: Iterable[FieldRule] = (),
    rated: Config | None = None,
) -> bytes:
    """The config at `path`, or a new one, with `member` as its policy and a table for each rule.

    It also gets the rest of what the member was `rated` under: forms, split and second opinion.
    """
    old = read_config_bytes(path) if path and path.exists() else b""
    path = path or Path("fieldfilter.toml")
    config, document = parse_config(path, old, needs_policy=False), parse_document(path, old)
    if pool and (config.pool is None or config.pool.resolve() != pool.resolve()):
        document["pool"] = _as_written(pool, path.parent)
    _undot(document, "select")
    _set_policy(document, member)
    if rules := list(rules):
        _undot(document, "fields")
        _set_rules(document, rules, config, path)
    if rated:
        _set_forms(document, rated.forms, config, path)
        if rated.second_opinion != config.second_opinion:
            document["second_opinion"] = rated.second_opinion
        if "documents" not in document and rated.documents != config.documents:
            document["documents"] = {k: v for k, v in asdict(rated.documents).items() if v}
    content = tomlkit.dumps(document).encode()
    parse_config(path, content)
    crlf = b"\r\n" in old.replace(b"\0", b"")  # in UTF-16 too
    return content.replace(b"\n", b"\r\n") if crlf else content


def _undot(document: tomlkit.TOMLDocument, name: str) -> None:
    """Make plain tables of dotted keys, among which tomlkit may put a new key in the wrong one."""

    def dotted(body: Any) -> bool:
        return any(key and key.is_dotted() for key, _ in body)

    def plain(old: Any) -> Table:
        new = tomlkit.table()
        for key, value in old.items():
            new[key] = plain(value) if isinstance(value, dict) else value
        return new

    own = [(key, item) for key, item in document.body if key and key.key == name]
    if dotted(own) or any(isinstance(item, Table) and dotted(item.value.body) for _, item in own):
        document[name] = plain(document.pop(name))


def _set_policy(document: tomlkit.TOMLDocument, member: str) -> None:
    select = document.setdefault("select", tomlkit.table())
    for key in [key for key in select if key != "member"]:
        if comment := select.item(key).trivia.comment:
            select.add(tomlkit.comment(f"{key} = {select.item(key).as_string()}  {comment}"))
        del select[key]
    select["member"] = member


def _set_rules(
    document: tomlkit.TOMLDocument, rules: Sequence[FieldRule], config: Config, path: Path
) -> None:
    known = {rule.name: rule for rule in config.fields or ()}
    if config.context.fields is not None:  # they become tables, beside the rules that are given
        del _table(document, "context")["fields"]
        rules = list((known | {rule.name: rule for rule in rules}).values())
        known = {}
    if "fields" not in document:
        document["fields"] = tomlkit.table(is_super_table=True)
    for rule in rules:
        if rule.name not in known:
            tables = _table(document, "fields")
            table = tomlkit.inline_table() if isinstance(tables, InlineTable) else tomlkit.table()
            table.update(_settings(rule, path))
            tables[rule.name] = table
            continue
        gained = {key: True for key in ("required", "single") if getattr(rule, key)}
        own = known[rule.name]
        changes: dict[str, Any] = gained | {"min_confidence": rule.min_confidence}
        if _settings(rule, path) != _settings(replace(own, **changes), path):
            raise FieldFilterError(
                f"{path}: [fields.{rule.name}] is not the rule that was rated, so its threshold "
                "would not hold; take the fields from this config"
            )
        for key, value in _settings(rule, path).items():
            if key in changes and value != getattr(own, key):
                _table(document, "fields")[rule.name][key] = value


def _set_forms(
    document: tomlkit.TOMLDocument, forms: Sequence[Form], config: Config, path: Path
) -> None:
    def tables(forms: Sequence[Form]) -> dict[str, Any]:
        return {
            form.name: {
                "image": _as_written(Path(str(form.image)).absolute(), path.parent, False),
                "zones": {name: list(zone) for name, zone in form.zones.items()},
            }
            for form in forms
        }

    known, rated = tables(config.forms), tables(forms)
    if any(rated.get(name) != table for name, table in known.items()):
        raise FieldFilterError(
            f"{path}: its [forms] are not those that were rated, so the thresholds would not "
            "hold; take the forms from this config"
        )
    if rated != known and any(
        key and key.key == "forms" and key.is_dotted() for key, _ in document.body
    ):
        _undot(document, "forms")
    for name in (name for name in rated if name not in known):
        every = document.setdefault("forms", tomlkit.table(is_super_table=True))
        if isinstance(every, InlineTable):
            every[name] = rated[name]
            continue
        every[name] = table = tomlkit.table().add("image", rated[name]["image"])
        for field, zone in rated[name]["zones"].items():
            table.add(tomlkit.key(["zones", field]), zone)


def _table(document: tomlkit.TOMLDocument, name: str) -> Any:
    return document[name]


def _settings(rule: FieldRule, config: Path) -> dict[str, Any]:
    """What a rule says beyond the defaults, as TOML holds it."""
    settings: dict[str, Any] = {}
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
        elif key == "min_confidence":
            value = float(value)
        elif not isinstance(value, str | bool):
            value = sorted(map(str, value)) if key == "values" else list(value)
        settings[key] = value
    return settings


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
