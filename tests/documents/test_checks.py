"""Sums and limits as evidence."""

import itertools
import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from check_weights import RatedZone, fit_check_weights
from fieldfilter import Field, FieldRule
from fieldfilter._documents import checks
from fieldfilter._documents.checks import EMPTY, UNREAD, Sum, posteriors
from sheets import WEIGHTS, codes, document, letter, page, values, zone

TERMS = [FieldRule(name, kind="count") for name in "ab"]
RULES = [*TERMS, FieldRule("total", kind="count", sum_of=["a", "b"])]


def added(a, b, total):
    return document(RULES, [page("sheet", zone("a", a), zone("b", b), zone("total", total))])


def test_a_sum_that_holds_confirms_its_doubtful_terms():
    found = added({"12": 0.7, "17": 0.25}, {"30": 0.8, "80": 0.1}, {"42": 0.85})
    assert (values(found), found.reasons) == ({"a": "12", "b": "30", "total": "42"}, ())


def test_a_sum_repairs_a_doubtful_term_and_a_doubtful_empty():
    found = added({"17": 0.6, "12": 0.38}, {"30": 0.99}, {"42": 0.99})
    assert (values(found)["a"], found.reasons) == ("12", ())
    found = added({"1": 0.6, "": 0.39}, {"30": 0.99}, {"30": 0.99})
    assert (values(found), found.reasons) == ({"b": "30", "total": "30"}, ())


def test_a_sum_never_chooses_the_empty_row_that_lacks_a_value():
    found = added({"": 0.55, "4": 0.3}, {"": 0.97, "4": 0.001}, {"4": 0.999})
    assert values(found) == {"total": "4"}
    assert "sum_fails" in codes(found)


@pytest.mark.parametrize("rival", [0.0001, 0.04])
def test_a_sum_never_changes_a_clear_number(rival):
    found = added({"17": 0.95, "12": rival}, {"30": 0.999}, {"42": 0.999})
    assert values(found) == {"a": "17", "b": "30", "total": "42"}
    assert "total 42 is not the sum of its terms, which is 47" in found.reasons
    assert not next(field for field in found.fields if field.name == "total").accepted


def test_empty_counts_as_zero_and_an_empty_total_checks_nothing():
    assert added({"": 0.99}, {"0": 0.99}, {"0": 0.99}).reasons == ()
    assert added({"5": 0.99}, {"6": 0.99}, {"": 0.99}).reasons == ()
    assert codes(added({"5": 0.7}, {"6": 0.99}, {"": 0.99})) == ["doubtful"]
    assert "sum_fails" in codes(added({"": 0.99}, {"": 0.99}, {"7": 0.99}))


def test_a_term_that_was_not_read_does_not_blame_the_total():
    assert codes(added({"": 0.001}, {"6": 0.99}, {"11": 0.99})) == ["fits_no_value"]


@pytest.mark.parametrize("confidence", [0.3, 0.45, 0.85])
@pytest.mark.parametrize("check", [{"sum_of": ["a", "b"]}, {"max": "a"}])
def test_a_value_on_a_letter_that_fails_its_check_is_not_dropped_as_a_guess(confidence, check):
    found = [Field("a", "5"), Field("b", "6"), Field("total", "99", confidence=confidence)]
    judged = document([*TERMS, FieldRule("total", kind="count", **check)], [letter(*found)])
    assert (values(judged)["total"], judged.needs_review) == ("99", True)


def test_amounts_add_up_exactly_and_may_be_negative():
    rules = [FieldRule(name, kind="amount") for name in "ab"]
    rules.append(FieldRule("total", kind="amount", sum_of=["a", "b"]))
    zones = zone("a", {"0.30": 0.8}), zone("b", {"-0.10": 0.8}), zone("total", {"0.2": 0.8})
    assert document(rules, [page("sheet", *zones)]).reasons == ()


def test_a_subtotal_passes_on_what_the_grand_total_says():
    rules = [
        *RULES,
        FieldRule("c", kind="count"),
        FieldRule("all", kind="count", sum_of=("total", "c")),
    ]
    readings = {"a": {"1": 0.5, "7": 0.5}, "b": {"2": 0.999}, "total": {"3": 0.45, "9": 0.55}}
    readings |= {"c": {"10": 0.999}, "all": {"13": 0.999}}
    found = document(rules, [page("sheet", *itertools.starmap(zone, readings.items()))])
    assert (values(found)["a"], values(found)["total"], found.reasons) == ("1", "3", ())


def dated(born, text=""):
    rules = [
        FieldRule(n, kind="date", countries=["GB"], max=m)
        for n, m in (("born", "on"), ("on", None))
    ]
    zones = zone("born", born, text=text), zone("on", {"2024-03-01": 0.99})
    return document(rules, [page("sheet", *zones)])


def test_a_limit_that_names_a_field():
    assert dated({"2029-05-04": 0.35, "2020-05-04": 0.64}).reasons == ()
    found = dated({"2031-05-04": 0.99}, "04/05/2031")
    assert "born 2031-05-04 is beyond its max, on 2024-03-01" in found.reasons


def test_a_limit_settles_a_two_digit_year_but_not_a_slip():
    found = dated({"2031-05-04": 0.99}, "04/05/31")
    assert (values(found)["born"], found.reasons) == ("1931-05-04", ())
    assert "out_of_range" in codes(dated({"2025-05-04": 0.99}, "04/05/25"))


beliefs = st.dictionaries(st.sampled_from("01234"), st.floats(0.01, 1), max_size=3).map(
    lambda found: {
        v: p / (sum(found.values()) + 0.3) for v, p in (found | {EMPTY: 0.2, UNREAD: 0.1}).items()
    }
)


@given(st.lists(beliefs, min_size=2, max_size=4))
def test_the_partial_sums_agree_with_trying_every_combination(fields):
    named = {str(index): belief for index, belief in enumerate(fields)}
    check, exact = Sum(tuple(named)), dict.fromkeys(fields[1], 0.0)
    for chosen in itertools.product(*fields):
        case = "sum_unread" if UNREAD in chosen else check.objection(chosen) and "sum_fails"
        weight = math.exp(WEIGHTS.get("total_empty" if chosen[0] == EMPTY else case, 0))
        exact[chosen[1]] += weight * math.prod(map(dict.get, fields, chosen))
    expected = {value: p / sum(exact.values()) for value, p in exact.items()}
    assert posteriors(named, [check], WEIGHTS)["1"] == pytest.approx(expected)


def test_the_work_grows_with_the_terms_and_not_with_their_combinations(monkeypatch):
    sizes, convolve, random = [], checks._convolve, Random(0)
    monkeypatch.setattr(checks, "_convolve", lambda s, p: sizes.append(len(s)) or convolve(s, p))
    terms = {
        str(n): {str(n): 0.96} | {str(random.randrange(10**6)): 0.01 for _ in range(4)}
        for n in range(60)
    }
    fields = {"total": {str(sum(range(60))): 0.5, "7": 0.5}} | terms
    assert posteriors(fields, [Sum(tuple(fields))], WEIGHTS)["total"]["7"] < 0.05
    assert (len(sizes), max(sizes)) == (120, 128)


def test_the_fit_trusts_a_sum_less_where_writers_err_more(monkeypatch):
    random = Random(0)

    def rated():
        true, sure = random.randrange(1, 99), random.choice([0.6, 0.9, 0.98])
        rival = true + random.randint(1, 9) * random.choice([1, 10])
        read, other = (true, rival) if random.random() < sure else (rival, true)
        return RatedZone({str(read): sure, str(other): 0.99 - sure}, 0.005, str(true))

    zones = [*(rated() for _ in range(80)), *[RatedZone({"1": 0.01}, 0.99, "")] * 20]
    monkeypatch.setattr("check_weights._MAX_TERMS", 2)
    usual = fit_check_weights(zones, 120)
    monkeypatch.setattr("check_weights.WRONG_SHARE", 0.5)
    assert usual.keys() == WEIGHTS.keys()
    assert usual["sum_fails"] < fit_check_weights(zones, 120)["sum_fails"] - 1
