"""The layers, and the installed product."""

import ast
import json
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from helpers import LETTER, ROOT, run

LAYERS = """
    _types _errors _io _segment _pool _rules _locate _read _decode _documents _pipeline _extractor
    _config _evaluate _live _filter _report _cli
""".split()  # noqa: SIM905
SHARED = ROOT.parent / "shared"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module, node.col_offset > 0
        elif isinstance(node, ast.Import):
            yield from ((alias.name, node.col_offset > 0) for alias in node.names)


def test_imports_point_one_way():
    paths = [
        path
        for path in (ROOT / "fieldfilter").rglob("*.py")
        if path.parent.name != "fieldfilter" or path.stem[:2] != "__"
    ]
    assert len(paths) > 30
    for path in paths:
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for module, lazy in imports(path):
            top, *inner = module.split(".")
            if top == "fieldfilter":
                assert LAYERS.index(inner[0]) <= LAYERS.index(layer), (path, module)
            assert top != "fieldfilter_training" or (layer == "_cli" and lazy), path


def test_the_two_methods_know_nothing_of_images():
    for package in ("_front", "_level_set"):
        for path in (ROOT / "training/fieldfilter_training" / package).glob("*.py"):
            assert not [
                m for m, _ in imports(path) if any(w in m for w in ("cv2", "_segment", "_io"))
            ]


def test_the_library_leaves_its_host_alone():
    script = """
import logging, sys, threading, cv2, PIL.Image
state = lambda: (cv2.getNumThreads(), PIL.Image.MAX_IMAGE_PIXELS, logging.root.handlers[:], threading.active_count())
before = state()
from fieldfilter import Extractor, FieldFilter
assert Extractor()(FieldFilter.load().filter(sys.argv[1]))
assert state() == before
assert not {"sklearn", "deap", "torch", "rapidocr"} & set(sys.modules)
"""  # noqa: E501
    done = subprocess.run([sys.executable, "-c", script, LETTER], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_wheel_works_alone_and_its_ocr_extra_needs_no_libgl(tmp_path):
    def pip(*arguments):
        command = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def installed():
        return {package["name"].lower() for package in json.loads(pip("list", "--format=json"))}

    def fieldfilter(*arguments):
        command = [tmp_path / "env/bin/fieldfilter", *arguments, "letter.png"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    venv.create(tmp_path / "env", symlinks=True)
    shutil.copy(LETTER, tmp_path / "letter.png")
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    tops = {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert tops == {"fieldfilter", "fieldfilter_training"}
    assert wheel.stat().st_size < 20e6

    pip("install", "--no-compile", wheel)
    assert not installed() & {"scikit-learn", "deap", "torch"}
    assert "components accepted" in fieldfilter("filter").stdout
    assert "70472" in fieldfilter("extract").stdout
    assert "components accepted" in fieldfilter("filter", "--member", "svm-05-0dc1").stdout
    assert "'.[ocr]'" in fieldfilter("extract", "--second-opinion").stderr
    assert "'.[train]'" in fieldfilter("train", "--out", "out").stderr
    pip("install", "--no-compile", f"{wheel}[ocr]")
    assert {name for name in installed() if "opencv" in name} == {"opencv-python-headless"}
    assert "70472" in fieldfilter("extract", "--second-opinion").stdout


def scored(kind, folder, *command):
    lines = run(*command, SHARED / "data" / folder, "--jsonl").stdout
    scorer = [sys.executable, SHARED / "score.py", kind, SHARED / "data" / folder]
    return json.loads(subprocess.run(scorer, input=lines, capture_output=True, text=True).stdout)


needs_real_pages = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the pages in ../shared")


@needs_real_pages
def test_the_shipped_filter_on_real_handwriting_from_another_corpus():
    figures = scored("filter", "copiste/val", "filter")
    assert figures["tpr"] >= 0.97
    assert figures["fpr"] <= 0.2


@needs_real_pages
@pytest.mark.parametrize(
    ("kind", "folder", "field"),
    [("fields", "copiste/val", r"n4=\d{4}"), ("keyed", "exams/val", r"student=\d{5}")],
)
def test_the_fields_of_real_letters_and_forms(kind, folder, field):
    assert scored(kind, folder, "extract", "--field", field)["f1"] >= 0.9


@needs_real_pages
@pytest.mark.parametrize(
    ("kind", "folder", "options"),
    [
        ("counts", "polls/val", ["--config", SHARED / "data/polls/sums.toml"]),
        ("keyed", "cells/val", ["--field", r"number=\d+([., ]\d+)*"]),
    ],
)
def test_what_is_accepted_by_default_on_real_pages_is_right(kind, folder, options):
    figures = scored(kind, folder, "extract", *options, "--jobs", 1)
    assert figures["accepted_precision"] >= 0.98
    assert figures["accepted_recall"] >= 0.7
