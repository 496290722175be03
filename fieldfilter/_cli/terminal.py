"""What the commands share: exit statuses, progress, tables, and the user's own callables."""

import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from operator import attrgetter
from pathlib import Path
from typing import Any

import cv2

from fieldfilter._errors import UsageError, describe
from fieldfilter._types import Progress

DONE, FAILED, WRONG_USAGE, NOT_PUBLISHED = range(4)
ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def set_up_process() -> None:
    """Settings that a library must leave alone, and that a command may choose."""
    cv2.setNumThreads(1)  # --jobs decides how many cores are used
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for any file name, in any locale


class _Terminated(BaseException):
    """Its argument is the signal."""


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Let the block clean up, as after Ctrl-C, before SIGTERM or SIGHUP ends the process."""

    def unwind(number: int, _: object) -> None:
        for ending in ours:  # a closing terminal sends its signal twice
            signal.signal(ending, signal.SIG_IGN)
        raise _Terminated(number)

    in_main = threading.current_thread() is threading.main_thread()
    ours = [n for n in ENDING_SIGNALS if in_main and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in ours:
            signal.signal(number, unwind)
        yield
    except _Terminated as ending:
        (number,) = ending.args
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process survives its own signal
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def complain(message: str) -> None:
    print(f"fieldfilter: {message}", file=sys.stderr)


def usable_cpus() -> int:
    """The CPUs that this process may use, after its affinity and its container's quota."""
    import loky  # slow to load, and not needed with --jobs

    return int(loky.cpu_count())


@contextmanager
def progress_bars(wanted: bool = True, or_lines: bool = False) -> Iterator[Progress]:
    """Shows each stage on standard error, if that is a terminal; `or_lines` names it in a log."""

    def named(stage: str, total: int) -> Callable[[int], None]:
        if or_lines:
            complain(f"{stage} ({total})")
        return lambda steps: None

    if not (wanted and sys.stderr.isatty()):
        yield named
        return
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bars:

        def start(stage: str, total: int) -> Callable[[int], None]:
            task = bars.add_task(stage, total=total)
            return lambda steps: bars.advance(task, steps)

        yield start


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns that never wrap, so that an id can be copied or piped whole."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *cells in rows:
        rest = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *rest]).rstrip())


class NamedCallable:
    """The callable that MODULE:NAME names. It pickles as its name, and loads again."""

    def __init__(self, specification: str) -> None:
        self._specification = specification
        module, _, name = specification.partition(":")
        if not module or not name:
            raise UsageError(f"{specification!r}: write MODULE:NAME, such as my_ocr:read")
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            with redirect_stdout(sys.stderr):
                self.target = attrgetter(name)(importlib.import_module(module))
        except Exception as error:  # importing runs the user's code
            raise UsageError(f"cannot load {specification}: {describe(error)}") from error
        if not callable(self.target):
            raise UsageError(f"{specification} is not callable")

    def __call__(self, given: Any) -> Any:
        return self.target(given)

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedCallable, (self._specification,)
