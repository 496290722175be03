"""The commands `label`, `train` and `rollback`. Only these import training, and only when run."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

from fieldfilter._cli.overrides import labelling_config
from fieldfilter._cli.terminal import (
    DONE,
    FAILED,
    NOT_PUBLISHED,
    NamedCallable,
    complain,
    progress_bars,
    usable_cpus,
)
from fieldfilter._errors import UsageError, needs_extra
from fieldfilter._pool.manifest import METHODS
from fieldfilter._pool.pool import Pool, roll_back
from fieldfilter._pool.versions import learning_config, undo_learning


def run_label(options: Namespace) -> int:
    with needs_extra("train", "`label`"):
        from fieldfilter_training._autolabel.folder import UNPLACED
        from fieldfilter_training._autolabel.job import label

    reader = NamedCallable(options.reader) if options.reader else None
    config = labelling_config(options)
    pool, jobs = Pool.load(config.pool), options.jobs or usable_cpus()
    with progress_bars() as progress, redirect_stdout(sys.stderr):
        done = label(
            options.paths, options.truth, options.out, pool, reader, jobs, progress,
            config.fields, config.forms,
        )  # fmt: skip
    for error in done.errors:
        complain(error)
    print(f"Placed {done.placed} of {done.keyed} keyed values, on {done.pages} pages.")
    if done.placed < done.keyed:
        print(f"{done.keyed - done.placed} could not be placed: see {options.out / UNPLACED}.")
    return FAILED if done.errors else DONE


def run_train(options: Namespace) -> int:
    if options.network == "keep" and (options.steps or options.glyphs):
        raise UsageError("--steps and --glyphs need --network tune or --network new")
    with needs_extra("train", "`train`"):
        from fieldfilter_training._job.job import Settings
        from fieldfilter_training._job.train import train

    given: dict[str, Any] = vars(options) | {
        "methods": [method for method in METHODS if method in (options.method or METHODS[:1])],
        "jobs": options.jobs or usable_cpus(),
    }
    with progress_bars() as progress:
        summary = train(
            Settings(**{field.name: given[field.name] for field in fields(Settings)}), progress
        )
    what = f"pool {summary['pool']}, with {summary['members']} members"
    if summary["status"] != "published":
        print(f"Not published: {what}, is left at {summary['path']}, because {summary['reason']}.")
        return NOT_PUBLISHED
    print(f"Published {what}, in {options.out}: {summary['reason']}.")
    return DONE


def run_rollback(options: Namespace) -> int:
    if config := learning_config(options.folder):
        undone = undo_learning(config)
        print(f"{config} is as it was before the last `learn`. {undone} has what that wrote.")
        return DONE
    pool = roll_back(options.folder)
    print(f"{options.folder} now serves pool {pool.fingerprint} ({pool.path.name}).")
    return DONE
