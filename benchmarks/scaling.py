"""Memory against the number of pages and files, and time against pixels, under a 2 GB cap."""

import resource
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from common import ROOT, cpu_seconds, header, measured, row
from fieldfilter import FieldFilter

CAP = 2 * 2**30


def run(path):
    return measured("filter", path, "--jobs", "1", "--jsonl")


def textures(letter, side):
    rows, columns = np.indices((side, side), np.float32)
    tone = 0.8 * np.sin(rows / 170) * np.cos(columns / 230)
    yield "writing", np.tile(letter, (side // 880 + 1, side // 1240 + 1))[:side, :side]
    yield "speckle", 255 * (np.random.default_rng(0).random((side, side), np.float32) > 0.3)
    yield "halftone", 255 * (np.sin(rows * 0.6) * np.sin(columns * 0.6) < tone)


def main(folder):
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    source = ROOT / "samples" / "letter-1.png"
    letter = Image.open(source)

    def many(kind, count):
        path = folder / f"{count}.{kind}"
        if kind == "files":
            path.mkdir()
            for index in range(count):
                (path / f"{index}.png").write_bytes(source.read_bytes())
        else:
            letter.save(path, save_all=True, append_images=[letter] * (count - 1))
        return path

    header("Input", "Peak MB", "Ten times as many", "Ratio")
    for kind, count in (("tif", 20), ("pdf", 20), ("files", 100)):
        few, more = (run(many(kind, n))[1] for n in (count, 10 * count))
        row(f"{count} {kind}", round(few), round(more), more / few)

    print()
    header("Page", "9 Mpx: seconds, MB", "36 Mpx: seconds, MB", "Time ratio, for 4× the pixels")
    digits, results = FieldFilter.load(), {}
    for side in (3000, 6000):
        for name, pixels in textures(np.asarray(letter), side):
            Image.fromarray(pixels.astype("u1")).save(folder / "page.tif")
            seconds = min(cpu_seconds(digits.filter, folder / "page.tif")[0] for _ in range(3))
            results.setdefault(name, []).append((seconds, run(folder / "page.tif")[1]))
    for name, runs in results.items():
        row(
            name, *(f"{seconds:.2f}, {peak:.0f}" for seconds, peak in runs), runs[1][0] / runs[0][0]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
