"""What the readings of a form's zones and boxes come to."""

import pytest

from fieldfilter import FieldRule
from fieldfilter._types import Box
from sheets import codes, document, page, zone

VOTES = [FieldRule(name, kind="count") for name in ("votes", "other")]
SURE = zone("other", {"7": 0.99})


@pytest.mark.parametrize(
    ("reading", "value", "reasons"),
    [
        (zone("votes", {"12": 0.95}), ["12"], []),
        (zone("votes", {"": 0.95}), [], []),
        (zone("votes", {"12": 0.6, "17": 0.3}), ["12"], ["votes 12 is doubtful (or 17)"]),
        (zone("votes", {"12": 0.03}), ["12"], ["votes 12 is doubtful"]),
        (zone("votes", {"": 0.7, "1": 0.2}), [], ["votes may not be empty (or 1)"]),
        (zone("votes", {}, text="1A"), [], ["votes has ink that fits no value (it reads 1A)"]),
        (zone("votes", {"12": 0.02}, struck=0.9), [], ["votes is struck out"]),
        (
            zone("votes", {"": 0.99}, stray=Box(1, 2, 3, 4)),
            [],
            ["digits stand just outside the zone of votes"],
        ),
        (
            zone("votes", {"12": 0.99}, fits=False),
            ["12"],
            ["the print round votes does not fit the form sheet"],
        ),
    ],
)
def test_what_a_zone_gives(reading, value, reasons):
    found = document(VOTES, [page("sheet", reading, SURE)])
    fields = [field for field in found.fields if field.name == "votes"]
    assert ([field.value for field in fields], list(found.reasons)) == (value, reasons)
    assert all(field.accepted != found.needs_review and field.form == "sheet" for field in fields)
    assert all(reason.field == "votes" and reason.box for reason in found.reasons)


def test_empty_goes_by_the_threshold_of_its_field():
    pages = [page("sheet", zone("votes", {"": 0.8}), SURE)]
    assert codes(document(VOTES, pages, {"other": 0.7})) == ["doubtful_empty"]
    assert codes(document(VOTES, pages, {"votes": 0.7})) == []


def test_an_unfilled_form_needs_review():
    assert codes(document(VOTES, [page("sheet", zone("votes", {"": 0.99}))])) == ["no_values"]


MARKS = {"_": (0.002, 0), "x": (0.998, 0), "#": (0.998, 0.99), "?": (0.4, 0)}


@pytest.mark.parametrize(
    ("boxes", "single", "answers", "reasons"),
    [
        ("_x_", True, "b", []),
        ("___", True, "", []),
        ("#__", True, "a", []),
        ("#_x", True, "c", []),
        ("x_x", True, "ac", ["several_values"]),
        ("#_#", True, "ac", ["several_values"]),
        ("x?_", True, "a", ["doubtful"]),
        ("_?_", True, "", ["doubtful_empty"]),
        ("x_x", False, "ac", []),
        ("#_#", False, "ac", []),
        ("#_x", False, "c", ["doubtful_empty"]),
        ("x?_", False, "a", ["doubtful_empty"]),
    ],
)
def test_choices(boxes, single, answers, reasons):
    """In `boxes`, x is a cross, # is blacked out, and ? is a faint mark."""
    zones = [
        zone("cause", {option: marked, "": 1 - marked}, option, struck=filled)
        for option, (marked, filled) in zip("abc", map(MARKS.get, boxes), strict=True)
    ]
    rules = [FieldRule("cause", kind="choice", single=single), *VOTES]
    found = document(rules, [page("sheet", *zones, SURE)])
    assert "".join(field.value for field in found.fields if field.name == "cause") == answers
    assert codes(found) == reasons
