"""The command `show`."""

import json
from argparse import Namespace
from typing import Any

import msgspec

from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import DONE, print_table
from fieldfilter._config.config import read_config
from fieldfilter._errors import UsageError
from fieldfilter._live.plan import load_active
from fieldfilter._pool.pool import Pool
from fieldfilter._report.html import pool_report
from fieldfilter._report.tables import member_rows


def run(options: Namespace) -> int:
    if options.config and options.pool:
        raise UsageError("--config names the pool; leave out POOL")
    active = load_active(read_config(options.config)) if options.config else None
    pool = active.pool if active else Pool.load(options.pool)
    forms = tuple(active.pipeline.forms) if active else ()
    if options.html:
        Outputs([]).write_report(options.html, pool_report(pool, forms=forms))
    if options.json:
        shown = _as_json(pool)
        if active:
            shown |= {
                "active": active.member,
                "reason": active.reason,
                "thresholds": active.thresholds,
            }
        print(json.dumps(shown, indent=1))
        return DONE
    print(f"Pool {pool.fingerprint} at {pool.path}\n")
    print_table(member_rows(pool))
    print("\nFresh: on writers set aside from all training. Whole: numbers with no digit rejected.")
    if active:
        print(f"\n{options.config} would activate {active.member}: {active.reason}")
        for name, threshold in active.thresholds.items():
            print(f"  {name} is accepted from a confidence of {threshold:.9g}")
        for form in forms:
            print(f"  form {form.name} has zones for {', '.join(form.zones)}")
    return DONE


def _as_json(pool: Pool) -> dict[str, Any]:
    manifest = msgspec.to_builtins(pool.manifest)
    del manifest["detector"]["trained_on"], manifest["stored_fingerprint"]
    return {"path": str(pool.path), "fingerprint": pool.fingerprint, **manifest}
