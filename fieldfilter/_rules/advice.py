"""Rules that are valid, but cannot do what their writer meant."""

import logging
import re
import string
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING

from fieldfilter._rules.checks import passes
from fieldfilter._rules.format import Format, count_digits
from fieldfilter._rules.patterns import MARKS, min_size

if TYPE_CHECKING:
    from fieldfilter._rules.compiled import CompiledRule

log = logging.getLogger("fieldfilter")

_WALKS, _MAX_LENGTH = 24, 40  # the examples that are drawn of a format, and their length


def advised(compiled: "CompiledRule") -> "CompiledRule":
    """The same, after a warning if it cannot do what its writer meant."""
    name, pattern, check = compiled.name, compiled.rule.pattern, compiled.check
    listed = compiled.listed.sample() if compiled.listed else []
    if pattern and (cause := _why_never_read(pattern)):
        log.warning("field %r: the pattern %s can never be read: %s", name, pattern, cause)
    elif cause := _why_never_passed(getattr(check, "__module__", ""), compiled.format):
        log.warning("field %r: the check %r can never pass: %s", name, compiled.rule.check, cause)
    elif failing := [key for key in listed if passes(check, key) is False]:
        message = "field %r: listed values that fail its check are never accepted, such as %r"
        log.warning(message, name, failing[0])
    return compiled


def _why_never_read(pattern: str) -> str | None:
    """Why no text on a page can match a pattern, and the remedy."""
    if re.fullmatch(r"/.+/[a-z]*", pattern):
        return "the slashes round it are taken as part of the value; leave them out"
    if re.match(r"\^?\(\?<=", pattern) or re.search(r"\(\?=[^()]*\)\$?$", pattern):
        return "it looks outside the value, but a pattern sees only the value; take that text in"
    if re.fullmatch(r"""r?(['"]).+\1""", pattern):
        return "the quotes round it are taken as part of the value; leave them out"
    if not min_size(pattern).unreadable:
        return None
    if "\\\\" in pattern:
        return "a doubled backslash stands for a backslash; write one, as in '\\d{8}'"
    if not min_size(f"(?i){pattern}").unreadable:
        return "the recognizer spells no lower case; write capitals, as in [A-Z]"
    return f"the recognizer spells only digits, capitals and {MARKS.strip()}"


@lru_cache(maxsize=64)
def _why_never_passed(module_name: str, format: Format) -> str | None:
    """Why a check of python-stdnum refuses every value of a format, whatever its digits."""
    if not module_name.startswith("stdnum."):
        return None
    from stdnum.exceptions import InvalidFormat, InvalidLength, ValidationError

    module = sys.modules[module_name]
    # Random values seldom have a strict form, so the library's own are tried too.
    samples = map(format.value_of, re.findall(r">>> validate\('([^']+)'\)", module.__doc__ or ""))
    cause = None
    for value in (*filter(None, samples), *_examples(format)):
        try:
            module.validate(format.key(value))
        except (InvalidFormat, InvalidLength) as error:
            wrong = "length" if isinstance(error, InvalidLength) else "characters"
            cause = cause or f"a value such as {value!r} has the wrong {wrong} for it"
            continue
        except ValidationError:
            pass
        return None
    return cause


def indistinguishable(rules: Iterable["CompiledRule"]) -> list[list[str]]:
    """The names in each group of rules that nothing tells apart but their place on the page."""
    groups: list[list[CompiledRule]] = []
    for rule in rules:
        if (group := next((group for group in groups if _alike(group[0], rule)), None)) is None:
            groups.append(group := [])
        group.append(rule)
    return [[rule.name for rule in group] for group in groups if len(group) > 1]


def warn_of_indistinguishable(rules: Iterable["CompiledRule"]) -> None:
    """One warning in all, about the `rules` that are sought outside zones."""
    if groups := indistinguishable(rules):
        log.warning(
            "nothing tells the fields %s apart, so a number is accepted as none of them; "
            "give each its `labels`, or its zone in [forms.NAME]",
            " or ".join(", ".join(map(repr, names)) for names in groups),
        )


def _alike(a: "CompiledRule", b: "CompiledRule") -> bool:
    if (a.check, a.listed, a.rule.labels) != (b.check, b.listed, b.rule.labels):
        return False
    if {a.rule.handwritten, b.rule.handwritten} == {True, False} or a.rule.kind == "choice":
        return False
    if a.format is b.format or (a.rule.kind == b.rule.kind and a.rule.kind in ("date", "amount")):
        return True
    return all(_takes_in(*pair) for pair in ((a.format, b.format), (b.format, a.format)))


def _takes_in(outer: Format, inner: Format) -> bool:
    # One example settles nearly every pair, and all of them take a while to draw.
    example = _first_example(inner)
    return bool(example and outer.read(example)) and all(map(outer.read, _examples(inner)))


@lru_cache(maxsize=4096)
def _first_example(format: Format) -> str | None:
    return next(_examples(format), None)


def _examples(format: Format) -> Iterator[str]:
    """Values of a format, drawn at random, but the same every time."""
    random = Random(0)
    digits, letters, marks = list(string.digits), list(string.ascii_uppercase), list(MARKS)
    preferences = [digits, letters, marks], [letters, digits, marks], [digits + letters + marks]
    for walk in range(_WALKS):
        text, kinds = "", preferences[walk % len(preferences)]
        while len(text) < _MAX_LENGTH:
            longer = (text + c for kind in kinds for c in random.sample(kind, len(kind)))
            if not (text := next(filter(format.begins, longer), "")):
                break
            if count_digits(text) and (match := format.read(text)):
                yield match.value
