"""Train a pool's two readers further, and put the new pool in models/.

    python training/shipped_pool.py DATA WORK [--start POOL] [--filters]

DATA holds the corpora of models/README.md, which also lists the fonts. WORK keeps the checkpoints:
run the command again to resume. It needs the `network` extra; a GPU trains on 30 times as much.
Then run shipped_confidence.py, since the pool's confidence was fitted to its old readers.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import torch
from joblib import Memory
from msgspec.structs import replace

from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import MANIFEST
from fieldfilter._pool.pool import Pool
from fieldfilter_training._job.job import Settings
from fieldfilter_training._job.networks import Networks, sheets_of
from fieldfilter_training._job.split import Split, as_samples, split_writers
from fieldfilter_training._job.train import train
from fieldfilter_training._networks import specs
from fieldfilter_training._networks.fit import TrainingSpec, fit
from fieldfilter_training._networks.readers import feeding, readers_loss
from fieldfilter_training._synthesis.material import Material, load_material, read_printed_numbers
from fieldfilter_training._synthesis.pages import write_pages
from fieldfilter_training._synthesis.sheets import Sheet
from fieldfilter_training._synthesis.writing import LineSynthesizer
from fieldfilter_training._workers import LocalWorkers

MODELS = Path(__file__).parents[1] / "models"
READER_STEPS, READER_RATE, COLUMNS = (
    (30_000, 1e-3, 49_152) if torch.cuda.is_available() else (10_000, 3e-4, 4608)
)
DETECTOR_STEPS, SEED = 7000, 1
SYNTHETIC_PAGES = 40
CORPORA = "csafe", "poilus"
WRITING = "pen/train.npz", "mnist_digits.npz", "swiss_digits.npz", "lectaurep/train/labels.csv"
PRINT = "receipts/labels.csv"
FONTS = """
    LiberationSans-Regular, LiberationSans-Bold, LiberationSans-Italic,
    LiberationSansNarrow-Regular, LiberationSansNarrow-Bold, LiberationSerif-Regular,
    LiberationSerif-Bold, LiberationSerif-Italic, LiberationSerif-BoldItalic,
    LiberationMono-Regular, LiberationMono-Bold, texgyreheros-regular, texgyreheros-bold,
    texgyretermes-regular, texgyretermes-bold, texgyrecursor-regular, texgyrecursor-bold,
    texgyrepagella-regular, texgyreschola-regular, texgyreschola-bold, texgyrebonum-regular,
    texgyreadventor-regular, Carlito-Regular, Caladea-Regular, EBGaramond12-Regular,
    Vollkorn-Regular, LinBiolinum_R, OpenSans-Regular, OpenSans-CondBold, Lato-Light,
    Roboto-Medium, OCRB, cmuntt, cmunrm, ComicNeue-Regular, ComicNeue-LightItalic, Humor-Sans,
    Courier Prime, Courier Prime Bold, OCRA, OCRABold, OCRACondensed, GNUTypewriter,
    DotGothic16-Regular
"""


def glyph_files(data: Path) -> list[Path]:
    folders = Path("/usr/share/fonts"), Path("/usr/share/texmf/fonts")
    installed = {path.stem: path for own in folders for path in sorted(own.rglob("*.[ot]tf"))}
    fonts = [name.strip() for name in FONTS.split(",")]
    if missing := [name for name in fonts if name not in installed]:
        sys.exit(f"fonts not installed: {', '.join(missing)}; see models/README.md")
    return [*(data / name for name in WRITING), *(installed[name] for name in fonts)]


def folders(data: Path, part: str) -> list[Path]:
    return [data / corpus / part for corpus in CORPORA]


def split_of(data: Path) -> Split:
    training, validation = (as_samples(read_coco(folders(data, p))) for p in ("train", "val"))
    return split_writers(training, validation, [], [], [])


def material_of(data: Path) -> Material:
    material = load_material(glyph_files(data))
    material.printed_numbers += read_printed_numbers(data / PRINT, lambda one: not held_out(one))
    return material


def held_out(receipt: str) -> bool:
    """A tenth of the receipts stay unseen, to fit the confidence on."""
    return int(receipt) % 10 == 0


def real_sheets(data: Path, start: Path) -> list[Sheet]:
    return sheets_of(split_of(data).training, Pool.load(start), LocalWorkers(2), progress)


def progress(stage: str, total: int) -> Callable[[int], None]:
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        before, done = done, done + steps
        if 50 * done // total > 50 * before // total and (total > 1000 or done == total):
            print(f"{time.strftime('%X')} {stage}: {done} of {total}", flush=True)

    return advance


def provenance(data: Path, composed: specs.TrainingData, started_from: str) -> dict[str, Any]:
    fonts = [path.name for path in glyph_files(data)[len(WRITING) :]]
    return {
        "command": "training/shipped_pool.py", "steps": composed.steps, "seed": composed.seed,
        "pages": len(composed.sheets), "glyphs": [*WRITING, PRINT, *fonts],
        "started_from": started_from,
    }  # fmt: skip


def new_detector(data: Path, work: Path, composed: specs.TrainingData, start: Pool) -> Detector:
    spec = specs.detector_spec(composed, start.detector)
    fit(spec, work / "detector.pt", progress("detector", spec.steps))
    samples = (*split_of(data).training, *as_samples(read_coco([work / "synthetic" / "train"])))
    made = provenance(data, composed, start.detector.entry.sha256)
    return specs.as_detector(spec, sorted(sample.digest for sample in samples), made)


def with_filters(data: Path, work: Path, composed: specs.TrainingData, start: Pool) -> Pool:
    """A new detector and its members, which owe nothing to the readers."""
    if not (done := work / "members").exists():
        # The real pages have no forms, print or long numbers, so synthetic ones join them.
        write_pages(work / "synthetic" / "train", composed.synthesizer, SYNTHETIC_PAGES, "train")
        networks = Networks(new_detector(data, work, composed, start), start.recognizer)
        settings = Settings(
            data=[*folders(data, "train"), work / "synthetic" / "train"], out=work / "pool",
            validation=folders(data, "val"),
            methods=["nsga2", "level-set"], min_tpr=0.97, population=24, generations=10, seed=0,
            pool=start.path, jobs=2, resume=True,
        )  # fmt: skip
        Path(train(settings, progress, networks)["path"]).rename(done)
    return Pool.load(done)


def put_with_readers(data: Path, work: Path, composed: specs.TrainingData, pool: Pool) -> None:
    """Train the readers of `pool` further, and let it replace the pool in models/."""
    zones = specs.zone_reader_spec(composed, pool.zone_reader)
    lines = specs.recognizer_spec(composed, pool.recognizer)
    networks = torch.nn.ModuleList([zones.network, lines.network])
    with feeding(composed.sheets, composed.synthesizer, COLUMNS, composed.seed) as batches:
        both = TrainingSpec(networks, batches, readers_loss, composed.steps, READER_RATE)
        fit(both, work / "readers.pt", progress("readers", both.steps))
    old = pool.manifest
    entry, model = specs.as_zone_reader(zones, provenance(data, composed, old.zone_reader.sha256))
    recognizer = specs.as_recognizer(lines, provenance(data, composed, old.recognizer.sha256))
    models = pool.models | {entry.file: model, recognizer.entry.file: recognizer.session.model}
    manifest = replace(old, recognizer=recognizer.entry, zone_reader=entry)
    for path in MODELS.glob("*.onnx"):
        path.unlink()
    for file in manifest.files:
        (MODELS / file.file).write_bytes(models[file.file])
    (MODELS / MANIFEST).write_bytes(manifest.to_json())


def main(data: Path, work: Path, start: Path, filters: bool) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    pool, kept = Pool.load(start), Memory(work / "cache", verbose=0).cache
    sheets = kept(real_sheets)(data, start)
    synthesizer = LineSynthesizer(kept(material_of)(data), [sheet.hand for sheet in sheets])
    composed = specs.TrainingData(sheets, synthesizer, READER_STEPS, SEED)
    if filters:
        pool = with_filters(data, work, composed._replace(steps=DETECTOR_STEPS), pool)
    put_with_readers(data, work, composed, pool)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--start", type=Path, default=MODELS, help="the pool to go on from")
    parser.add_argument("--filters", action="store_true", help="also the detector and the members")
    main(**vars(parser.parse_args()))
