"""The notification `rapid/review`. Its words, tones and order are chosen here for every client."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rapid_core.api.editor_review import Findings, ScenarioRow
from rapid_core.errors import RapidError
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.file_review import ReviewedFile, viewed_state
from rapid_core.text import counted, inert, inert_line, located
from rapid_core.views import labels
from rapid_core.views.probe import headline, outcome_line
from rapid_core.views.shapes import Tone
from rapid_lsp.review.state import ReviewState, ShownComment, file_id

Json = dict[str, Any]
_VIEWED_TONES: dict[str, Tone] = {"yes": "good", "changed": "outdated", "no": "neutral"}
_MOST_ROWS = 500
_NOTHING: Json = {
    **{name: [] for name in ("comparisons", "files", "sections", "comments")},
    "approve": None,
    "reject": None,
}


def failed_review(error: RapidError) -> Json:
    return {**_NOTHING, "label": inert_line(f"{error.cause} {error.remedy}"), "tone": "bad"}


def comparison_label(state: ReviewState, against: str) -> str:
    work = state.changes.work
    if against == "last":
        return f"last {work.last}"
    return f"base {work.base[:9]}" if work.base else "nothing"


def scenario_label(row: ScenarioRow) -> tuple[str, Tone]:
    count = len(row.tests)
    if row.has_run:
        return (counted(count, "passing test"), "good") if count else ("no passing test", "bad")
    return f"{counted(count, 'test')}, not probed yet" if count else "not probed yet", "neutral"


def probe_tone(probe: ProbeReport) -> Tone:
    if probe.flags or probe.untested:
        return "warning"
    return "good" if all(outcome.status == "ran" for outcome in probe.probes) else "neutral"


class ReviewView:
    """`top` is the repository's URI, as the editor spells it."""

    def __init__(self, state: ReviewState, top: str) -> None:
        self._state, self._top = state, top.rstrip("/")
        self._ids: Counter[str] = Counter()
        probe = state.findings.probe if state.findings else None
        self._flags = labels.rarest_first(probe)
        self._untested = probe.untested if probe else ()
        self._tallies = {
            "flag": Counter(self._listed_path(flag.path) for flag in self._flags),
            "untested line": Counter(line.path for line in self._untested),
            "comment": Counter(each.placed.comment.path for each in state.comments),
        }

    def json(self) -> Json:
        state, work = self._state, self._state.changes.work
        files = list(map(self._file, state.changes.files))
        drafts = sum(comment.sent_by is None for comment in state.comments)
        left_out = [self._row(path, path=path) for path in work.context.left_out]
        sections = [
            *self._probe_sections(),
            self._comment_section(drafts),
            self._section("left_out", "Left out", "untracked; `git add` any that belong", left_out),
        ]
        reject = f"Reject with {counted(drafts, 'comment')}" if drafts else "Reject"
        return {
            **self._summary(files, drafts),
            "comparisons": [
                {
                    "id": name,
                    "label": comparison_label(state, name),
                    "current": name == state.changes.against,
                }
                for name in (["base", "last"] if work.last else ["base"])
            ],
            "files": files,
            "sections": [section for section in sections if section["children"]],
            "comments": list(map(self._comment, state.comments)),
            "approve": work.approve and {"label": "Approve", "arguments": work.approve},
            "reject": {"label": reject, "arguments": work.reject}
            if drafts or work.is_decidable
            else None,
        }

    def _summary(self, files: Sequence[Json], drafts: int) -> Json:
        state = self._state
        counts = [file.counts for file in state.changes.files]
        added, removed = sum(a for a, _ in counts), sum(r for _, r in counts)
        viewed = sum(file["viewed"] for file in files)
        flags = len(self._flags) + len(state.findings.review.flags if state.findings else ())
        size = f"{counted(len(files), 'file')}, +{added:,} -{removed:,}" if files else "No changes"
        parts = [
            f"{size} since {comparison_label(state, 'last')}"
            if state.changes.against == "last"
            else size,
            f"{viewed:,} viewed" if viewed else "",
            counted(flags, "flag") if flags and state.changes.work.paths else "",
            counted(drafts, "draft") if drafts else "",
        ]
        is_flagged = flags and state.changes.work.paths
        return {
            "label": " · ".join(filter(None, parts)),
            "tone": "warning" if is_flagged else "neutral",
        }

    def _file(self, file: ReviewedFile) -> Json:
        viewed, diff = viewed_state(file, self._state.marks), file.diff
        size = "+{} -{}".format(*file.counts) if any(file.counts) else ""
        moved = file.old_path and f"renamed from {file.old_path}"
        facts = ("binary or too large" if diff.hidden else size, moved, diff.remark)
        tallies = {noun: tally[file.path] for noun, tally in self._tallies.items()}
        parts = [  # A narrow list cuts off the end.
            *(counted(count, noun) for noun, count in tallies.items() if count),
            "changed since viewed" if viewed == "changed" else "",
            ", ".join(filter(None, facts)),
        ]
        is_flagged = tallies["flag"] or tallies["untested line"]
        shown, name = inert_line(file.path), file_id(file.path)
        return {
            "id": name,
            "path": shown,
            "label": shown.rpartition("/")[2],
            "uri": f"{self._top}/{name}",
            "change": file.change,
            "description": inert_line(" · ".join(filter(None, parts))),
            "tone": "warning" if is_flagged else _VIEWED_TONES[viewed],
            "viewed": viewed == "yes",
            "version": file.version,
        }

    def _probe_sections(self) -> list[Json]:
        findings = self._state.findings
        if not self._state.changes.work.paths:
            return []
        if findings is None:
            return [self._section("probe", "Probe", "", [self._row("Reading the change…")])]
        rows = [
            self._row(f.message, f"{f.kind} · {located(f.path, f.line)}", "warning", f.path, f.line)
            for f in self._flags
        ]
        others = [self._row(flag, tone="warning") for flag in findings.review.flags]
        untested = [
            self._row(u.message, located(u.path, u.line), "warning", u.path, u.line)
            for u in self._untested
        ]
        scenarios = list(map(self._scenario, findings.scenarios))
        passing = sum(row.has_run and bool(row.tests) for row in findings.scenarios)
        is_probed = all(row.has_run for row in findings.scenarios)
        tested = f"{passing} of {len(scenarios)} tested" if is_probed else "not probed yet"
        probe = self._section("probe", "Probe", headline(findings.probe), rows)
        probe["children"] += self._outcomes(findings)
        return [
            probe | {"tone": probe_tone(findings.probe)},
            self._section("flags", "Other flags", f"{len(others):,}", others),
            self._section("untested", "Untested lines", f"{len(untested):,}", untested),
            self._section("scenarios", "Scenarios", tested, scenarios),
        ]

    def _outcomes(self, findings: Findings) -> list[Json]:
        """What was not tried, and a way to try."""
        probe = findings.probe
        lacking = [outcome for outcome in probe.probes if outcome.status != "ran"]
        has_run = bool(probe.base)
        rows = [self._row(outcome_line(outcome), tone="outdated") for outcome in lacking if has_run]
        title = "Run the probe again" if has_run else "Run the probe"
        note = "" if has_run else "it has not run the tests on this content"
        argument = {"directory": str(self._state.project.root)}
        command = {"title": title, "command": "rapid.probe", "arguments": [argument]}
        return [*rows, self._row(title, note) | {"command": command}]

    def _scenario(self, row: ScenarioRow) -> Json:
        requirement, name, path, line = row.scenario
        label, tone = scenario_label(row)
        tests = [
            self._row(t.name, located(t.path, t.line), tone, t.path, t.line) for t in row.tests
        ]
        return self._row(name, f"{label} · {requirement}", tone, path, line) | {"children": tests}

    def _comment_section(self, drafts: int) -> Json:
        state, rows = self._state, []
        if state.trouble:
            rows.append(self._row(state.trouble.cause, state.trouble.remedy, "bad"))
        for shown in state.comments:
            comment, (label, tone) = shown.placed.comment, _comment_label(shown)
            where = f"{located(comment.path, comment.line)} · {label}"
            line = comment.line if comment.side == "after" else None
            row = self._row(" ".join(comment.text.split()), where, tone, comment.path, line)
            rows.append(row | {"id": f"comment/{shown.id}", "comment": shown.id})
        sent = len(state.comments) - drafts
        parts = (drafts and f"{counted(drafts, 'draft')}, not sent", sent and f"{sent:,} sent")
        return self._section("comments", "Comments", ", ".join(p for p in parts if p), rows)

    def _comment(self, shown: ShownComment) -> Json:
        comment, (label, tone) = shown.placed.comment, _comment_label(shown)
        return {
            "id": shown.id,
            "text": inert(comment.text),
            "file": file_id(comment.path),
            "uri": f"{self._top}/{file_id(comment.path)}",
            "side": comment.side,
            "line": comment.line,
            "endLine": max(comment.line, comment.end_line),
            "draft": shown.sent_by is None,
            "label": inert_line(label),
            "tone": tone,
        }

    def _section(self, name: str, label: str, description: str, rows: list[Json]) -> Json:
        tones = {row["tone"] for row in rows}
        worst = next((t for t in ("bad", "warning", "waiting") if t in tones), "neutral")
        rest = [self._row(f"and {len(rows) - _MOST_ROWS:,} more")] if rows[_MOST_ROWS:] else []
        return self._row(label, description) | {
            "id": name,
            "tone": "good" if tones == {"good"} else worst,
            "children": [*rows[:_MOST_ROWS], *rest],
        }

    def _row(
        self,
        label: str,
        description: str = "",
        tone: Tone = "neutral",
        path: str | None = None,
        line: int | None = None,
    ) -> Json:
        name = inert_line(f"{path or ''}:{label}")
        self._ids[name] += 1
        start = {"line": (line or 1) - 1, "character": 0}
        file = self._state.files.get(path or "")
        uri = path and f"{self._top}/{file_id(self._listed_path(path))}"
        return {
            "id": f"{name}#{self._ids[name]}",
            "label": inert_line(label),
            "description": inert_line(description),
            "tone": tone,
            "location": {"uri": uri, "range": {"start": start, "end": start}} if uri else None,
            "file": file_id(file.path) if file else None,
            "command": None,
            "comment": None,
            "children": [],
        }

    def _listed_path(self, path: str) -> str:
        file = self._state.files.get(path)
        return file.path if file else path


def _comment_label(shown: ShownComment) -> tuple[str, Tone]:
    label = "draft" if shown.sent_by is None else f"sent by {shown.sent_by}"
    if shown.placed.changed:
        return f"{label}; its lines have changed", "outdated"
    return label, "waiting" if shown.sent_by is None else "neutral"
