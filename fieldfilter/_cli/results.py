"""What `select` prints."""

import json
from dataclasses import asdict
from pathlib import Path
from textwrap import fill

from fieldfilter._cli.terminal import complain, print_table
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.policy import Choice
from fieldfilter._evaluate.statements import statements
from fieldfilter._pool.pool import Pool
from fieldfilter._report.tables import acceptance_rows, context_rows, field_rows, member_rows

_WIDTH = 100  # of prose, about that of the tables


def print_results(
    pool: Pool, selection: Selection | None, choice: Choice | None, config: str, path: Path | None
) -> None:
    """`choice` is None where none could be made. `config` is what was, or would be, written."""
    if selection is None:
        print_table(member_rows(pool))
    elif selection.acceptance or choice:
        # A failure's own message says how many more documents are needed.
        lines = statements(selection.acceptance, selection.more_documents if choice else None)
        print(*(fill(line, _WIDTH) for line in lines), "", sep="\n")
    if selection and selection.acceptance:
        print_table(acceptance_rows(selection.acceptance))
    if selection and selection.uses_members:
        evaluation = selection.evaluation
        print(
            f"\nOn {evaluation.pages} pages, with 95% intervals; regions and time are per page.\n"
        )
        print_table(context_rows(pool, evaluation, choice.id if choice else None))
    if choice is None:
        return
    print(f"\n{choice.id}: {choice.reason}\n")
    if selection:
        scores = selection.evaluation[choice.id]
        print_table(field_rows(scores))
        if lost := scores.lost:
            print("\nMissed:", ", ".join(f"{n} {at.replace('_', ' ')}" for at, n in lost.items()))
        print()
    print(f"Wrote {path}:" if path else "With --write CONFIG, this is written:")
    print(f"\n{config}", end="")


def print_json(pool: Pool, selection: Selection | None, choice: Choice | None, config: str) -> None:
    seen, more = (selection.acceptance, selection.more_documents) if selection else (None, None)
    if selection and choice and not (seen and seen.has_a_fair_bound):
        complain(statements(seen, more)[0])
    rated = {row.member: asdict(row) for row in selection.evaluation} if selection else {}
    rates = {m.id: {"tpr": m.tpr, "fpr": m.fpr} for m in pool.manifest.members}
    record = {
        "pool": pool.fingerprint,
        "member": choice and choice.id,
        "reason": choice and choice.reason,
        "config": choice and config,
        "pages": selection.evaluation.pages if selection else 0,
        "errors": selection.evaluation.errors if selection else [],
        "acceptance": seen and asdict(seen),
        "more_documents": more and more._asdict(),
        "members": [{"id": i} | rates.get(i, {}) | rated.get(i, {}) for i in rates | rated],
    }
    print(json.dumps(record, indent=1))
