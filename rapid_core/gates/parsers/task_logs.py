"""What Turborepo and Nx print: the output of many tasks, each with paths from its own package."""

import contextlib
import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from rapid_core.gates.parsers.parsed_output import ParsedOutput, combine
from rapid_core.gates.parsers.plain import tail
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding

# Turborepo puts a task's name before each of its lines, or on GitHub above them all.
_CACHE = r"cache (?:miss|hit|bypass)\b.*"
_TURBO_TASK = re.compile(rf"(?m)^(?:::group::)?([^\s:]+:\S+?)(?:: |\n){_CACHE}")
_NX_TASK = re.compile(r"(?m)^(?:::group::\S+ )?> nx run ([^\s:]+:\S+).*")
_END = re.compile(r"::endgroup::| *Tasks: +\d+ successful| NX   ")
_OWN_LINE = re.compile(
    rf"{_CACHE}|::endgroup::|.*command (?:finished with error|\(.*\) .* exited \(\d+\)$)"
    r"|\S+ +nx run \S+"
)
_OWN_SUMMARY = re.compile(
    r" *(?:• |(?:Tasks|Cached|Time|Failed|Summary): |ERROR +run failed)| NX   |- \S+$|Hint: "
    r"|(?:Failed tasks|Tasks not run .*):$|Output of \d+ |Nx read the output |  [A-Z][a-z ]+: +\S"
)
_TURBO_TOTALS = re.compile(r"(?m)^ *Tasks: +(\d{1,9}) successful, (\d{1,9}) total")
_FAILED = re.compile(r"(?m)^ *(?:Failed: +(\S+#.*)|Failed tasks:\n((?:\n *- .*)+))")
_CHAIN = re.compile(r"(?m)\A\s*(?:> .*\n)*[>$] (.* && .*)")


def read_tasks(
    text: str, sources: Sources, parse: Callable[[str, Sources], ParsedOutput]
) -> ParsedOutput | None:
    """Each task's output, read by itself. None if no task runner printed this."""
    if "> nx run " not in text and not ("cache " in text and _TURBO_TOTALS.search(text)):
        return None
    logs = _split(text)
    listed = " ".join(map("".join, _FAILED.findall(text))).replace("#", ":")
    failed = [name for name in re.findall(r"[^\s,]+", listed) if name != "-"]
    around, parts = parse(logs.pop(""), sources), []
    folders = _package_folders(sources)
    for task, log in logs.items():
        parsed = parse(log, sources.inside(folders.get(task.partition(":")[0], sources.cwd)))
        if task in failed:
            parts.append(_failed_task(task, log, parsed))
        else:  # Its warnings are not why another task failed.
            parts.append(replace(parsed, findings=() if failed else parsed.findings, unread=""))
    parts.append(around)
    whole = combine(replace(part, unread=part.unread and f"{part.unread}\n") for part in parts)
    lines = whole.unread.count("\n")
    totals = _TURBO_TOTALS.findall(text)
    left_out = sum(int(total) - int(passed) for passed, total in totals) > len(failed)
    reason = whole.incomplete_reason
    if left_out or "Tasks not run because" in text or not set(failed) <= set(logs):
        reason = "Some of its tasks did not run. Give each tool a gate of its own."
    return replace(
        whole,
        incomplete_reason=reason,
        cases={**whole.cases, **{f.test: "failed" for f in whole.findings if f.test}},
        tail=tail(text),
        read_between=(lines, lines),  # No task's totals account for another's lines.
    )


def _failed_task(task: str, log: str, parsed: ParsedOutput) -> ParsedOutput:
    findings = tuple(
        replace(each, suite=f"{task} {each.suite}".strip()) if each.test else each
        for each in parsed.findings
    )
    reason = parsed.incomplete_reason
    if chain := _CHAIN.match(log):
        reason = f"`{chain[1]}` stops at its first failure. Give each tool a gate of its own."
    elif not any(finding.path or finding.test for finding in findings):
        reason = f"Why {task} fails could not be read. Give its tool a gate of its own."
        last = " ".join(tail(re.sub(r"(?m)^(?:npm \w+|>|\W*ELIFECYCLE) .*", "", log)).split())
        findings = (Finding("", "error", f"{task} failed: {last[-400:]}"),)
    return replace(parsed, findings=findings, incomplete_reason=reason)


def _split(text: str) -> dict[str, str]:
    """Each task's lines. The empty name has those that are neither a task's nor the runner's."""
    turbo = _TURBO_TASK.findall(text)
    prefixes = {name: name for name in turbo}
    logs: dict[str, list[str]] = {name: [] for name in ("", *turbo)}
    current = ""
    for line in text.split("\n"):
        if nx := _NX_TASK.match(line):
            current = nx[1].replace('"', "")
            prefixes[current.partition(":")[0]] = current  # For `--output-style=stream`.
            logs.setdefault(current, [])
        elif (heading := line.removeprefix("::group::")) in turbo:
            current = heading
        else:
            current = "" if _END.match(line) else current
            prefix, _, rest = line.partition(": ")
            task, said = (prefixes[prefix], rest) if prefix in prefixes else (current, line)
            if not (_OWN_LINE.match(said) or (not task and _OWN_SUMMARY.match(said))):
                logs[task].append(said)
    return {task: "\n".join(lines) for task, lines in logs.items()}


def _package_folders(sources: Sources) -> dict[str, str]:
    folders = {}
    for path in (*sources.named("package.json"), *sources.named("project.json")):
        with contextlib.suppress(ValueError, RecursionError, AttributeError, TypeError):
            manifest, folder = json.loads("\n".join(sources.lines(path))), posixpath.dirname(path)
            name = manifest.get("nx", {}).get("name") or manifest.get("name")
            folders[name or posixpath.basename(folder)] = folder
    return folders
