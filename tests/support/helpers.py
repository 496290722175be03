import hashlib
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from fieldfilter import Field
from fieldfilter._locate.work import work_of
from fieldfilter._pool.detector import LOGIT
from fieldfilter._pool.manifest import Manifest, Member
from fieldfilter._pool.pool import Pool

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "samples"
LETTER = SAMPLES / "letter-1.png"
LETTER_FIELDS = {"zip": "70472", "phone": "7835550187", "customer_code": "17432483"}
COMMAND = [sys.executable, "-m", "fieldfilter"]
QUICK = "--population", "6", "--generations", "1"

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)


def mutate(draw, value):
    """`value` with one part, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 9)) == 0:
        return draw(json_values)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 7)) == 0:
        del copy[key]
    else:
        copy[key] = mutate(draw, value[key])
    return copy


def sample_labels():
    return json.loads((SAMPLES / "labels.json").read_text())


def true_boxes(image_id=1):
    own = (a for a in sample_labels()["annotations"] if a["image_id"] == image_id)
    return {"".join(filter(str.isdigit, a["attributes"]["text"])): a["bbox"] for a in own}


def write_labels(folder, image_ids, change=lambda coco: None):
    """A labelled folder with some of the sample letters."""
    folder.mkdir(parents=True, exist_ok=True)
    coco = sample_labels()
    coco["images"] = [image for image in coco["images"] if image["id"] in image_ids]
    coco["annotations"] = [a for a in coco["annotations"] if a["image_id"] in image_ids]
    for image in coco["images"]:
        (folder / image["file_name"]).write_bytes((SAMPLES / image["file_name"]).read_bytes())
    change(coco)
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder


def iou(a, b):
    sides = [min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1)]
    shared = max(sides[0], 0) * max(sides[1], 0)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def components_of(result, value):
    """The places of the components of one of the first letter's numbers, from left to right."""
    own = [i for i, c in enumerate(result.components) if iou(c.box, true_boxes()[value]) > 0.03]
    return sorted(own, key=lambda place: result.components[place].box.x)


def believing(result, value=None, places=None):
    """What a member would give that accepts one number alone, or some components."""
    scores = np.full(len(result.components), -1.0)
    scores[components_of(result, value) if value else places] = 1
    return work_of(result).result_of("", scores)


def zip_by_position(result):
    """A pipeline for the first letter that needs no reader."""
    box = true_boxes()["70472"]
    kept = [c for c in result.components if c.accepted and iou(c.box, box) > 0.05]
    return [Field("zip", "70472")] if len(kept) >= 4 else []


def make_pool(folder, good_threshold=0.0):
    folder.mkdir(parents=True)
    shipped = Pool.load()
    networks = shipped.manifest.files[:3]
    for network in networks:
        (folder / network.file).write_bytes(shipped.models[network.file])
    members = []
    for name, threshold, tpr, fpr in (
        ("blind", 1e3, 0.97, 0.01),
        ("good", good_threshold, 0.99, 0.05),
        ("lax", -1e3, 1.0, 0.9),
    ):
        model = threshold_model(threshold)
        (folder / f"{name}.onnx").write_bytes(model)
        checksum = hashlib.sha256(model).hexdigest()
        file = {"file": f"{name}.onnx", "sha256": checksum}
        rates = {"tpr": tpr, "fpr": fpr, "numbers_whole": tpr}
        members.append(Member(id=name, method="nsga2", parameters={}, **file, **rates))
    (folder / "manifest.json").write_bytes(
        Manifest(*networks, shipped.manifest.confidence, members, "good", 0.97, 0.04, {}).to_json()
    )
    return folder


def threshold_model(threshold):
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["features", "column"], ["logit"], axis=1),
            helper.make_node("Sub", ["logit", "threshold"], ["score"]),
        ],
        "threshold",
        [helper.make_tensor_value_info("features", 1, [None, None])],
        [helper.make_tensor_value_info("score", 1, [None])],
        [
            numpy_helper.from_array(np.array(LOGIT), "column"),
            numpy_helper.from_array(np.array(threshold, np.float32), "threshold"),
        ],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString()


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def run(*arguments, **options):
    """Run a command in a process of its own."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], text=True, timeout=240, **options)


def records(output):
    return [json.loads(line) for line in output.splitlines()]
