"""The last report of a probe that was asked for, which editors show while its content is there.

No approval reads it: what a person signs is the probe of the sign-off.
"""

import json
from dataclasses import asdict

from pydantic import TypeAdapter

from rapid_core.probe.report import ProbeReport
from rapid_core.runs.review_folder import review_folder
from rapid_core.workspace import cache
from rapid_core.workspace.project import Project

_REPORT = TypeAdapter(ProbeReport)


def keep_probe(project: Project, snapshot: str, report: ProbeReport) -> None:
    plain = json.dumps(asdict(report))
    cache.store(review_folder(project) / "probe", (snapshot, report.base, plain))


def kept_probe(project: Project, snapshot: str, base: str | None) -> ProbeReport | None:
    kept = cache.load(review_folder(project) / "probe")
    is_current = kept and kept[:2] == (snapshot, base or "")
    return _REPORT.validate_python(json.loads(kept[2])) if is_current else None
