"""Rules and thresholds under a watched config, and what feedback does with them."""

import json
import pickle
import threading

import numpy as np
import pytest
from PIL import Image

import ledger
from fieldfilter import Extractor, Field, FieldFilter, Reading
from helpers import wait_until
from ledger import CLEAN, SMUDGED, ZIPS
from unique import unique


@pytest.fixture
def config(pool):
    def write(text):
        (pool.parent / "new").write_text(f'pool = "pool"\n[select]\n{text}\n')
        return (pool.parent / "new").replace(pool.parent / "f.toml")

    return write


def feed(digits, document, times=1, truth=None):
    for _ in range(times):
        page = unique(document) if isinstance(document, np.ndarray) else document
        digits.feedback(page, {"zip": ZIPS} if truth is None else truth)
    wait_until(lambda: not digits.status()["feedback"]["pending"])
    return json.loads(json.dumps(digits.status()))


def accepted(digits):
    """How many of a clean page's values are; they must all come back."""
    fields = digits.extract(CLEAN)
    assert [field.value for field in fields] == ZIPS
    return sum(field.accepted for field in fields)


def least(status):
    return status["fields"]["zip"]["min_confidence"]


def test_a_page_in_flight_keeps_its_member_and_its_thresholds(config):
    def swap_midway(result):
        if result.member == "good":
            config('member = "lax"\n[fields.zip]\nmin_confidence = 0.9')
            wait_until(lambda: digits.active == "lax")
        return [Field("zip", result.member, confidence=0.8)]

    path = config('member = "good"\n[fields.zip]\nmin_confidence = 0.7')
    with FieldFilter.from_config(path, True, pipeline=swap_midway) as digits:
        fields = digits.extract(CLEAN) + digits.extract(CLEAN)
        assert [(f.value, f.accepted) for f in fields] == [("good", True), ("lax", False)]
        assert digits.status()["accepted_share"] == 0


def test_a_changed_rule_or_list_is_a_swap_and_a_lost_list_changes_nothing(config, page, tmp_path):
    def reader(regions):
        return [Reading("1234", 1.0)] * len(regions)

    def values():
        return {field.value for field in digits.extract(page.image[480:680, :700])}

    known, swaps = tmp_path / "known.txt", []
    known.write_text("1234\n")
    path = config("member = 'good'\n[fields.code]\npattern = '\\d{4}'\nvalues = 'known.txt'")
    own = Extractor(reader=reader)
    with FieldFilter.from_config(path, True, pipeline=own, on_swap=swaps.append) as digits:
        assert values() == {"1234"}
        known.unlink()
        wait_until(lambda: "known.txt" in (digits.status()["last_error"] or ""))
        assert values() == {"1234"}
        known.write_text("5678\n")
        wait_until(lambda: swaps)
        assert (values(), digits.status()["last_error"]) == (set(), None)
        config("member = 'good'\n[fields.code]\npattern = '\\d{4}'")
        wait_until(lambda: len(swaps) == 2)
        assert values() == {"1234"}
    assert [(swap["new"], swap["rules_changed"]) for swap in swaps] == [("good", True)] * 2


def test_feedback_loosens_and_tightens_the_thresholds(config):
    text, swaps = "max_error = 0.01\n[context]\nwindow = 10\n[fields.zip]", []
    with FieldFilter.from_config(
        config(text), True, pipeline=ledger.read, on_swap=swaps.append
    ) as digits:
        early = feed(digits, CLEAN, 2)
        assert (least(early), early["feedback"]["accepted_share"]) == (0.99, 0.8)
        assert "too few" in early["feedback"]["waiting_for"]
        assert accepted(digits) == 20
        assert least(feed(digits, CLEAN, 10)) == 0.8
        assert accepted(digits) == 25

        config(text + "\n# a remark keeps what was learnt")
        wait_until(lambda: "until feedback" in digits.status()["reason"])
        assert least(digits.status()) == 0.8

        late = feed(digits, SMUDGED, 3)
        assert (least(late), late["feedback"]["error_seen"], late["last_error"]) == (0.995, 0, None)
        assert accepted(digits) == 20
        assert late["feedback"]["error_bound"] == pytest.approx(3.75 / 10, 0.01)  # ten documents
    assert [swap["new_thresholds"] for swap in swaps] == [{"zip": 0.8}, {"zip": 0.995}]


def test_feedback_moves_the_member_with_its_thresholds_unless_it_is_held(config):
    with FieldFilter.from_config(config('member = "blind"'), True, pipeline=ledger.read) as digits:
        config("max_error = 0.01")
        wait_until(lambda: digits.status()["max_error"])
        assert digits.active == "blind"
        status = feed(digits, CLEAN, 5)
        assert (status["member"], least(status), status["swaps"]) == ("good", 0.8, 1)
        copy = pickle.loads(pickle.dumps(digits))
        assert accepted(copy) == 25
        copy.close()
        digits.activate("blind")
        assert feed(digits, CLEAN, 6)["member"] == "blind"


def test_an_edit_does_not_bring_back_thresholds_that_feedback_has_refuted(config, tmp_path):
    ledger.write_keyed(tmp_path / "mail", map(unique, [CLEAN] * 5))
    text = 'max_error = 0.01\n[context]\ndata = "mail"\ntruth = "mail/keyed.csv"\n[fields.zip]'
    with FieldFilter.from_config(config(text), True, pipeline=ledger.read) as digits:
        assert (least(digits.status()), least(feed(digits, SMUDGED, 5))) == (0.8, 0.995)
        config(text + "\n[documents]\naudit = 0.5")
        wait_until(lambda: digits.status()["documents"]["audit"])
        assert (least(digits.status()), digits.status()["feedback"]["window"]) == (0.995, 10)


def test_a_save_that_is_still_loading_does_not_undo_a_later_activate(config, tmp_path):
    loading, activated = threading.Event(), threading.Event()

    def slow(result):
        loading.set()
        assert activated.wait(60)
        return ledger.read(result)

    ledger.write_keyed(tmp_path / "mail", [CLEAN])
    with FieldFilter.from_config(config('member = "good"'), True, pipeline=slow) as digits:
        config('metric = "f1"\n[context]\ndata = "mail"\ntruth = "mail/keyed.csv"\n[fields.zip]')
        assert loading.wait(60)
        digits.activate("blind")
        activated.set()
        wait_until(lambda: digits.status()["fields"])
        assert digits.active == "blind"


def test_confidences_that_lie_send_everything_to_review(config):
    with FieldFilter.from_config(config("max_error = 0.01"), pipeline=ledger.read) as digits:
        status = feed(digits, CLEAN, 6, {"zip": ZIPS[:15]})
        assert accepted(digits) == 0
    assert "no threshold holds an error of 1%" in status["last_error"]


def test_a_whole_document_counts_each_value_once(config, tmp_path):
    first, second = map(Image.fromarray, (CLEAN, CLEAN))
    first.save(tmp_path / "two.tif", save_all=True, append_images=[second])
    with FieldFilter.from_config(config('metric = "f1"'), pipeline=ledger.read) as digits:
        for document in (tmp_path / "two.tif", [CLEAN, digits.filter(CLEAN)]):
            seen = feed(digits, document)["feedback"]
    assert (seen["rated"], seen["error_seen"], seen["accepted_share"]) == (2, 0, 0.8)


@pytest.mark.parametrize(
    ("policy", "pipeline", "truth", "cause", "rated"),
    [
        ('member = "good"', None, {"zip": []}, "metric or max_error", 0),
        ('metric = "f1"', None, {}, "names no field", 0),
        ('metric = "f1"', None, {"zpi": ["12345"]}, "did you mean 'zip'", 0),
        ('metric = "f1"', None, {"ZIP": [], "fone": []}, "did you mean 'phone'", 1),
        ('metric = "f1"', ledger.read, {"zips": ZIPS}, "gave 'zip'", 1),
    ],
)
def test_what_feedback_ignores_is_reported(config, caplog, policy, pipeline, truth, cause, rated):
    with FieldFilter.from_config(config(policy), pipeline=pipeline) as digits:
        status = feed(digits, CLEAN, 2, truth)
        assert cause in status["last_error"]
        assert (caplog.text.count(cause), status["feedback"]["rated"]) == (1, 2 * rated)
        if "metric" in policy:
            after = feed(digits, CLEAN, 6)
            assert (after["last_error"], after["feedback"]["rated"]) == (None, 6 + 2 * rated)


def test_a_reader_that_hangs_does_not_hold_up_close(config, monkeypatch, caplog):
    entered, released = threading.Event(), threading.Event()

    def hang(result):
        entered.set()
        released.wait()
        return []

    monkeypatch.setattr("fieldfilter._filter._CLOSE_SECONDS", 0.05)
    digits = FieldFilter.from_config(config('metric = "f1"'), pipeline=hang)
    try:
        digits.feedback(CLEAN, {"zip": []})
        assert entered.wait(60)
        digits.close()
        assert "hang" in caplog.text
    finally:
        released.set()
    wait_until(lambda: not digits.status()["feedback"]["pending"])
    assert digits.status()["feedback"]["rated"] == 0
