"""What `select` prints."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

from fieldfilter._cli.terminal import complain, print_table
from fieldfilter._evaluate.acceptance import Acceptance, MoreDocuments
from fieldfilter._evaluate.evaluate import Evaluation
from fieldfilter._pool.pool import Pool
from fieldfilter._report.tables import (
    acceptance_lines,
    acceptance_rows,
    context_rows,
    field_rows,
    member_rows,
)

_WIDTH = 100  # of prose, about that of the tables


@dataclass
class Results:
    """All but the pool and the evaluation stay None when no member can be chosen."""

    pool: Pool
    evaluation: Evaluation | None = None
    member: str | None = None
    reason: str | None = None
    acceptance: Acceptance | None = None
    config: bytes | None = None
    more_documents: MoreDocuments | None = None


def print_results(results: Results, as_json: bool, written: Path | None) -> None:
    pool, evaluation, member = results.pool, results.evaluation, results.member
    seen = results.acceptance
    if seen and all(field.min_confidence is None for field in seen.fields.values()):
        seen = None  # no value is doubtful
    lines = acceptance_lines(seen, results.more_documents) if seen else []
    if as_json:
        if seen and not seen.has_a_fair_bound:
            complain(lines[0])
        print(json.dumps(_record(results), indent=1))
        return
    if seen:
        print(*(fill(line, _WIDTH) for line in lines), "", sep="\n")
        print_table(acceptance_rows(seen))
        print()
    if evaluation:
        print(f"On {evaluation.pages} pages, with 95% intervals; regions and time are per page.\n")
    print_table(context_rows(pool, evaluation, member) if evaluation else member_rows(pool))
    if member is None or results.config is None:
        return
    print(f"\n{member}: {results.reason}\n")
    if evaluation:
        print_table(field_rows(evaluation[member]))
        if lost := evaluation[member].lost:
            print("\nMissed:", ", ".join(f"{n} {at.replace('_', ' ')}" for at, n in lost.items()))
        print()
    print(f"Wrote {written}:" if written else "With --write CONFIG, this is written:")
    print(f"\n{results.config.decode()}", end="")


def _record(results: Results) -> dict[str, Any]:
    evaluation = results.evaluation
    rated = {row.member: asdict(row) for row in evaluation or ()}
    rates = {m.id: {"tpr": m.tpr, "fpr": m.fpr} for m in results.pool.manifest.members}
    return {
        "pool": results.pool.fingerprint,
        "member": results.member,
        "reason": results.reason,
        "config": results.config and results.config.decode(),
        "pages": evaluation.pages if evaluation else 0,
        "errors": list(evaluation.errors) if evaluation else [],
        "acceptance": results.acceptance and asdict(results.acceptance),
        "more_documents": results.more_documents and results.more_documents._asdict(),
        "members": [{"id": i} | rates.get(i, {}) | rated.get(i, {}) for i in rates | rated],
    }
