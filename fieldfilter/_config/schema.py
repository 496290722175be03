"""The config's tables and keys, and what is said of a wrong one."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from fieldfilter._config.policy import POLICY_KEYS
from fieldfilter._errors import FieldFilterError, suggestion
from fieldfilter._io.pages.read import MAX_PAGES
from fieldfilter._rules.rule import RULE_KEYS

USUAL_WINDOW = 200

# Each key of the file is declared once. Its description ends the sentence "KEY must be ...".
_A_PATH = "a path in quotes, with / or doubled backslashes"
_PathText = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f]+\Z")]
_Flag = Meta(description="true or false")


class FileTable(Struct):
    pool: Annotated[_PathText | None, Meta(description=_A_PATH)] = None
    second_opinion: Annotated[bool, _Flag] = False
    thresholds_for: Annotated[str | None, Meta(description="text in quotes")] = None
    select: Annotated[dict[str, Any] | None, Meta(description="a table, written [select]")] = None
    context: Annotated[dict[str, Any], Meta(description="a table, written [context]")] = {}
    fields: Annotated[
        dict[str, dict[str, Any]], Meta(description="a table per field, written [fields.NAME]")
    ] = {}
    forms: Annotated[
        dict[str, dict[str, Any]], Meta(description="a table per form, written [forms.NAME]")
    ] = {}
    types: Annotated[
        dict[str, dict[str, Any]], Meta(description="a table per type, written [types.NAME]")
    ] = {}
    documents: Annotated[dict[str, Any], Meta(description="a table, written [documents]")] = {}


class ContextTable(Struct):
    fields: Annotated[
        str | list[str] | None, Meta(description='a list of text, such as ["zip"]')
    ] = None
    data: Annotated[_PathText | list[_PathText], Meta(description=_A_PATH)] = []
    truth: Annotated[_PathText | None, Meta(description=_A_PATH)] = None
    window: Annotated[int, Meta(ge=10, le=10_000, description="from 10 to 10000 pages")] = (
        USUAL_WINDOW
    )


class FormTable(Struct):
    image: Annotated[_PathText, Meta(description=_A_PATH)]
    zones: Annotated[
        dict[str, Any], Meta(description="written zones.FIELD = [x, y, width, height]")
    ]


class TypeTable(Struct):
    pages: Annotated[str | list[str], Meta(description="a list of forms' names")] = []
    fields: Annotated[str | list[str] | None, Meta(description="a list of fields' names")] = None
    required: Annotated[str | list[str], Meta(description="a list of fields' names")] = []


class DocumentsTable(Struct):
    split: Annotated[
        Literal["blank", "type"] | Annotated[int, Meta(ge=1, le=MAX_PAGES)] | None,
        Meta(description=f'"blank", "type", or a number of pages from 1 to {MAX_PAGES}'),
    ] = None
    audit: Annotated[float, Meta(ge=0, le=1, description="from 0 to 1 (0.02 for 2%)")] = 0.0


_Table = TypeVar("_Table", bound=Struct)
_HOMES = {
    "above every table": FileTable.__struct_fields__,
    "in [select]": POLICY_KEYS,
    "in [context]": ContextTable.__struct_fields__,
    "in a [fields.NAME] table": RULE_KEYS,
    "in a [forms.NAME] table": FormTable.__struct_fields__,
    "in a [types.NAME] table": TypeTable.__struct_fields__,
    "in [documents]": DocumentsTable.__struct_fields__,
}


def convert(table: dict[str, Any], model: type[_Table], name: str) -> _Table:
    check_keys(table, model.__struct_fields__, name)
    try:
        return msgspec.convert(table, model)
    except msgspec.ValidationError as error:
        key = re.findall(r"`(?:\$\.|(?<=required field `))(\w+)", str(error))[-1]
        wanted = model.__annotations__[key].__metadata__[-1].description
        if key not in table:
            raise FieldFilterError(f"[{name}] needs `{key}`, {wanted}") from None
        raise FieldFilterError(f"{key}{_within(name)} must be {wanted}") from None


def check_keys(keys: Iterable[str], known: Iterable[str], name: str) -> None:
    for key in keys:
        if key not in known:
            homes = (f"; it belongs {place}" for place, own in _HOMES.items() if key in own)
            hint = next(homes, None) or suggestion(key.lower(), known)
            raise FieldFilterError(f"unknown key {key!r}{_within(name)}{hint}")


def _within(table: str) -> str:
    return f" in [{table}]" if table else ""
