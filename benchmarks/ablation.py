"""What each part is worth on copiste/val: the same measure, with one part taken out.

    python benchmarks/ablation.py reading
    python benchmarks/ablation.py network GLYPH_FILE...

`network` makes short runs on csafe and poilus, and ranks components by the logit alone.
"""

import json
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from common import DATA, FOUR_DIGITS, header, row, score
from fieldfilter import Extractor, FieldFilter, Reading
from fieldfilter._datasets.coco import read_coco
from fieldfilter._fields import closer, rapid
from fieldfilter._pages.read import page_at
from fieldfilter._pool import detector as features
from fieldfilter._pool.detector import LOGIT, describe_layout
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.session import Session
from fieldfilter._regions import crops as pixels
from fieldfilter_training._labelling import OUTLIER, label_components
from fieldfilter_training._network import canvas, crops, losses, sheets
from fieldfilter_training._network.fit import Course, fit_networks
from fieldfilter_training._network.glyphs import load_glyphs
from fieldfilter_training._network.model import FEATURES

VAL = DATA / "copiste" / "val"
STEPS = 2500


def reading():
    def unfused(_, characters):
        return Reading("".join(character.text for character in characters), 1, characters)

    def best_guess(region, characters, fuse=rapid.fuse):
        return Reading(fuse(region, characters).text, 1)

    def counted(regions, recognise=rapid.recognise):
        widths.extend(region.image.shape[1] / len(region.image) for region in regions)
        return recognise(regions)

    runs = {
        "Nothing": nullcontext(),
        "The speller's reading": patch.multiple(rapid, fuse=unfused, beyond_doubt=lambda _: None),
        "Sparing the recogniser what is sure": patch.object(rapid, "beyond_doubt", lambda _: None),
        "Spelling at three slants": patch.object(pixels, "_SLANTS", (0,)),
        "Mending regions": patch.object(closer, "_MOST_ROUNDS", 0),
        "Screening regions": patch.multiple(closer, _WORTH_A_LOOK=0, _WORTH_READING=0),
        "Framing digits that touch another line": patch.object(features, "_TWO_LINES", np.inf),
        "Decoding under the syntax": patch.object(rapid, "fuse", best_guess),
    }
    digits, extractor, read = FieldFilter.load(), Extractor([FOUR_DIGITS]), {}
    header("Taken out", "Recall", "Precision", "F1", "Width read")
    for name, change in runs.items():
        widths, lines = [], ""
        with change, patch.object(rapid, "recognise", counted):
            for scan in sorted(VAL.glob("*.jpg")):
                found = [{"value": f.value, "box": f.box} for f in extractor(digits.filter(scan))]
                lines += json.dumps({"image": scan.name, "fields": found}) + "\n"
        read[name], figures = sum(widths), score("fields", VAL, lines)
        share = f"{read[name] / read['Nothing']:.2f}"
        row(name, figures["recall"], figures["precision"], figures["f1"], share)


def described(*folders):
    pool = Pool.load()
    for page in read_coco(folders):
        yield pool.describe(page_at(page.path, 0)), page.numbers


def network(*paths):
    def make_sheets():
        corpora = (DATA / corpus / "train" for corpus in ("csafe", "poilus"))
        return [sheets.make_sheet(*page) for page in described(*corpora)]

    pages = [(page.layout, numbers) for page, numbers in described(VAL)]
    labels = np.concatenate([label_components(*page).numbers for page in pages])
    glyphs = load_glyphs(map(Path, paths))
    runs = {
        "Nothing": nullcontext(),
        "Composed phrases": patch.object(crops, "_MOST_WITH_A_PHRASE", 0),
        "The head that names digits": patch.object(losses, "_NAME_WEIGHT", 0),
        "More turns for misjudged ink": patch.multiple(sheets, _HARD_OUTLIER=0, _HARD_DIGIT=0),
        "Ruled lines and pen changes": patch.multiple(
            canvas, _rule=lambda _, image: image, _change_pen=lambda _, image, __: image
        ),
    }
    header("Taken out", *(f"FPR at TPR {percent}%" for percent in (90, 95, 97)))
    for name, change in runs.items():
        with change, tempfile.TemporaryDirectory() as folder:
            batch = crops.Crops(make_sheets(), glyphs, 0).batch
            course = Course(FEATURES, batch, losses.feature_loss, None)
            (model,) = fit_networks([course], STEPS, 0, Path(folder, "state"), lambda _: None)
        session = Session(model)
        logits = np.concatenate(
            [describe_layout(layout, session)[0].features[:, LOGIT] for layout, _ in pages]
        )
        cuts = np.quantile(logits[labels >= 0], [0.1, 0.05, 0.03], method="lower")
        row(name, *((logits[labels == OUTLIER] >= cut).mean() for cut in cuts))


if __name__ == "__main__":
    if sys.argv[1:2] not in (["reading"], ["network"]):
        sys.exit(__doc__)
    {"reading": reading, "network": network}[sys.argv[1]](*sys.argv[2:])
