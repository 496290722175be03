"""The one error type that callers catch, and its private refinements."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class FieldFilterError(Exception):
    """Something that fieldfilter was given cannot be used. The message has the cause."""


class UsageError(FieldFilterError):
    """The request is wrong, whatever the files hold."""


def describe(error: BaseException) -> str:
    """The cause of any exception, in one line that is fit for a user."""
    if isinstance(error, FieldFilterError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message about an unknown name."""
    names = list(known)
    nearest = get_close_matches(word, names, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else f"; known: {', '.join(names)}"


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into the command that cures it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("fieldfilter"):
            raise  # no extra would cure it
        raise UsageError(
            f"{purpose} needs the `{extra}` extra ({error}): in fieldfilter's folder, run "
            f"pip install '.[{extra}]'"
        ) from error
