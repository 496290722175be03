"""Train the last release's networks further, and put a new pool in models/.

    python training/shipped_pool.py DATA WORK

DATA holds the corpora of models/README.md, which also lists the fonts. WORK keeps the checkpoints:
run the command again to resume. It needs the `network` and `ocr` extras.
"""

import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import torch
from joblib import Memory
from msgspec.structs import replace

from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import MANIFEST
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter_training._job.networks import Networks, sheets_of
from fieldfilter_training._job.job import Settings
from fieldfilter_training._job.split import Split, as_samples, split_writers
from fieldfilter_training._job.train import train
from fieldfilter_training._networks import specs
from fieldfilter_training._networks.fit import fit
from fieldfilter_training._networks.losses import detector_loss, recognizer_loss
from fieldfilter_training._networks.teachers import Teacher
from fieldfilter_training._synthesis.material import Material, load_material, read_printed_numbers
from fieldfilter_training._synthesis.pages import write_pages
from fieldfilter_training._synthesis.sheets import Sheet
from fieldfilter_training._synthesis.writing import LineSynthesizer
from fieldfilter_training._workers import LocalWorkers
from shipped_confidence import shipped_confidence


class Run(NamedTuple):
    steps: int
    rate: float
    share: float = 1  # of the final weights; what the runs leave goes to those they started from


MODELS = Path(__file__).parents[1] / "models"
FIRST_RELEASE, START = MODELS / "1.0", MODELS / "2.0"
RUNS = {"detector": [Run(7000, 5e-4)], "recognizer": [Run(26000, 9e-4, 0.3), Run(4500, 2e-4, 0.45)]}
SEED = 1
CLOSER = 1.25  # the zoom at which the starting detector teaches a second time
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
    samples = (as_samples(read_coco(folders(data, part))) for part in ("train", "val"))
    return split_writers(*samples, [], [], [])


def material_of(data: Path) -> Material:
    material = load_material(glyph_files(data))
    material.printed_numbers += read_printed_numbers(data / PRINT, lambda one: not held_out(one))
    return material


def held_out(receipt: str) -> bool:
    """A tenth of the receipts stay unseen, to fit the confidence on."""
    return int(receipt) % 10 == 0


def real_sheets(data: Path) -> list[Sheet]:
    return sheets_of(split_of(data).training, Pool.load(START), LocalWorkers(2), progress)


def progress(stage: str, total: int) -> Callable[[int], None]:
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        before, done = done, done + steps
        if 50 * done // total > 50 * before // total and (total > 1000 or done == total):
            print(f"{time.strftime('%X')} {stage}: {done} of {total}", flush=True)

    return advance


def provenance(name: str, data: Path, pages: int) -> dict[str, object]:
    fonts = [path.name for path in glyph_files(data)[len(WRITING) :]]
    return {
        "command": "training/shipped_pool.py", "runs": [run._asdict() for run in RUNS[name]],
        "seed": SEED, "pages": pages, "glyphs": [*WRITING, PRINT, *fonts],
        "started_from": getattr(Pool.load(START).manifest, name).sha256,
    }  # fmt: skip


def new_detector(data: Path, work: Path, composed: specs.TrainingData) -> Detector:
    start, first = Pool.load(START).detector, Pool.load(FIRST_RELEASE).detector
    teachers = [Teacher(start), Teacher(start, CLOSER), Teacher(first)]
    (run,) = RUNS["detector"]
    spec = specs.detector_spec(composed._replace(steps=run.steps), start)
    spec = spec._replace(loss=partial(detector_loss, teachers=teachers), rate=run.rate)
    fit(spec, work / "detector.pt", progress("detector", spec.steps))
    samples = (*split_of(data).training, *as_samples(read_coco([work / "synthetic" / "train"])))
    taught = [{"sha256": one.detector.entry.sha256, "zoom": one.zoom} for one in teachers]
    made = provenance("detector", data, len(composed.sheets)) | {"teachers": taught}
    return specs.as_detector(spec, sorted(sample.digest for sample in samples), made)


def new_recognizer(data: Path, work: Path, composed: specs.TrainingData) -> Recognizer:
    """A mean of weights reads real paper better than any one of them (Wortsman et al. 2022)."""
    start, runs = Pool.load(START).recognizer, RUNS["recognizer"]
    mean = specs.recognizer_spec(composed._replace(steps=runs[-1].steps), start)
    weights = mean.network.state_dict()
    before = {name: own.clone() for name, own in weights.items() if own.is_floating_point()}
    for number, run in enumerate(runs):
        spec = specs.recognizer_spec(composed._replace(steps=run.steps), start)
        spec = spec._replace(loss=recognizer_loss, rate=run.rate)
        fit(spec, work / f"recognizer-{number}.pt", progress("recognizer", run.steps))
        trained = spec.network.state_dict()
        for name, own in before.items():
            weights[name] += run.share * (trained[name].cpu() - own)
    return specs.as_recognizer(mean, provenance("recognizer", data, len(composed.sheets)))


def with_members(data: Path, work: Path, composed: specs.TrainingData) -> Pool:
    """The new detector and its members, which owe nothing to the recognizer."""
    if not (done := work / "members").exists():
        # The real pages have no forms, print or long numbers, so synthetic ones join them.
        write_pages(work / "synthetic" / "train", composed.synthesizer, SYNTHETIC_PAGES, "train")
        networks = Networks(new_detector(data, work, composed), Pool.load(START).recognizer)
        settings = Settings(
            data=[*folders(data, "train"), work / "synthetic" / "train"], out=work / "pool",
            validation=folders(data, "val"), check=None,
            methods=["nsga2", "level-set"], min_tpr=0.97, population=24, generations=10, seed=0,
            pool=START, network="keep", steps=None, glyphs=[], jobs=2, scheduler=None,
            resume=True,
        )  # fmt: skip
        Path(train(settings, progress, networks)["path"]).rename(done)
    return Pool.load(done)


def put(pool: Pool, recognizer: Recognizer, folder: Path) -> Pool:
    """Replace the pool in `folder`, and leave those of earlier releases below it."""
    for old in folder.glob("*.onnx"):
        old.unlink()
    shutil.copytree(pool.path, folder, dirs_exist_ok=True)
    (folder / recognizer.entry.file).write_bytes(recognizer.session.model)
    (folder / MANIFEST).write_bytes(replace(pool.manifest, recognizer=recognizer.entry).to_json())
    return Pool.load(folder)


def main(data: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    kept = Memory(work / "cache", verbose=0).cache
    sheets = kept(real_sheets)(data)
    synthesizer = LineSynthesizer(kept(material_of)(data), [sheet.hand for sheet in sheets])
    composed = specs.TrainingData(sheets, synthesizer, 0, SEED)
    pool = put(with_members(data, work, composed), new_recognizer(data, work, composed), MODELS)
    confidence = shipped_confidence(pool, data, work / "confidence")
    (MODELS / MANIFEST).write_bytes(replace(pool.manifest, confidence=confidence).to_json())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
