"""What each part of the network's recipe is worth: short runs, each with one part taken out.

    python benchmarks/ablation.py GLYPH_FILE...

Trains on csafe and poilus, and ranks the components of copiste/val by the network's logit alone.
"""

import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from common import DATA, header, row
from fieldfilter._pages.read import page_at
from fieldfilter._pool.session import Session
from fieldfilter._selection.coco import read_coco
from fieldfilter._vision.features import LOGIT, describe_layout
from fieldfilter._vision.layout import segment
from fieldfilter_training._labelling import OUTLIER, label_components
from fieldfilter_training._network import crops, fit
from fieldfilter_training._network.glyphs import Glyphs, load_glyphs
from fieldfilter_training._network.sheets import make_sheet

STEPS = 2500


def layouts(*folders):
    for page in read_coco(DATA / folder for folder in folders):
        yield segment(page_at(page.path, 0)), page.numbers


def main(paths):
    sheets = [make_sheet(*page) for page in layouts("csafe/train", "poilus/train")]
    pages = list(layouts("copiste/val"))
    labels = np.concatenate([label_components(*page).numbers for page in pages])
    glyphs = load_glyphs(paths)
    runs = {
        "Nothing": (glyphs, nullcontext()),
        "Composed phrases": (glyphs, patch.object(crops, "_WITH_A_PHRASE", 0)),
        "Fonts beyond matplotlib's": (Glyphs(glyphs.hands, load_glyphs([]).fonts), nullcontext()),
        "The head that names digits": (glyphs, patch.object(fit, "_NAME_WEIGHT", 0)),
        "Ruled lines, pen changes and wear": (
            glyphs,
            patch.multiple(
                crops,
                _rule=lambda random, image: image,
                _change_pen=lambda random, image, _: image,
                _wear=lambda random, image, *_: image,
            ),
        ),
    }
    header("Taken out", *(f"FPR at TPR {percent}%" for percent in (90, 95, 97)))
    for name, (own, change) in runs.items():
        with change, tempfile.TemporaryDirectory() as folder:
            batches = crops.Crops(sheets, own, 0)
            model = fit.fit_network(batches, None, STEPS, 0, Path(folder, "state"), lambda _: None)
        network = Session(model)
        logits = np.concatenate([describe_layout(page, network)[0][:, LOGIT] for page, _ in pages])
        cuts = np.quantile(logits[labels >= 0], [0.1, 0.05, 0.03], method="lower")
        row(name, *((logits[labels == OUTLIER] >= cut).mean() for cut in cuts))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
