"""The config's [select]: which member is wanted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldfilter._config.schema import read_table
from fieldfilter._errors import UsageError, suggestion

METRICS = "f1", "fbeta", "recall", "precision"
_KINDS = {
    "member": ["member"],
    "min_tpr": ["min_tpr"],
    "costs": ["cost_miss", "cost_false_accept", "digit_prior"],
    "metric": ["metric", "beta", "min_recall", "min_precision"],
    "max_error": ["max_error"],
}


@dataclass(frozen=True)
class Policy:
    member: str | None = None
    min_tpr: float | None = None
    cost_miss: float | None = None
    cost_false_accept: float | None = None
    digit_prior: float | None = None
    metric: str | None = None
    beta: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    max_error: float | None = None

    @property
    def needs_pages(self) -> bool:
        return self.metric is not None or self.max_error is not None

    @property
    def chooses(self) -> bool:
        """False where a member is pinned, or the pool's default serves."""
        return self != Policy(self.member)

    @classmethod
    def parse(cls, options: Mapping[str, Any], default_metric: bool = False) -> "Policy":
        """A checked policy. With `default_metric`, options that name none mean F1."""
        plain = {k: v.item() if isinstance(v, np.number) else v for k, v in options.items()}
        given = read_table({k: v for k, v in plain.items() if v is not None}, "select")
        if (metric := given.get("metric", "f1")) not in METRICS:
            raise UsageError(f"unknown metric {metric!r}{suggestion(metric.lower(), METRICS)}")
        kinds = [kind for kind, keys in _KINDS.items() if given.keys() & keys]
        if default_metric and kinds in ([], ["metric"]):
            given.setdefault("metric", "fbeta" if "beta" in given else "f1")
        elif len(kinds) != 1:
            raise UsageError(
                "give exactly one policy: member, min_tpr, cost_miss with cost_false_accept, "
                f"metric, or max_error; found {', '.join(given) or 'none'}"
            )
        if kinds == ["costs"] and not given.keys() >= {"cost_miss", "cost_false_accept"}:
            raise UsageError("a cost policy needs both cost_miss and cost_false_accept")
        if kinds == ["metric"] and "metric" not in given:
            raise UsageError(f"{', '.join(given)} needs a metric: one of {', '.join(METRICS)}")
        if (given.get("metric") == "fbeta") != ("beta" in given):
            raise UsageError('beta and metric "fbeta" go together')
        return cls(**given)
