"""Reading the config's fields, and writing a choice into it."""

import tomllib
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from fieldfilter import FieldFilterError, FieldRule
from fieldfilter._config.config import parse_config
from fieldfilter._config.edit import with_member
from fieldfilter._documents.types import DocumentSettings

SELECT = "[select]\nmin_tpr = 0.9\n"
TABLES = r"""
[fields.postcode]  # theirs, not ours
kind = "postcode"
countries = ["GB"]
handwritten = true

[fields.customer]
pattern = '\d{8}'
check = "luhn"
values = "lists/customers.txt"
min_confidence = 0.5
"""


def parsed(text, path=Path("etc/f.toml")):
    return parse_config(path, text.encode())


def test_a_table_per_field():
    found, listed = parsed(SELECT + TABLES + "[fields.zip]"), Path("etc/lists/customers.txt")
    assert found.fields == (
        FieldRule("postcode", kind="postcode", countries=["GB"], handwritten=True),
        FieldRule("customer", r"\d{8}", check="luhn", values=listed, min_confidence=0.5),
        FieldRule("zip"),
    )
    assert found.files == (listed,)
    assert parsed(SELECT + '[context]\nfields = "zip"').fields == (FieldRule("zip"),)
    assert parsed(SELECT).fields is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[fields.zip]\ncontries = 1", r"'contries' in \[fields.zip\]; did you mean 'countries'"),
        ("[fields.zip]\nignore = [2110]", "'zip': ignore must be a list of text"),
        ('[fields.zip]\nrequired = "yes"', "must be true or false"),
        ("[fields.zip]\nmin_confidence = 95", "0.95, not 95"),
        ("[fields.zip]\nvalues = 3", "a path in quotes"),
        ('[fields.a]\nkind = "fone"', "did you mean 'phone'"),
        ('[fields.a]\npattern = "\\d{8}"', "single quotes"),
        ('[fields]\nzip = "a"', r"written \[fields.NAME\]"),
        ("min_confidence = 0.9", r"belongs in a \[fields.NAME\] table"),
        ('[context]\nfields = ["zip"]\n[fields.phone]', "both"),
        ("[context]\nfields = []", "at least one"),
        ('[documents]\nsplit = "2"', 'must be "blank", "type", or a number of pages'),
        ("[documents]\nsplit = true", "must be"),
        ("[documents]\naudit = 2", "0.02 for 2%"),
        ("[documents]\naudit = nan", "0.02 for 2%"),
        ("split = 2", r"belongs in \[documents\]"),
        ("second_opinion = true", "belongs above every table"),
        ("[forms.a]\nzones.zip = [1, 2, 3, 4]", r"\[forms.a\] needs `image`"),
        ("[forms.a]\nimage = 'a.png'", r"\[forms.a\] needs `zones`"),
        ("[forms.a]\nzone.zip = [1, 2, 3, 4]", "did you mean 'zones'"),
        ("[forms]\nimage = 'a.png'", r"written \[forms.NAME\]"),
        ("[context]\nwindow = 5", "from 10 to 10000 pages"),
        ('[context]\ndata = ["C:\\new"]', "doubled backslashes"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(FieldFilterError, match=rf"f\.toml: .*{cause}"):
        parsed(SELECT + text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        'select.metric = "f1"  # why\nselect.min_recall = 0.9\n',
        'select.metric = "f1"\ncontext.window = 20\nselect.min_recall = 1\ncontext.fields = "zip"',
        "[fields]\nzip.required = false\nphone.required = true\n[select]\nmin_tpr = 0.9",
        'context.fields = ["zip"]\nselect.min_tpr = 0.9',
        'select = {metric = "f1", min_recall = 0.9}\ncontext = {fields = ["zip"], window = 20}\n',
        'select = {member = "old"}\nfields = {zip = {}}\n',
        "fields.zip.min_confidence = 0.1\nselect.min_tpr = 0.9\nfields.phone.required = false\n",
        "fields.zip.required = false\n[select]\nmin_tpr = 0.9",
        "[fields]\nzip = {min_confidence = 0.1}\n[select]\nmin_tpr = 0.9",
        "[fields.zip]\n[select]\nmin_tpr = 0.9\n[fields.phone]\n",
        '[context]\nfields = ["zip", "phone"]\n[select]\nmin_tpr = 0.9',
    ],
)
def test_writing_survives_every_way_to_write_a_table(tmp_path, text):
    path = tmp_path / "f.toml"
    path.write_text(text)
    rules = FieldRule("zip", min_confidence=0.8), FieldRule("a b", r"\d{4}", min_confidence=0.9)
    expected = tomllib.loads(text) | {"select": {"member": "new"}, "pool": "/srv/pool"}
    names = expected.get("context", {}).pop("fields", ())
    tables = expected.setdefault("fields", {"phone": {}} if "phone" in names else {})
    tables["zip"] = tables.get("zip", {}) | {"min_confidence": 0.8}
    tables["a b"] = {"pattern": r"\d{4}", "min_confidence": 0.9}
    written = with_member(path, "new", Path("/srv/pool"), rules).decode()
    assert {"context": {}} | tomllib.loads(written) == {"context": {}} | expected
    assert ("# why" in written) == ("# why" in text)


def test_writing_changes_only_the_thresholds(tmp_path):
    path = tmp_path / "f.toml"
    path.write_text(SELECT + TABLES)
    rules = tuple(replace(r, min_confidence=0.75) for r in parsed(SELECT + TABLES, path).fields)
    written = with_member(path, "new", None, rules)
    assert b"# theirs, not ours" in written
    assert parse_config(path, written).fields == rules
    elsewhere = tmp_path / "other" / "f.toml"
    assert parse_config(elsewhere, with_member(elsewhere, "new", None, rules)).fields == rules
    with pytest.raises(FieldFilterError, match="not what was rated"):
        with_member(path, "new", None, [FieldRule("customer", r"\d{8}", min_confidence=0.1)])


@pytest.mark.parametrize("old", ["", "# ours\n" + SELECT + TABLES, "select.min_tpr = 0.9"])
def test_another_config_gets_all_that_was_rated(tmp_path, old):
    form = "[forms.reply]\nimage = 'reply.png'\nzones.zip = [1, 2, 30, 40]\n"
    form += "zones.cause = { theft = [1, 2, 9, 9], 'a fire' = [11, 2, 9, 9] }\n"
    types = "[types.a]\npages = ['reply']\nrequired = 'zip'\n[types.letter]\n"
    documents = "[documents]\nsplit = 'type'\naudit = 0.02"
    rated = parsed(f"second_opinion = true\n{form}{types}{documents}", tmp_path / "a.toml")
    path = tmp_path / "b.toml"
    path.write_text(old)
    for _ in range(2):
        path.write_bytes(with_member(path, "new", None, [FieldRule("zip")], rated))
    new = parsed(path.read_text(), path)
    assert (new.forms, new.documents, new.second_opinion) == (rated.forms, rated.documents, True)
    assert ("# ours" in path.read_text()) == ("# ours" in old)
    path.write_text(form.replace("30", "31"))
    with pytest.raises(FieldFilterError, match="not what was rated"):
        with_member(path, "new", None, (), rated)


def test_what_is_learnt_is_added_and_the_owners_keys_stay(tmp_path):
    path = tmp_path / "f.toml"
    text = "[select]\nmax_error = 0.01\n[fields.a]\nkind = 'count'  # ours\nmax = 99\n"
    path.write_text(text + "[documents]\nsplit = 2\n")
    config = parsed(path.read_text(), path)
    rules = (
        replace(config.fields[0], sum_of=["b"], labels=["Total"]),
        FieldRule("b", kind="count"),
        FieldRule("on", kind="date", countries=["GB"], min=date(2020, 1, 2), max="today"),
    )
    rated = replace(config, documents=DocumentSettings("type", 0.02))
    written = with_member(path, None, None, rules, rated)
    new = parse_config(path, written)
    assert (new.fields, new.policy, new.documents) == (
        rules,
        config.policy,
        DocumentSettings(2, 0.02),
    )
    assert written.decode().startswith(text)


def test_a_pool_is_relative_only_if_it_was_given_so_and_lies_with_the_config(tmp_path, monkeypatch):
    def written(path, pool):
        return tomllib.loads(with_member(Path(path), "new", Path(pool)).decode())["pool"]

    monkeypatch.chdir(tmp_path)
    assert written(tmp_path / "f.toml", tmp_path / "pools/mail") == str(tmp_path / "pools/mail")
    assert written("etc/f.toml", "pools/mail") == str(tmp_path / "pools/mail")
    assert written("etc/f.toml", "etc/pools/mail") == "pools/mail"
