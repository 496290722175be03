"""The config's tables and keys, and what is said of a wrong one."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from fieldfilter._errors import UsageError, suggestion
from fieldfilter._io.pages.read import MAX_PAGES
from fieldfilter._rules.rule import RULE_KEYS

Settings = dict[str, Any]  # a table, as TOML holds it

# A key's type, and the words that end the sentence "KEY must be ...".
_TEXT = str, "text in quotes"
_PATH = Path, "a path in quotes, with / or doubled backslashes"
_NAMES = tuple[str, ...], 'a list of names, such as ["zip"]'
_FLOOR = Annotated[float, Meta(ge=0, le=1)], "a number from 0 to 1 (0.99, not 99)"
_SHARE = Annotated[float, Meta(gt=0, lt=1)], "a number above 0 and below 1 (0.01 for 1%)"
_WEIGHT = Annotated[float, Meta(gt=0, lt=1e12)], "a number above 0 and below 1e12"

TABLES: dict[str, dict[str, tuple[Any, str]]] = {
    "": {
        "pool": _PATH,
        "second_opinion": (bool, "true or false"),
        "thresholds_for": _TEXT,
        "select": (Settings, "a table, written [select]"),
        "context": (Settings, "a table, written [context]"),
        "documents": (Settings, "a table, written [documents]"),
        "fields": (dict[str, Settings], "a table per field, written [fields.NAME]"),
        "forms": (dict[str, Settings], "a table per form, written [forms.NAME]"),
        "types": (dict[str, Settings], "a table per type, written [types.NAME]"),
    },
    "select": {
        "member": _TEXT,
        "metric": _TEXT,
        **dict.fromkeys(["min_tpr", "min_recall", "min_precision"], _FLOOR),
        **dict.fromkeys(["cost_miss", "cost_false_accept", "beta"], _WEIGHT),
        **dict.fromkeys(["digit_prior", "max_error"], _SHARE),
    },
    "context": {
        "fields": _NAMES,
        "data": (tuple[Path, ...], _PATH[1]),
        "truth": _PATH,
        "window": (Annotated[int, Meta(ge=10, le=10_000)], "from 10 to 10000 pages"),
    },
    "documents": {
        "split": (
            Literal["blank", "type"] | Annotated[int, Meta(ge=1, le=MAX_PAGES)],
            f'"blank", "type", or a number of pages from 1 to {MAX_PAGES}',
        ),
        "audit": (_FLOOR[0], "from 0 to 1 (0.02 for 2%)"),
    },
    "fields": dict.fromkeys(RULE_KEYS, (Any, "")),  # `FieldRule` is their schema
    "forms": {"image": _PATH, "zones": (Settings, "written zones.FIELD = [x, y, width, height]")},
    "types": dict.fromkeys(["pages", "fields", "required"], _NAMES),
}


def read_table(table: Mapping[str, Any], name: str, folder: Path = Path()) -> Settings:
    """The checked values of the table `name`, such as "forms.reply", with paths from `folder`."""
    keys, within = TABLES[name.partition(".")[0]], f" in [{name}]" if name else ""

    def path(_: type, text: str) -> Path:
        if not isinstance(text, str) or not text or min(text) < " ":
            raise ValueError
        return path_from(folder, text)

    def converted(key: str) -> Any:
        if key not in keys:
            hint = _home(key) or suggestion(key.lower(), keys)
            raise UsageError(f"unknown key {key!r}{within}{hint}")
        kind, wanted = keys[key]
        for value in table[key], [table[key]]:  # a list of one needs no brackets
            with suppress(msgspec.ValidationError):
                return msgspec.convert(value, kind, dec_hook=path)
        # Flags go through here too, so only a table that has a name of its own is named.
        raise UsageError(f"{key}{within if '.' in name else ''} must be {wanted}")

    return {key: converted(key) for key in table}


def path_from(folder: Path, text: str) -> Path:
    return folder / os.path.expanduser(text)  # noqa: PTH111 (pathlib's raises on ~nobody)


def _home(key: str) -> str | None:
    """Where a key belongs that stands in the wrong table."""
    home = next((name for name, keys in TABLES.items() if key in keys), None)
    if home in ("fields", "forms", "types"):
        return f"; it belongs in a [{home}.NAME] table"
    if home == "":
        return "; it belongs above every table"
    return home and f"; it belongs in [{home}]"
