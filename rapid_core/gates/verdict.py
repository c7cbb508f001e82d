"""Whether a gate has passed a content. The cache, status, editors, `next` and approvals ask here.

A gate's records are its runs, oldest first. Of those that ran whole, on this content and under
this definition of the gate:

- the latest stands, whatever asked for it;
- a sign-off counts until any later run blocks, and then only a new sign-off counts;
- a pass beside a failure makes the gate flaky, unless other tools were installed in between.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.gates.records import Conditions, GateRecord
from rapid_core.gates.results import GateResult


class Verdict(NamedTuple):
    record: GateRecord | None = None
    """The record that stands; failing that the latest, which is of other content or a part."""
    current: bool = False
    """Whether that record is of all of this content."""
    flaky: bool = False
    signoff: GateRecord | None = None
    """The sign-off of this content, or the latest run that blocked since."""

    @property
    def blocks(self) -> bool:
        return self.record is not None and self.record.blocks

    @property
    def result(self) -> GateResult | None:
        return replace(self.record.result, flaky=self.flaky) if self.record else None

    @property
    def signoff_result(self) -> GateResult | None:
        return replace(self.signoff.result, flaky=self.flaky) if self.signoff else None

    @property
    def failure(self) -> GateResult | None:
        """What keeps an attempt to sign off this content from counting."""
        return self.signoff_result if self.signoff and self.signoff.blocks else None


def verdict(records: Sequence[GateRecord], snapshot: str | None, definition: str) -> Verdict:
    here = [
        record
        for record in records
        if snapshot and (record.snapshot, record.conditions.definition) == (snapshot, definition)
    ]
    if not here:
        return Verdict(records[-1] if records else None)
    signoff = None
    for record in here:
        if record.trigger == "signoff" or (signoff and record.blocks):
            signoff = record
    passed_with = {record.conditions.tools for record in here if not record.blocks}
    flaky = any(record.conditions.tools in passed_with and _is_failure(record) for record in here)
    return Verdict(here[-1], True, flaky, signoff)


def reusable(
    records: Sequence[GateRecord], snapshot: str, conditions: Conditions, since: float = math.inf
) -> GateRecord | None:
    """The result that running the gate again would only repeat, if there is one.

    A failure may be a server's, which may be up now, so it is reused only from `since` on.
    """
    alike = [record for record in records if conditions.inputs and record.conditions == conditions]
    standing = verdict(records, snapshot, conditions.definition)
    if not alike or (standing.current and standing.blocks != alike[-1].blocks):
        return None
    return alike[-1] if not alike[-1].blocks or alike[-1].failed_at >= since else None


def _is_failure(record: GateRecord) -> bool:
    """A missing tool, or a file that changed under the gate, says nothing of the content."""
    return record.status in ("failed", "timeout") and not record.result.changed
