"""The command line. Each command returns its exit status."""

import logging
import os
import sys
from collections.abc import Sequence

from fieldfilter._cli.arguments import build_parser
from fieldfilter._cli.terminal import FAILED, WRONG_USAGE, complain, set_up_process
from fieldfilter._errors import FieldFilterError, UsageError, describe

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(argv)
    set_up_process()
    logging.basicConfig(format="fieldfilter: %(message)s")
    try:
        status = options.run(options)
        sys.stdout.flush()
        return int(status)
    except FieldFilterError as error:
        complain(str(error))
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    except OSError as error:
        # Python would try to flush standard output again at exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        complain(f"{error.filename or 'standard output'}: {describe(error)}")
        return FAILED
