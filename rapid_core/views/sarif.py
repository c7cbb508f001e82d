"""SARIF 2.1.0, within the limits above which GitHub's code scanning refuses a whole file."""

import gzip
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import quote

from rapid_core import __version__

Level = Literal["error", "warning", "note"]
_MOST_RESULTS = 25_000  # It is also the most rules.
_MOST_GZIPPED_BYTES = 9_000_000  # Of 10 MB: the upload adds a fingerprint to each result.


class Result(NamedTuple):
    rule: str
    level: Level
    text: str
    path: str
    """From the repository's root."""
    line: int | None = None
    column: int | None = None


def sarif_log(
    tool: str,
    results: Sequence[Result],
    *,
    finished: bool,
    notices: Sequence[str] = (),
    meanings: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """If the results do not all fit, the gravest are kept, and a last one counts the rest."""
    room = _MOST_RESULTS
    while True:
        kept = _gravest(results, room)
        described = {
            rule: {"shortDescription": {"text": text}} for rule, text in (meanings or {}).items()
        }
        ids = dict.fromkeys([*described, *sorted({result.rule for result in kept})])
        rules = [{"id": rule} | described.get(rule, {}) for rule in ids]
        invocation: dict[str, Any] = {"executionSuccessful": finished}
        if notices:
            said = [{"level": "warning", "message": {"text": text}} for text in notices]
            invocation["toolExecutionNotifications"] = said
        run = {
            "tool": {"driver": {"name": tool, "version": __version__, "rules": rules}},
            "invocations": [invocation],
            "results": list(map(_result_json, kept)),
        }
        if len(gzip.compress(json.dumps(run).encode(), 1)) <= _MOST_GZIPPED_BYTES or room == 1:
            schema = "https://json.schemastore.org/sarif-2.1.0.json"
            return {"$schema": schema, "version": "2.1.0", "runs": [run]}
        room = max(len(kept) * 3 // 4, 1)


def _gravest(results: Sequence[Result], room: int) -> Sequence[Result]:
    if len(results) <= room:
        return results
    # Each rule's first result comes before any rule's second, so one flood hides no other gate.
    seen: dict[str, int] = {}

    def rank(result: Result) -> tuple[int, int]:
        seen[result.rule] = seen.get(result.rule, 0) + 1
        return get_args(Level).index(result.level), seen[result.rule]

    ranked = sorted(results, key=rank)
    kept, rest = ranked[: room - 1], ranked[room - 1 :]
    text = f"{len(rest):,} more findings do not fit in SARIF. `--format json` has them all."
    return [*kept, rest[0]._replace(rule="left-out", text=text)]


def _result_json(result: Result) -> dict[str, Any]:
    region = {"startLine": result.line or 1}
    if result.line and result.column:
        region["startColumn"] = result.column
    place = {"artifactLocation": {"uri": quote(os.fsencode(result.path))}, "region": region}
    return {
        "ruleId": result.rule,
        "level": result.level,
        "message": {"text": result.text or result.rule},
        "locations": [{"physicalLocation": place}],
    }
