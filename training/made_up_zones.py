"""Read composed zones under the rules that a user may ask for them by, to fit the confidence on."""

import re
import zlib
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import cv2

from fieldfilter import Character, FieldRule
from fieldfilter._io.pages.read import as_page
from fieldfilter._locate.cut_outs import whole_page_zone
from fieldfilter._locate.forms.features import corners_of
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.zone_reader import FILLED, STRUCK, TICK
from fieldfilter._read.lattice import from_characters
from fieldfilter._read.search import search
from fieldfilter._read.zones import ZoneLine, read_zones, with_second_opinion
from fieldfilter._rules.compiled import CompiledRule, compile_rule
from fieldfilter._types import Box, Page, Zone
from fieldfilter_training._job.confidence import Example, examples_in_zone
from fieldfilter_training._synthesis.scanned import ScannedZone
from made_up_numbers import COUNTRIES

# Training composes far more words and struck values than forms have, so these count for less.
_NO_VALUE_WEIGHT = 0.25
_EMPTY_WEIGHT = 3.0  # and far fewer empty zones
_WRONG_RULE = 0.2  # of the values get a rule at random, which they seldom fit
_CONFIRMED, _UNCONFIRMED = 0.2, 0.08  # of the codes have a check or a list; of those, fail it


class ReadZone(NamedTuple):
    line: ZoneLine
    text: str  # what is written, in the readers' alphabet
    weight: float = 1.0


def read_composed(pool: Pool, scanned: ScannedZone, second: bool) -> ReadZone:
    page, box = as_page(scanned.page), Box(*scanned.box)
    if scanned.blank is None:
        cut_out = scanned.page[box.y : box.y + box.height, box.x : box.x + box.width]
        return read_cut_out(pool, as_page(cut_out), scanned.text, second)
    is_box = scanned.text in (TICK, FILLED) or (not scanned.text and box.width < 1.3 * box.height)
    zone = Zone("", corners_of(*box) + 0.5, on_form=box, option="box" if is_box else None)
    # The window is no whole form, so its size says nothing of the zone's.
    form = cv2.copyMakeBorder(scanned.blank, 0, 1000, 0, 1000, cv2.BORDER_REPLICATE)
    (line,) = read_zones(pool, page, [zone], Placement("", (zone,), as_page(form), False, False))
    return _kept(line, scanned.text, second)


def read_cut_out(pool: Pool, page: Page, text: str, second: bool) -> ReadZone:
    return _kept(read_zones(pool, page, [whole_page_zone(page)])[0], text, second)


def _kept(line: ZoneLine, text: str, second: bool) -> ReadZone:
    """Without its pixels."""
    line = with_second_opinion(line) if second else line
    writing = line.writing and line.writing._replace(layout=None)
    return ReadZone(line._replace(view=None, writing=writing), text)


def zone_examples(random: Random, zone: ReadZone) -> Iterator[Example]:
    line, text, weight = zone
    if line.zone.option:
        rule = compile_rule(FieldRule("box", kind="choice"))
        for example in examples_in_zone(line, rule, {rule.normalise("box")} if text else ()):
            yield example._replace(weight=1 if text else _EMPTY_WEIGHT)
        return
    rules = list(_rules_for(random, text))
    fitting = [rule for rule in rules if true_key(text, rule)]
    rule = random.choice(fitting if fitting and random.random() > _WRONG_RULE else rules)
    keys = {true_key(text, rule)} if re.search(rf"[\w{STRUCK}…]", text) else set()
    for example in examples_in_zone(line, rule, keys, zero_is_empty=False):
        yield example._replace(
            weight=weight * (_NO_VALUE_WEIGHT if keys == {None} else 1 if keys else _EMPTY_WEIGHT)
        )


def true_key(text: str, rule: CompiledRule) -> str | None:
    """What a faultless reading of `text` gives under `rule`."""
    lattice = from_characters([Character(letter, (0, 0)) for letter in text], range(len(text)))
    spans = [s for s in search(lattice, rule.format, rule.gaps, True) if not s.lookalikes]
    return rule.format.key(spans[0].match.value) if spans else None


def _rules_for(random: Random, text: str) -> Iterator[CompiledRule]:
    """Some that a form's owner may have for such a text, though it need not fit them."""
    countries, value = [random.choice(COUNTRIES)], text.replace(STRUCK, "").strip(" -=")
    digits = re.sub(r"\D", "", value)
    length = len(digits) or random.randint(1, 6)
    rules = [FieldRule("n", rf"\d{{{max(length + more, 1)}}}") for more in (-1, 0, 1)]
    rules.append(FieldRule("n", kind="count"))
    if re.fullmatch(r"[A-Z\d -]*[A-Z][A-Z\d -]*", value) and digits:
        shape = re.sub("[0-9]", r"\\d", re.sub("[A-Z]", "[A-Z]", value))
        rules.append(FieldRule("n", shape))
    if re.fullmatch(r"[\d ]*", value):
        rules += [FieldRule("n", rf"\d{{1,{length + 2}}}")]
        rules += [FieldRule("n", kind="count")] * (2 if length < 4 else 0)
    if length > 4 and value.isdigit() and random.random() < _CONFIRMED:
        rules = [_confirmed(random, value)]
    else:
        rules.append(FieldRule("n", r"\d+([., ]\d+)*"))
        rules += [FieldRule("n", kind="amount", countries=random.choice([countries, []]))] * 2
        kinds = "date", "date", "date", "phone", "phone", "postcode"
        rules += [FieldRule("n", kind=kind, countries=countries) for kind in kinds]
    return map(compile_rule, rules)


def _confirmed(random: Random, code: str) -> FieldRule:
    """With a check that one code in ten passes, a list that has some of its neighbours, or both."""
    is_valid = random.random() > _UNCONFIRMED
    remainder = (zlib.crc32(code.encode()) + (not is_valid)) % 10
    near = [f"{code[:at]}{digit}{code[at + 1 :]}" for at in range(len(code)) for digit in range(10)]
    listed = set(random.sample(near, random.choice([1, 3, 30]))) - {code} | {"0" * len(code)}

    def passes(key: str) -> bool:
        return zlib.crc32(key.encode()) % 10 == remainder

    listed |= {code} if is_valid else set()
    check, values = random.choice([(passes, None), (None, listed), (passes, listed)])
    return FieldRule("n", rf"\d{{{len(code)}}}", check=check, values=values)
