"""Train the shipped pool, and put it in models/.

    python training/shipped_pool.py DATA WORK

DATA holds csafe/, poilus/ and swiss_digits.npz. WORK keeps the checkpoint: run the command again
to resume. It needs the `network` extra, and the fonts that models/README.md lists.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from fieldfilter._cli import main as fieldfilter
from fieldfilter._pool.versions import current_folder

HELD_OUT_WRITERS = "0018", "0019", "0020", "0021"  # their digits compose the benchmark's fields
FONTS = """
    BecauseWeBuild-Regular BecauseWeConnect-Regular BecauseWeCreate-Regular
    BecauseWeOrganize-Regular Breip Carlito-Regular ComicNeue-LightItalic ComicNeue-Regular
    DancingScript-Regular Ecolier-court Havana-Regular Humor-Sans KaushanScript-Regular
    KleeOne-Regular Kristi LiberationMono-Regular LiberationSans-Bold LiberationSans-Regular
    LiberationSerif-Regular NanumBarunpenR NanumBrush NanumPen Rufscript010 TomsonTalks YOzRSF
    YOzRSXM YOzRS_i YuseiMagic-Regular dkg kiloji_p setofont
""".split()  # noqa: SIM905


def main(data: Path, work: Path) -> int:
    installed = {path.stem: path for path in sorted(Path("/usr/share/fonts").rglob("*.[ot]tf"))}
    if missing := [name for name in FONTS if name not in installed]:
        sys.exit(f"fonts not installed: {', '.join(missing)}; see models/README.md")
    work.mkdir(parents=True, exist_ok=True)
    digits = work / "swiss_digits.npz"
    with np.load(data / "swiss_digits.npz") as every:
        kept = ~np.isin(every["writers"], HELD_OUT_WRITERS)
        np.savez(digits, **{name: every[name][kept] for name in every})

    corpora = data / "csafe", data / "poilus"
    status = fieldfilter(
        [
            "train",
            *(str(corpus / "train") for corpus in corpora),
            *(f"--validation={corpus / 'val'}" for corpus in corpora),
            *(f"--glyphs={path}" for path in (digits, *map(installed.get, FONTS))),
            *("--network=new", "--method=nsga2", "--method=level-set", "--resume"),
            "--generations=25",
            f"--out={work / 'pool'}",
        ]
    )
    if status == 0:
        models = Path(__file__).parents[1] / "models"
        for old in models.glob("*.onnx"):
            old.unlink()
        shutil.copytree(current_folder(work / "pool"), models, dirs_exist_ok=True)
    return status


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
