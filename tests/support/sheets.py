"""Documents made of readings that a test states, with no pixels."""

from dataclasses import replace

import numpy as np

from fieldfilter import Field, Form
from fieldfilter._documents.collation import Collator
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.types import DocumentSettings
from fieldfilter._documents.verdict import verdict
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Zone, ZoneReading

WEIGHTS = {"sum_fails": -5.8, "sum_unread": -4.6, "total_empty": -2.3, "limit_fails": -3.0}
CORNERS = np.array([[0, 0], [90, 0], [90, 20], [0, 20]])


def zone(name, readings, option=None, fits=True, **more):
    """`readings` has each value's probability; "" is empty."""
    place = Zone(name, CORNERS, fits, option=option)
    candidates = tuple(Field(name, v, place.box, p) for v, p in readings.items() if v)
    return ZoneReading(place, candidates, readings.get("", 0.0), **more)


def page(form, *zones):
    return PageRecord(0, form=form, zones=zones)


def letter(*fields):
    return PageRecord(0, fields)


def documents(rules, pages, thresholds=None, forms=None, **settings):
    """`forms` are pages that show each form's zones; by default, `pages` do."""
    zones = {p.form: {r.zone.field: () for r in p.zones} for p in forms or pages if p.form}
    known = [Form(name, b"", fields) for name, fields in zones.items()]
    collator = Collator(parse_fields(rules), known, DocumentSettings(**settings), WEIGHTS)
    numbered = (
        replace(p, index=index, fields=tuple(replace(f, page=index) for f in p.fields))
        for index, p in enumerate(pages)
    )
    return [verdict(draft, thresholds or {}) for draft in collator.drafts(numbered)]


def document(*arguments, **settings):
    (found,) = documents(*arguments, **settings)
    return found


def codes(found):
    return [reason.code for reason in found.reasons]


def values(found):
    return {field.name: field.value for field in found.fields}
