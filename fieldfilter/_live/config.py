"""Read the TOML config, and write a chosen member into it."""

import codecs
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from fieldfilter._errors import FieldFilterError, suggestion
from fieldfilter._fields.rule import FieldRule
from fieldfilter._fields.syntax import as_rule, parse_fields
from fieldfilter._files import read_limited
from fieldfilter._selection.policy import POLICY_KEYS, Policy

MAX_CONFIG_BYTES = 2**20
_TOP_KEYS = "pool", "select", "context", "fields"
_CONTEXT_KEYS = "fields", "data", "truth", "window"
_USUAL_WINDOW, _WINDOW_RANGE = 200, range(10, 10_001)


@dataclass(frozen=True)
class Context:
    fields: tuple[str, ...] | None = None
    data: tuple[Path, ...] = ()
    truth: Path | None = None
    window: int = _USUAL_WINDOW  # pages of feedback that count


@dataclass(frozen=True)
class Config:
    pool: Path | None
    policy: Policy
    context: Context
    fields: tuple[FieldRule, ...] | None = None  # from [fields.NAME], or else from [context]

    @property
    def files(self) -> tuple[Path, ...]:
        """The lists that the rules name. When one changes, so does the config's meaning."""
        return tuple(rule.values for rule in self.fields or () if isinstance(rule.values, Path))


def read_config_bytes(path: Path) -> bytes:
    return read_limited(path, MAX_CONFIG_BYTES)


def parse_config(path: Path, content: bytes) -> Config:
    settings = _document(path, content).unwrap()
    try:
        if not settings:
            raise FieldFilterError("the file is empty; it needs a [select] table with a policy")
        _check_keys(settings, _TOP_KEYS, "")
        if "select" not in settings:
            raise FieldFilterError("it needs a [select] table with a policy")
        _check_keys(settings["select"], tuple(POLICY_KEYS), "select")
        context = _context(path, settings.get("context", {}))
        rules = [FieldRule(name, **table) for name, table in settings.get("fields", {}).items()]
        rules = [
            replace(r, values=_path(path, r.values, "values")) if isinstance(r.values, str) else r
            for r in rules
        ]
        return Config(
            _path(path, settings.get("pool"), "pool"),
            Policy.parse(settings["select"]),
            context,
            tuple(rules or map(as_rule, context.fields or ())) or None,
        )
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None


def _document(path: Path, content: bytes) -> tomlkit.TOMLDocument:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell's `>`
    try:
        return tomlkit.parse(
            content.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
        )
    except UnicodeDecodeError:
        raise FieldFilterError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (TOMLKitError, ValueError, RecursionError) as error:
        raise FieldFilterError(f"{path}: not valid TOML: {error}") from None


def _check_keys(table: object, known: tuple[str, ...], name: str) -> None:
    if not isinstance(table, dict):
        raise FieldFilterError(f"{name} must be a table, written [{name}]")
    homes = {
        "above every table": _TOP_KEYS,
        "in [select]": POLICY_KEYS,
        "in [context]": _CONTEXT_KEYS,
    }
    for key in table:
        if key not in known:
            home = next(
                (f"; it belongs {place}" for place, keys in homes.items() if key in keys), ""
            )
            where = f" in [{name}]" if name else ""
            raise FieldFilterError(
                f"unknown key {key!r}{where}{home or suggestion(key.lower(), known)}"
            )


def _path(config: Path, value: Any, key: str) -> Path | None:
    if value is None:
        return None
    if not isinstance(value, str) or not value or not value.isprintable():
        raise FieldFilterError(f"{key} must be a path in quotes, with / or doubled backslashes")
    return config.parent / os.path.expanduser(value)  # noqa: PTH111 (pathlib's raises on ~nobody)


def _context(config: Path, table: Any) -> Context:
    _check_keys(table, _CONTEXT_KEYS, "context")
    fields, data = (
        value if value is None or isinstance(value, list) else [value]
        for value in (table.get("fields"), table.get("data"))
    )
    if fields is not None:
        if not all(isinstance(field, str) for field in fields):
            raise FieldFilterError('fields must be a list of text, such as ["zip"]')
        parse_fields(fields)
    window = table.get("window", _USUAL_WINDOW)
    if type(window) is not int or window not in _WINDOW_RANGE:
        raise FieldFilterError(
            f"window must be from {_WINDOW_RANGE[0]} to {_WINDOW_RANGE[-1]} pages"
        )
    if "truth" in table and not data:
        raise FieldFilterError("truth needs data, the scans that it is about")
    return Context(
        None if fields is None else tuple(fields),
        tuple(filter(None, (_path(config, value, "data") for value in data or ()))),
        _path(config, table.get("truth"), "truth"),
        window,
    )


def named_pool(path: Path) -> Path | None:
    """The pool that a config names, if there is such a file. Its policy may still be missing."""
    if not path.exists():
        return None
    return _path(
        path, _document(path, read_config_bytes(path)).unwrap().get("pool"), f"{path}: pool"
    )


def with_member(
    path: Path | None, member: str, pool: Path | None, rules: Iterable[FieldRule] = ()
) -> bytes:
    """The config at `path`, or a new one, with `member` as its policy and its comments kept."""
    old = read_config_bytes(path) if path and path.exists() else b""
    current = named_pool(path) if path else None
    path = path or Path("fieldfilter.toml")
    document = _document(path, old)
    if pool and (current is None or current.resolve() != pool.resolve()):
        document["pool"] = _relative(pool, path.parent).as_posix()
    select = document.setdefault("select", tomlkit.table())
    _check_keys(select, tuple(POLICY_KEYS), "select")
    for key in [key for key in select if key != "member"]:
        if comment := select.item(key).trivia.comment:
            select.add(tomlkit.comment(f"{key} = {select.item(key).as_string()}  {comment}"))
        del select[key]
    select["member"] = member
    for rule in rules:
        tables = document.setdefault("fields", tomlkit.table(is_super_table=True))
        table = tables.setdefault(rule.name, tomlkit.table())
        for key in ("pattern", "min_confidence"):
            if getattr(rule, key) is not None:
                table[key] = getattr(rule, key)
    content = tomlkit.dumps(document).encode()
    parse_config(path, content)
    return content.replace(b"\n", b"\r\n") if b"\r\n" in old else content


def _relative(target: Path, base: Path) -> Path:
    """A relative path survives a move or a mount; it is used unless a symlink bends its `..`."""
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(target, base))
        if (base / relative).resolve() == target.resolve():
            return relative
    return target.absolute()
