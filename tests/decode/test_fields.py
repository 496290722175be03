import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import Character, Extractor, FieldFilter, FieldFilterError, FieldRule, Reading
from fieldfilter._decode import lines as letter_lines
from fieldfilter._read import rapid
from fieldfilter._rules.compiled import parse_fields
from helpers import LETTER, LETTER_FIELDS, ROOT, believing, components_of
from lines import decoded, lattice


@pytest.mark.parametrize(
    ("fields", "text", "found"),
    [
        (None, "Waco 01234", ["zip 01234"]),
        (None, "123456", []),
        (None, "no.00529053,", ["customer_code 00529053"]),
        (None, "(617) 555-0142", ["phone 6175550142"]),
        (None, "02.35.14.65.00", ["phone 0235146500"]),
        (None, "0235146500", ["phone 0235146500"]),
        (None, "02 35 14 65 00 12", []),
        (None, "12 02 35 14 65 00", []),
        (None, "76801 02 35 14 65 00", ["zip 76801", "phone 0235146500"]),
        (None, "617 555 0142 76801", ["zip 76801", "phone 6175550142"]),
        (None, "617 555 0142 617 555 0143", ["phone 6175550142", "phone 6175550143"]),
        (None, "02 35146500", ["phone 0235146500"]),
        ([r"n=\d{4}"], "1914-1918", ["n 1914", "n 1918"]),
        ([r"n=\d{4}"], "19141918", []),
        ([r"n=^\d{4}$"], "in 1914.", ["n 1914"]),
        ([r"n=\d{3}|\d{5}"], "12345", ["n 12345"]),
        ([r"n=(?i)[a-z]{2}-\d{3}"], "ref AB-123", ["n AB-123"]),
        ([r"a=\d{5}", "zip"], "12345", ["a 12345", "zip 12345"]),
    ],
)
def test_what_a_text_holds(fields, text, found):
    assert sorted(f"{f.name} {f.value}" for f in decoded(fields, text)) == sorted(found)


@given(st.text("0123456789 -.(a", max_size=30))
def test_a_field_is_never_part_of_a_longer_run_of_digits(text):
    runs = re.findall(r"\d+", text)
    rows = {"".join(runs[i:j]) for j in range(len(runs) + 1) for i in range(j)}
    for field in decoded(None, text):
        assert {field.value, "1" + field.value} & rows


LEAST_DIGITS = {
    r"\d{4}": 4,
    r"[A-Z]{2}-[0-9]{3,6}": 3,
    r"19\d\d|\d\d": 2,
    r"(?:\d\d ?){5}": 10,
    r"(0|\+33)?[1-9]\d+?": 2,
    r"[\dA-F]{6}": 0,
    r"[^1]\w.\D": 0,
    r"(?P<year>\d{2,})[]0]?\x2d\(\d{,3}": 2,
    r"(?!B12)(?:\d{3}|A\d){2}(?#12)": 2,
    r"(?x) \d {3} [ ] \d  # 12": 4,
}


@pytest.mark.parametrize("pattern", LEAST_DIGITS)
@given(data=st.data())
def test_no_value_has_fewer_digits_than_a_region_needs_to_be_read(pattern, data):
    (rule,) = parse_fields([f"n={pattern}"])
    value = data.draw(st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True))
    assert LEAST_DIGITS[pattern] == rule.min_digits <= sum(map(str.isdigit, value))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (["zap"], "did you mean 'zip'"),
        (["n=("], "bad pattern"),
        ([r"n=\d*"], "empty"),
        ([r"=\d"], "no name"),
        (["zip", r"zip=\d"], "twice"),
        ([], "at least one"),
    ],
)
def test_bad_fields(fields, cause):
    with pytest.raises(FieldFilterError, match=cause):
        Extractor(fields)


@pytest.fixture
def zip_region(result):
    return believing(result, "70472")


def read_as(result, *places, field="zip"):
    def reader(regions):
        step = regions[0].image.shape[1] / len(places)
        options = [{place: 1.0} if isinstance(place, str) else place for place in places]
        characters = [
            Character(max(own, key=own.get), (step * i, step * (i + 1)), own)
            for i, own in enumerate(options)
        ]
        return [Reading("".join(character.text for character in characters), 0.9, characters)]

    return [found.value for found in Extractor([field], reader)(result)]


def test_decoding_finds_what_a_regex_on_the_best_guess_misses(zip_region):
    assert read_as(zip_region, "7", {"O": 0.7, "0": 0.3}, "4", "7", "2") == ["70472"]
    assert read_as(zip_region, "7", "0", "4", {"": 0.52, "7": 0.48}, "2") == ["70472"]
    assert read_as(zip_region, "7", "0", "4", "7", "2", {"1": 0.35, "": 0.65}) == ["70472"]


def test_doubt_about_separators_does_not_lose_a_field(zip_region):
    gap = {" ": 0.6, "": 0.4}
    assert read_as(zip_region, "7", gap, "0", gap, "4", field=r"n=\d ?\d ?\d") == ["7 0 4"]


def test_decoding_does_not_force_a_field(zip_region):
    assert read_as(zip_region, *"704721") == []
    assert read_as(zip_region, *"7047") == []
    assert read_as(zip_region, "7", "0", "4", "7", {"2": 0.34, "3": 0.33, "8": 0.33}) == []


def test_a_reader_gets_only_regions_with_enough_digits_in_one_batch(result):
    batches = []

    def reader(regions):
        batches.append(regions)
        return [Reading("00123456", 0.75) for _ in regions]

    places = [*components_of(result, "17432483"), *components_of(result, "70472"), 0]
    result = believing(result, places=places)
    fields = Extractor(["customer_code"], reader)(result)
    assert (len(result.regions), list(map(len, batches))) == (3, [2])
    assert {(field.value, field.confidence) for field in fields} == {("00123456", 0.75)}


@pytest.mark.parametrize("reader", [lambda regions: [], lambda regions: ["1"] * len(regions)])
def test_a_reader_that_breaks_the_contract(result, reader):
    with pytest.raises(FieldFilterError, match="one Reading"):
        Extractor(reader=reader)(result)


def test_what_is_installed_changes_no_result(digits, page, monkeypatch):
    with_the_extra = Extractor()(digits.filter(page))
    monkeypatch.setattr(rapid, "find_spec", lambda name: None)
    assert Extractor()(digits.filter(page)) == with_the_extra
    with pytest.raises(FieldFilterError, match=re.escape("pip install '.[ocr]'")):
        Extractor(second_opinion=True)
    with pytest.raises(FieldFilterError, match="format 1 pool needs the `ocr` extra"):
        Extractor()(FieldFilter.load(ROOT / "tests/compatibility/stored/v1/pool").filter(page))


def test_a_second_opinion_is_asked_only_about_doubtful_values(digits, page, monkeypatch):
    asked = []

    def read_crop(image, left, right):
        asked.append(image)
        step = (right - left) / 100
        return [f._replace(column=left + f.column * step) for f in lattice("11111")]

    def read():
        rule = FieldRule("zip", r"\d{5}", min_confidence=0.9)
        return Extractor([rule], second_opinion=True)(believing(digits.filter(page), "70472"))[0]

    fields = Extractor(second_opinion=True)(digits.filter(page))
    assert {field.name: field.value for field in fields} == LETTER_FIELDS
    monkeypatch.setattr(rapid, "read_crop", read_crop)
    sure = read()
    assert (sure.accepted, asked) == (True, [])
    monkeypatch.setitem(letter_lines.IN_DOUBT, "second_opinion", (0, 1))
    assert read().confidence < sure.confidence - 0.05
    assert len(asked) == 1
    with pytest.raises(FieldFilterError, match="leave out the reader"):
        Extractor(reader=list, second_opinion=True)


def test_the_recipe_in_the_docs(capsys, monkeypatch):
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.S)[1]
    monkeypatch.chdir(LETTER.parents[1])
    exec(recipe, {})
    assert f"zip {LETTER_FIELDS['zip']}" in capsys.readouterr().out
