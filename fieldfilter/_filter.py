"""The filter that users embed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from fieldfilter._documents.document import Document
from fieldfilter._io.pages.read import PageLike, as_page
from fieldfilter._live.active import Active, OnSwap
from fieldfilter._live.controller import Controller
from fieldfilter._live.feedback import KeyedValues, PagesLike, feedback_of
from fieldfilter._pool.pool import PoolPath
from fieldfilter._types import Field, FilterResult, UserPipeline


class FieldFilter:
    """Rejects the ink that is plainly not a digit. Make one with `load` or `from_config`.

    One instance can serve many threads, and can be forked or pickled.

    >>> result = FieldFilter.load().filter("letter.png")  # doctest: +SKIP
    >>> [region.image for region in result.regions]  # doctest: +SKIP
    """

    def __init__(self, _controller: Controller) -> None:
        self._controller = _controller

    @classmethod
    def load(cls, pool: PoolPath = None, member: str | None = None, *, threads: int = 1) -> Self:
        """A pool's member: by default, the shipped pool's cautious one.

        `threads` is how many onnxruntime may use for one page.
        """
        return cls(Controller.fixed(Active.load(pool, member, threads)))

    @classmethod
    def from_config(
        cls,
        path: str | os.PathLike[str],
        watch: bool = False,
        *,
        pipeline: UserPipeline | None = None,
        on_swap: OnSwap | None = None,
        threads: int = 1,
    ) -> Self:
        """The member and the fields that a TOML file asks for.

        With `watch`, it follows the file, its pool, its lists and its forms. `pipeline` gets the
        fields for `read`, for `extract` and for rating the members; an `Extractor` keeps its
        reader, and takes the file's `[fields]` and `[forms]` if there are any. `on_swap` gets a
        dict for each swap.
        """
        return cls(Controller.from_config(Path(path), watch, pipeline, on_swap, threads))

    def filter(self, page: PageLike) -> FilterResult:
        """Score one page: a `Page`, an array, a PIL image, or a file of one page."""
        return self._controller.active.filter(as_page(page))

    def extract(self, page: PageLike) -> list[Field]:
        """One page's fields, by one version of the member, the rules and the thresholds.

        Without a config that names any, these are the built-in fields.
        """
        active = self._controller.active
        fields = active.extract(as_page(page))
        self._controller.count(active, fields)
        return fields

    def read(self, source: PageLike) -> Iterator[Document]:
        """The documents in a path, bytes or a binary file, each as soon as its last page is read.

        The whole source is read by what is active at the call. A page that cannot be read sends
        its document to review; if none can, iterating raises FieldFilterError.

        >>> [d.needs_review for d in FieldFilter.load().read("letter.pdf")]  # doctest: +SKIP
        [False]
        """
        return self._controller.active.read(source, self._controller.count)

    @property
    def active(self) -> str:
        """The id of the member in use."""
        return self._controller.active.member

    def activate(self, member: str) -> None:
        """Swap to another member of the pool. This holds until the config file next changes."""
        self._controller.activate(member)

    def feedback(self, page: PagesLike, truth: KeyedValues) -> None:
        """Hand over what an operator keyed, as in `{"zip": ["76801"], "phone": []}`.

        `page` is a page or its result, a list of them, or a file of any number of pages. Under a
        `metric` or `max_error` policy it is rated in the background, and may lead to a swap. Only
        the fields named are rated. Whatever is ignored is logged, and shown in `status()`.
        """
        self._controller.feedback(feedback_of(page, truth))

    def status(self) -> dict[str, Any]:
        """What serves and why, how much it accepts and errs, and the last fault; fit for JSON."""
        return self._controller.status()

    def close(self) -> None:
        """End the background threads, within a few seconds. What is active can still serve."""
        self._controller.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
