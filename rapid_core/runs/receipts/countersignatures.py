"""How many people have signed a receipt.

A countersignature is of a branch, so it names all of the branch's receipts, and counts only
beside them. Otherwise work that a later receipt mended could go on alone, with a signature from
someone who never saw it.
"""

from collections.abc import Callable, Collection, Sequence

from rapid_core.runs.approvals.statements import Decision
from rapid_core.runs.receipts.receipt import Receipt

Names = Callable[[Decision], Sequence[str]]
"""The names under which the one who made a decision is enrolled."""


def signers_of(
    receipt: Receipt, added: Sequence[Receipt], merged: Collection[str], names_of: Names
) -> list[str]:
    """The different people behind a receipt, its author first. `merged` has the base's runs."""
    present = {other.run: other.digest for other in added}

    def counts(countersignature: Decision) -> bool:
        named = countersignature.countersignature.receipts.items()
        return all(present.get(run) == digest or run in merged for run, digest in named)

    people: list[str] = []
    taken: set[str] = set()
    for decision in (receipt.decisions[-1], *filter(counts, receipt.countersignatures)):
        names = names_of(decision)
        if names and taken.isdisjoint(names):
            people.append(names[0])
        taken.update(names)
    return people
