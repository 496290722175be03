"""The config's [select]: which member is wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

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

    @classmethod
    def parse(cls, options: Mapping[str, Any], default_metric: bool = False) -> "Policy":
        """A checked policy. With `default_metric`, options that name none mean F1."""
        given = {key: value for key, value in options.items() if value is not None}
        for key, value in given.items():
            _check_option(key, value)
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


POLICY_KEYS = [field.name for field in fields(Policy)]


def _check_option(key: str, value: Any) -> None:
    if key not in POLICY_KEYS:
        raise UsageError(f"unknown key {key!r}{suggestion(key, POLICY_KEYS)}")
    if key in ("member", "metric"):
        if not isinstance(value, str):
            raise UsageError(f"{key} must be text in quotes, not {value!r}")
        if key == "metric" and value not in METRICS:
            raise UsageError(f"unknown metric {value!r}{suggestion(value.lower(), METRICS)}")
    elif isinstance(value, bool) or not isinstance(value, int | float | np.number):
        raise UsageError(f"{key} must be a number, not {value!r}")
    elif key == "max_error":
        if not 0 < value < 1:
            raise UsageError(f"{key} must be above 0 and below 1 (0.01 for 1%), not {value}")
    elif key.startswith("min_"):
        if not 0 <= value <= 1:
            raise UsageError(f"{key} must be from 0 to 1 (0.99, not 99), not {value}")
    elif not 0 < value < (limit := 1 if key == "digit_prior" else 1e12):
        raise UsageError(f"{key} must be above 0 and below {limit:g}, not {value}")
