import json

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldFilter, FieldFilterError
from fieldfilter._evaluate.roc import non_dominated
from fieldfilter._pool.pool import Pool
from helpers import edit_manifest, mutate

SHIPPED = Pool.load()


def test_the_shipped_front():
    members = SHIPPED.manifest.members
    assert min(member.tpr for member in members) >= 0.97
    for method in ("nsga2", "level-set"):
        rates = np.array([(m.tpr, m.fpr) for m in members if m.method == method])
        assert len(non_dominated(rates)) == len(rates) > 1
    assert len({member.tpr for member in members}) >= 12
    assert len({member.tpr for member in members if member.tpr > 0.99}) >= 3


def test_every_member_runs_in_bare_onnxruntime(page):
    features = SHIPPED.detector(page).features
    for member in SHIPPED.manifest.members:
        assert member.id.endswith(member.sha256[:4])
        session = onnxruntime.InferenceSession(str(SHIPPED.path / member.file))
        (scores,) = session.run(None, {"features": features})
        assert scores == pytest.approx(SHIPPED.scores(member.id, features), abs=1e-2)


def link_outside(pool):
    (pool / "good.onnx").rename(pool.parent / "good.onnx")
    (pool / "good.onnx").symlink_to(pool.parent / "good.onnx")


def name_file(name):
    return lambda pool: edit_manifest(pool, lambda m: m["members"][0].update(file=name))


def member_as(network):
    return lambda pool: edit_manifest(pool, lambda m: m[network].update(m["members"][0]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: (p / "lax.onnx").write_bytes(b"x"), r"lax\.onnx: wrong checksum.*again"),
        (lambda p: (p / "detector.onnx").unlink(), r"detector\.onnx: no such file"),
        (lambda p: (p / "recognizer.onnx").write_bytes(b"x"), r"recognizer\.onnx: wrong checksum"),
        (member_as("recognizer"), "the recognizer does not run"),
        (member_as("zone_reader"), "the zone reader does not run"),
        (lambda p: edit_manifest(p, lambda m: m["confidence"]["zone"].update(luck=1)), "'luck'"),
        (member_as("detector"), "the detector does not run"),
        (lambda p: (p / "manifest.json").unlink(), "no pool here"),
        (lambda p: (p / "manifest.json").write_text('{"for'), "cut short"),
        (lambda p: (p / "manifest.json").write_text("[" * 100_000), "not valid JSON"),
        (lambda p: (p / "manifest.json").write_bytes(bytes(17 * 2**20)), "limit of 16 MB"),
        (lambda p: edit_manifest(p, lambda m: m.update(format_version=99)), "upgrade fieldfilter"),
        (lambda p: edit_manifest(p, lambda m: m.update(feature_version=2)), "feature version 2"),
        (lambda p: edit_manifest(p, lambda m: m["recognizer"]["alphabet"].pop()), "its alphabet"),
        (lambda p: edit_manifest(p, lambda m: m["detector"].update(stride=2)), "manifest says"),
        (lambda p: edit_manifest(p, lambda m: m["detector"].update(stride=0)), r"detector\.stride"),
        (lambda p: edit_manifest(p, lambda m: m.update(default="none")), "not one of the members"),
        (name_file("../good.onnx"), "outside the pool"),
        (name_file("/good.onnx"), "outside the pool"),
        (name_file("..\\good.onnx"), "outside the pool"),
        (link_outside, "outside the pool"),
        (
            lambda p: (p / "current.json").write_text('{"format_version": 1, "history": [".."]}'),
            "inside the pool",
        ),
    ],
)
def test_a_damaged_pool_is_refused(pool, damage, message):
    damage(pool)
    with pytest.raises(FieldFilterError, match=message):
        FieldFilter.load(pool)


def test_an_unknown_member_suggests_the_nearest(pool):
    with pytest.raises(FieldFilterError, match="did you mean 'good'"):
        FieldFilter.load(pool, "god")


def test_a_loaded_pool_needs_its_files_no_more(pool, page):
    digits = FieldFilter.load(pool)
    for path in pool.iterdir():
        path.unlink()
    digits.activate("lax")
    assert all(component.accepted for component in digits.filter(page).components)


def test_fuzzed_manifests_raise_only_our_error(pool):
    manifest = json.loads((pool / "manifest.json").read_text())

    @given(st.data())
    def check(data):
        (pool / "manifest.json").write_text(json.dumps(mutate(data.draw, manifest)))
        try:
            assert set(Pool.load(pool).ids)
        except FieldFilterError as error:
            assert str(pool) in str(error)

    check()
