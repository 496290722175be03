"""What `select` counts as a document, a group and a copy, and the truth that it refuses."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import ledger
from fieldfilter import Field, FieldRule
from fieldfilter._config.policy import Policy
from fieldfilter._documents.types import DocumentSettings
from fieldfilter._evaluate.choosing import select
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._pool.pool import Pool
from ledger import CLEAN, SMUDGED
from unique import unique

# A page's width says what is read on it.
READ = {
    100: [Field("zip", "11111", confidence=0.999)],
    101: [Field("zip", "22222", confidence=0.999)],
    102: [Field("zip", "11111", confidence=0.6)],
    103: [],
    104: [Field("zip", "11111"), Field("zip", "33333", confidence=0.05, accepted=False)],
    105: [Field("zip", "22222", confidence=0.95), Field("zip", "22222", accepted=False)],
}
PAGES = [np.full((60, width), 255, np.uint8) for width in READ]
ONE, TWO, DOUBTFUL, BLANK, WITH_GUESS, ALSO_REFUSED = PAGES
ZIP = FieldRule("zip", required=True, single=True, min_confidence=0.9)


def save(path, pages):
    first, *others = (Image.fromarray(unique(page)) for page in pages)
    first.save(path, save_all=True, append_images=others)


@pytest.fixture
def rate(pool, tmp_path):
    def run(files, rows, policy=None, rule=ZIP, split=None):
        folder = tmp_path / f"mail-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name, pages in files.items():
            save(folder / name, pages)
        (folder / "keyed.csv").write_text("\n".join(rows))
        pipeline = as_pipeline(Pool.load(pool), lambda result: READ[result.page.width], [rule])
        pipeline = replace(pipeline, settings=DocumentSettings(split))
        pipeline = as_pipeline(Pool.load(pool), lambda result: READ[result.page.width], [rule])
        pipeline = replace(pipeline, settings=DocumentSettings(split))
        truth = read_truth([folder], folder / "keyed.csv", pipeline.rules)
        ratings, _ = rate_all(pipeline, pipeline.pool.ids, truth)
        return select(ratings, pipeline.pool, policy or Policy(member="good"), pipeline.thresholds)

    return run


def figures(selection):
    seen = selection.acceptance
    return seen.documents, seen.unattended, seen.unattended_faulty


@pytest.mark.parametrize(
    ("pages", "keyed", "rule", "expected"),
    [
        ([ONE, ONE], "11111", ZIP, (1, 1, 0)),
        ([ONE, TWO], "11111; 22222", ZIP, (1, 0, 0)),
        ([ONE, TWO], "11111; 22222", replace(ZIP, single=False), (1, 1, 0)),
        ([DOUBTFUL], "11111", ZIP, (1, 0, 0)),
        ([DOUBTFUL, ONE], "11111", ZIP, (1, 1, 0)),
        ([BLANK], "11111", ZIP, (1, 0, 0)),
        ([BLANK], "11111", replace(ZIP, required=False), (1, 0, 0)),
        ([ONE], "11111; 22222", ZIP, (1, 1, 1)),
        ([TWO], "11111", ZIP, (1, 1, 1)),
        ([WITH_GUESS], "11111", replace(ZIP, required=False), (1, 1, 0)),
    ],
)
def test_documents_get_the_verdict_that_extract_gives(rate, pages, keyed, rule, expected):
    assert figures(rate({"a.tif": pages}, ["image,zip", f"a.tif,{keyed}"], rule=rule)) == expected


@pytest.mark.parametrize(
    ("rows", "split"),
    [
        (["image,zip,pages", "a.tif,11111,0", "a.tif,22229,2", "a.tif,11111,4 to 5"], None),
        (["image,page,zip", "a.tif,0,11111", "a.tif,2,22229", "a.tif,4,11111"], "blank"),
        (["image,zip", "a.tif,11111; 22229"], "blank"),
        (["image,zip", "a.tif,11111; 22229"], 2),
    ],
)
def test_a_file_is_split_by_the_table_or_the_config(rate, rows, split):
    pages = [ONE, BLANK, TWO, BLANK, DOUBTFUL, BLANK]
    assert figures(rate({"a.tif": pages}, rows, split=split)) == (3, 2, 1)


def test_a_batch_in_one_file_proves_as_much_as_in_many_and_a_writer_no_more(rate):
    def bound(files, rows):
        return rate(files, ["image,page,writer,zip", *rows]).acceptance.error_bound

    apart = {f"{n}.tif": [ONE] for n in range(20)}
    expected = bound(apart, [f"{name},0,,11111" for name in apart])
    assert expected == pytest.approx(3.75 / 20, 0.01)
    assert bound({"a.tif": [ONE] * 20}, [f"a.tif,{n},,11111" for n in range(20)]) == expected
    assert bound({"a.tif": [ONE] * 5}, [f"a.tif,{n},,11111" for n in range(5)]) == 1
    assert bound(apart, [f"{name},0,Ann,11111" for name in apart]) == 1


def test_as_many_more_documents_as_are_asked_for_will_do(rate):
    def choose(count):
        files = {f"{n}.tif": [ONE] for n in range(count)}
        return rate(files, ["image,zip", *(f"{n},11111" for n in files)], Policy(max_error=0.1))

    few = choose(4)
    assert "too few" in str(few.failure)
    assert few.more_documents.for_thresholds == 5
    assert choose(8).failure
    assert not choose(9).failure
    enough = choose(4 + few.more_documents.for_bound)
    assert (enough.more_documents, enough.acceptance.has_a_fair_bound) == ((0, 0), True)


def test_no_number_of_documents_mends_a_reader_that_is_sure_and_wrong(rate):
    files = {f"{n}.tif": [TWO if n % 2 else ONE] for n in range(12)}
    chosen = rate(files, ["image,zip", *(f"{n},11111" for n in files)], Policy(max_error=0.1))
    assert "no threshold holds" in str(chosen.failure)
    assert chosen.more_documents is None


@pytest.fixture
def select_ledger(cli, pool, tmp_path):
    def run(pages, *flags):
        keyed = ledger.write_keyed(tmp_path / "mail", pages)
        own = "--pipeline", "ledger:read", "--field", "zip", "--max-error", 0.01
        return cli("select", keyed.parent, "--truth", keyed, "--pool", pool, *own, *flags)

    return run


def test_copies_of_one_scan_choose_no_thresholds(select_ledger):
    status, output, errors = select_ledger([CLEAN] * 34)
    assert status == 1
    assert "33 pages are copies" in output
    assert "too few documents" in errors
    assert (output + errors).count("more keyed or audited documents") == 1


def test_copies_count_once_in_every_figure_of_the_error(select_ledger):
    pages = [unique(page) for page in [SMUDGED] * 5]
    seen = json.loads(select_ledger(pages * 3, "--json")[1])["acceptance"]
    counts = [seen[key] for key in ("pages", "documents", "true", "accepted", "copies")]
    assert counts == [5, 5, 125, 100, 10]


@pytest.mark.parametrize("as_json", [False, True])
def test_a_loose_bound_is_said_first(select_ledger, tmp_path, as_json):
    flags = ["--html", tmp_path / "r.html", *["--json"] * as_json]
    status, output, errors = select_ledger(map(unique, [CLEAN] * 20), *flags)
    warning = "The error on other mail may be as high as 37.5%, 37.5 times the target of 1%."
    assert status == 0
    assert warning in errors if as_json else output.startswith(warning)
    html = (tmp_path / "r.html").read_text()
    assert html.index(warning) < html.index("<table")


def test_a_wrong_value_that_passes_counts_though_a_surer_copy_is_refused(rate):
    assert rate({"a.tif": [ALSO_REFUSED]}, ["image,zip", "a.tif,11111"]).acceptance.wrong == 1
