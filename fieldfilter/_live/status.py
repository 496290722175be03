"""What a filter tells of itself: its status, and each swap."""

import logging
from collections.abc import Callable
from typing import Any

from fieldfilter._evaluate.thresholds import TooFewDocuments
from fieldfilter._live.active import Active
from fieldfilter._live.window import Window

log = logging.getLogger("fieldfilter")

Swap = dict[str, Any]
OnSwap = Callable[[Swap], object]


def status_of(active: Active) -> dict[str, Any]:
    """The keys of `FieldFilter.status` that follow from what is active."""
    pipeline, served, window = active.pipeline, active.served.copy(), Window(active)
    rules, seen, obstacle = pipeline.reader.named, window.acceptance(), window.obstacle()
    figures = "accepted_share", "error_seen", "error_bound"
    return {
        "member": active.member,
        "pool": active.pool.fingerprint,
        "pool_path": str(active.pool.path),
        "reason": active.reason,
        "config": active.config.path and str(active.config.path),
        "max_error": active.config.policy.max_error,
        "accepted_share": served[True] / served.total() if served else None,
        "fields": {
            name: {
                "min_confidence": active.thresholds.get(name, active.default_threshold),
                "required": name in rules and rules[name].rule.required,
                "single": name in rules and rules[name].rule.single,
            }
            for name in (*rules, *active.thresholds)
        },
        "forms": [form.name for form in pipeline.forms],
        "types": [kind.name for kind in pipeline.settings.types],
        "documents": {"split": pipeline.settings.split, "audit": pipeline.settings.audit},
        "feedback": {
            "window": len(active.window),
            **{key: seen and getattr(seen, key) for key in figures},
            "waiting_for": str(obstacle) if isinstance(obstacle, TooFewDocuments) else None,
        },
    }


def swap_between(old: Active, new: Active) -> Swap | None:
    """None where both serve alike."""
    old_rules, new_rules = ((a.declared, a.checksums, a.pipeline.settings) for a in (old, new))
    old_point, new_point = ((a.member, a.pool.fingerprint, a.thresholds) for a in (old, new))
    if (old_rules, old_point) == (new_rules, new_point):
        return None
    tpr, fpr = new.pool.manifest.members[new.pool.ids.index(new.member)].expected
    return {
        "old": old.member,
        "new": new.member,
        "old_pool": old.pool.fingerprint,
        "new_pool": new.pool.fingerprint,
        "old_thresholds": dict(old.thresholds),
        "new_thresholds": dict(new.thresholds),
        "rules_changed": old_rules != new_rules,
        "reason": new.reason,
        "figures": {"tpr": tpr, "fpr": fpr, **new.figures},
    }


def announce(swap: Swap, on_swap: OnSwap | None) -> None:
    message = "swapped %(old)s (pool %(old_pool)s) for %(new)s (pool %(new_pool)s)"
    if swap["rules_changed"]:
        message += ", with new rules"
    if swap["old_thresholds"] != swap["new_thresholds"]:
        message += ", with thresholds %(new_thresholds)s"
    log.info(message + ": %(reason)s; %(figures)s", swap)
    try:
        if on_swap:
            on_swap(swap)
    except Exception:
        log.exception("the on_swap callback raised")
