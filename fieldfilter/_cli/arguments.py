"""Every command's flags."""

import argparse
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fieldfilter._cli import batch, learn, select, show, training
from fieldfilter._config.policy import METRICS
from fieldfilter._pool.manifest import METHODS

_ABOUT = (
    "Read postcodes, phones, dates, amounts, codes and ticked boxes from handwritten forms and "
    "letters, and say which documents need no person. Start with `extract`."
)


def _ranged(kind: Any, low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}, not {text}")
        return kind(text)

    parse.__name__ = kind.__name__
    return parse


def _split(text: str) -> str | int:
    return int(text) if text.isdecimal() else text.lower()


def build_parser() -> argparse.ArgumentParser:
    # Without abbreviations, a flag added later cannot break a user's script.
    parser = argparse.ArgumentParser("fieldfilter", description=_ABOUT, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version("fieldfilter"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Any], int], about: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    _extract(command("extract", batch.run_extract, "read scans, and say which need review"))
    _learn(command("learn", learn.run, "learn forms and handwriting from values that people keyed"))
    _select(command("select", select.run, "measure errors on keyed values, and set thresholds"))
    _show(command("show", show.run, "check a config, or list the filters in a pool of models"))
    _batch(command("filter", batch.run_filter, "find the digits in scans, without reading them"))
    _label(command("label", training.run_label, "make training data from keyed values"))
    _train(command("train", training.run_train, "train a pool, and publish it if it is no worse"))
    rollback = command("rollback", training.run_rollback, "undo the last `learn` or `train`")
    rollback.add_argument("folder", type=Path, metavar="PATH", help="`train`'s folder, or a config")
    return parser


def _pool(parser: argparse.ArgumentParser, about: str = "the pool") -> None:
    parser.add_argument(
        "--pool", type=Path, metavar="DIR", help=f"{about} (default: the shipped one)"
    )


def _jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=_ranged(int, 0, 1024), default=0, metavar="N",
        help="workers (default, or 0: one per usable CPU)",
    )  # fmt: skip


def _batch(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a scan, or a folder of scans")
    _pool(parser, "the pool, in place of the config's")
    add("--member", metavar="ID", help="the member (default: the pool's cautious one)")
    add("--config", type=Path, metavar="FILE",
        help="take the pool, member, fields and forms from this TOML file")  # fmt: skip
    add("--jsonl", action="store_true", help="print one JSON object per page")
    _jobs(parser)
    add("--overlay", type=Path, metavar="DIR", help="draw the decisions on each page")
    add("--crops", type=Path, metavar="DIR", help="save each region's image")
    return parser


def _reader(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reader", metavar="MODULE:NAME", help="your reader, in place of the built-in one"
    )


def _field(parser: argparse.ArgumentParser, otherwise: str = "those three") -> None:
    parser.add_argument(
        "--field", action="append", metavar="NAME[=PATTERN]",
        help="zip, phone, customer_code, or a name and a regular expression "
        f"(default: the config's fields, or else {otherwise})",
    )  # fmt: skip


def _reading(parser: argparse.ArgumentParser) -> None:
    _field(parser)
    _reader(parser)
    parser.add_argument(
        "--second-opinion", action="store_true", help="let RapidOCR read too (the `ocr` extra)"
    )


def _extract(parser: argparse.ArgumentParser) -> None:
    add = _batch(parser).add_argument
    _reading(parser)
    add("--min-confidence", type=_ranged(float, 0, 1), metavar="P",
        help="accept only values this sure (default: the config's, or else 0.9)")  # fmt: skip
    add("--split", type=_split, metavar="blank|type|N",
        help="cut a file at blank pages, at each type's first page, or every N pages")  # fmt: skip
    add("--audit", type=float, metavar="P",
        help="send this share of the documents that pass to review too")  # fmt: skip
    add("--table", type=Path, metavar="FILE",
        help="write a row per document, for review, as .xlsx, .csv or .jsonl")  # fmt: skip


def _select(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="*", metavar="DATA", help="COCO-labelled scans, or any scans with --truth")
    add("--truth", type=Path, metavar="TABLE", help="the values that were keyed for the scans")
    add("--config", type=Path, metavar="FILE",
        help="a TOML file for the pool, fields, pages and policy")  # fmt: skip
    _pool(parser, "the pool, unless a config names one")
    _reading(parser)
    add("--pipeline", metavar="MODULE:NAME", help="your callable from a filter result to fields")
    add("--no-filter", action="store_true", help="add a row that accepts every component")
    add("--misses", type=Path, metavar="DIR", help="draw each field that the chosen member misses")
    add("--write", type=Path, metavar="CONFIG",
        help="set the chosen member and thresholds in this TOML file")  # fmt: skip
    add("--html", type=Path, metavar="FILE", help="write the pool's report, with these results")
    add("--json", action="store_true", help="print the results as JSON")
    add = parser.add_argument_group("policy (one kind; by default the best F1)").add_argument
    add("--max-error", type=float, metavar="P",
        help="accept the most on DATA with this share wrong, such as 0.01")  # fmt: skip
    add("--metric", choices=METRICS, help="the best in context, on DATA")
    add("--beta", type=float, help="for fbeta: how many times more recall counts than precision")
    add("--min-recall", type=float, metavar="R", help="a floor beside the metric")
    add("--min-precision", type=float, metavar="P", help="a floor beside the metric")
    add("--min-tpr", type=float, metavar="T", help="the lowest FPR with at least this TPR")
    add("--cost-miss", type=float, metavar="C", help="the cost of a rejected digit")
    add("--cost-false-accept", type=float, metavar="C", help="the cost of an accepted outlier")
    add("--digit-prior", type=float, metavar="P", help="the share of digits (default: the pool's)")


def _learn(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a scan, or a folder of scans")
    add("--truth", type=Path, required=True, metavar="FILE",
        help="the values that were keyed, or a corrected review table")  # fmt: skip
    add("--config", type=Path, required=True, metavar="FILE",
        help="the TOML file to improve, or to make")  # fmt: skip
    add("--max-error", type=float, metavar="P",
        help="set thresholds for this share of wrong values, such as 0.01")  # fmt: skip
    add("--html", type=Path, metavar="FILE", help="draw the forms, and show the worst errors")
    _jobs(parser)
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local workers")


def _label(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a scan, or a folder of scans")
    add("--truth", type=Path, required=True, metavar="TABLE", help="the values that were keyed")
    add("--out", type=Path, required=True, metavar="DIR", help="for the pages and their COCO file")
    add("--config", type=Path, metavar="FILE",
        help="take the pool, fields and forms from this TOML file")  # fmt: skip
    _pool(parser, "the pool that says where to look first, unless the config names one")
    _field(parser, "every column of the table")
    _reader(parser)
    _jobs(parser)


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, metavar="DATA", help="COCO-labelled scans")
    add("--out", type=Path, required=True, metavar="DIR", help="where versions are published")
    add("--validation", type=Path, action="append", default=[], metavar="DATA",
        help="pages for the search (default: a fifth of the writers)")  # fmt: skip
    add("--method", choices=METHODS, action="append", help="repeat it for both (default: nsga2)")
    add("--min-tpr", type=_ranged(float, 0, 1), default=0.97, metavar="T", help="default: 0.97")
    add("--population", type=_ranged(int, 2, 1000), default=40, metavar="N", help="default: 40")
    add("--generations", type=_ranged(int, 0, 10_000), default=12, metavar="N", help="default: 12")
    add("--seed", type=_ranged(int, 0, 2**32 - 1), default=0, metavar="N", help="default: 0")
    _pool(parser, "the pool that has the networks to start from")
    add("--network", choices=("keep", "tune", "new"), default="keep", help="default: keep")
    add("--steps", type=_ranged(int, 1, 10**7), metavar="N",
        help="to train the networks (default: by the pages)")  # fmt: skip
    add("--glyphs", type=Path, action="append", default=[], metavar="FILE",
        help="a font, or a file of digits or pen strokes, to compose lines from")  # fmt: skip
    add("--check", type=Path, metavar="DATA",
        help="pages on which a new pool must be no worse (default: fresh writers)")  # fmt: skip
    _jobs(parser)
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local workers")
    add("--resume", action="store_true", help="go on from the last checkpoint, if there is one")


def _show(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pool", nargs="?", type=Path, metavar="POOL", help="default: the shipped pool")
    add("--config", type=Path, metavar="FILE", help="say what this file would activate, and why")
    add("--json", action="store_true", help="print the pool as JSON")
    add("--html", type=Path, metavar="FILE", help="write a report that stands alone")
